// Starting a terminal, beside node-pty, and a flood of output on one.

import assert from 'node:assert/strict'
import { Toolkit } from '../index.js'
import { compare, figure, peer, race, undisturbed } from './measure.mjs'

const pty = await peer('@lydell/node-pty')
const toolkit = new Toolkit({ exec: true, shell: 'bash' })

/**
 * Each contender starts `command` on a terminal, and is timed until the host has its first output.
 * @param {string} command
 */
async function compareStarts(command, target = 1) {
  /** @type {(() => unknown)[]} */
  const stops = []
  const contenders = {
    async toolcrib() {
      const started = await toolkit.call('start_process', { command, terminal: true })
      assert.ok(started.ok, started.text)
      const data = await new Promise((onData) => toolkit.attach(started.data.id, { onData }))
      assert.match(String(data), /^hi/)
      stops.push(() => toolkit.stopProcess(started.data.id))
    },
    async 'node-pty'() {
      const terminal = pty.spawn('/bin/bash', ['-c', command], {})
      assert.match(await new Promise((resolve) => terminal.onData(resolve)), /^hi/)
      stops.push(() => terminal.kill())
    },
  }
  compare(`Starting ${command}, up to its first output`, await race(contenders, { rounds: 15 }), { 'node-pty': target })
  for (const stop of stops) await stop()
}

const COMMANDS = ['echo hi', 'echo hi; read line']
for (const command of COMMANDS) await compareStarts(command)

for (const [viewer, listeners] of Object.entries({
  'no viewer': undefined,
  'a quick viewer': '{ onData() {} }',
  'a viewer that takes 20 ms': '{ onData: () => new Promise((resolve) => setTimeout(resolve, 20)) }',
})) {
  const [megabytes, stall, seconds] = undisturbed(`const toolkit = new (load().Toolkit)({ exec: true })
    const { longestStall } = await import(${JSON.stringify(new URL('measure.mjs', import.meta.url))})
    await toolkit.call('run_command', { command: 'true' })
    const before = rss(), start = performance.now()
    const stall = await longestStall(async () => {
      await toolkit.call('start_process', { command: 'yes "$(printf %079d 0)" | head -c 104857600', terminal: true })
      ${listeners ? `toolkit.attach('p1', ${listeners})` : ''}
      await toolkit.call('read_process', { id: 'p1', until_exit: true, timeout_ms: 120000 })
    })
    return [process.resourceUsage().maxRSS / 1024 - before, stall, (performance.now() - start) / 1000]`)
  figure(`100 MB on a terminal, ${viewer}: peak memory`, megabytes, 'MB', 20)
  figure('    longest stall', stall, 'ms', 10)
  figure('    time', seconds, 's')
}

const ballast = Array.from({ length: 16 }, () => Buffer.alloc(2 ** 26, 1))
console.log(`Holding ${ballast.length / 16} GB of Buffers:`)
for (const command of COMMANDS) await compareStarts(command, 10)
assert.equal(ballast[15][0], 1)
await toolkit.close()
