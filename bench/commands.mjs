// Starting a command, a flood of output, and what a thousand commands leave behind.

import assert from 'node:assert/strict'
import { execSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { handleToolCall, Toolkit } from '../index.js'
import { compare, figure, race, undisturbed } from './measure.mjs'

const echoes = {
  toolcrib: () => handleToolCall('run_command', { command: 'echo hi' }),
  execSync: () => execSync('echo hi', { encoding: 'utf8' }),
}
for (const echo of Object.values(echoes)) assert.equal(await echo(), 'hi\n')
compare('echo hi', await race(echoes, { rounds: 31, repeat: 10 }), { execSync: 1.5 })

for (const [listener, onOutput] of Object.entries({
  'no listener': 'undefined',
  'a quick listener': '() => {}',
  'a listener that takes 5 ms': '() => { for (const end = performance.now() + 5; performance.now() < end; ); }',
})) {
  const [megabytes, stall] = undisturbed(`const toolkit = new (load().Toolkit)({ exec: true })
    const { longestStall } = await import(${JSON.stringify(new URL('measure.mjs', import.meta.url))})
    await toolkit.call('run_command', { command: 'true' })
    const before = rss()
    const stall = await longestStall(() => toolkit.call('run_command', { command: 'yes | head -c 1073741824' }, { onOutput: ${onOutput} }))
    return [process.resourceUsage().maxRSS / 1024 - before, stall]`)
  figure(`1 GB of output, ${listener}: peak memory`, megabytes, 'MB', 20)
  figure('    longest stall', stall, 'ms', 10)
}

async function holdings() {
  // Idle threads end after two seconds.
  await sleep(2500)
  const threads = readdirSync('/proc/self/task')
  const children = threads.flatMap((id) =>
    readFileSync(`/proc/self/task/${id}/children`, 'utf8').split(' ').filter(Boolean),
  )
  return { descriptors: readdirSync('/proc/self/fd').length, threads: threads.length, children: children.length }
}
const [toolkit, before] = [new Toolkit({ exec: true }), await holdings()]
for (let batch = 0; batch < 100; batch++) {
  await Promise.all(Array.from({ length: 10 }, () => toolkit.call('run_command', { command: 'echo hi' })))
}
const after = await holdings()
for (const kind of /** @type {const} */ (['descriptors', 'threads', 'children'])) {
  figure(`After 1,000 commands, more ${kind}`, after[kind] - before[kind], '', 0)
}

const ballast = Array.from({ length: 16 }, () => Buffer.alloc(2 ** 26, 1))
compare(`echo hi, holding ${ballast.length / 16} GB of Buffers`, await race(echoes, { rounds: 21, repeat: 5 }), {
  execSync: 10,
})
assert.equal(ballast[15][0], 1)
