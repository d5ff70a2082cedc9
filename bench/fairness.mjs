// Whether one toolkit's slow calls hold up another's, and what waiting costs in threads and processor time.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readdirSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Toolkit } from '../index.js'
import { figure, median, scratch, time } from './measure.mjs'

const SLOW_PATTERN = String.raw`.{0,200}\bconst\b.{0,200}\d{5}`
const threads = () => readdirSync('/proc/self/task').length

const busyRoot = scratch()
for (const name of ['a.js', 'b.js']) writeFileSync(join(busyRoot, name), 'é const x = 1; '.repeat(300_000))
const quietRoot = scratch()
writeFileSync(join(quietRoot, 'one.txt'), 'one\n')
const busy = new Toolkit({ root: busyRoot, exec: true, network: { allowPrivate: true } })
const quiet = new Toolkit({ root: quietRoot })

async function timeGlobs() {
  const times = []
  for (let round = 0; round < 41; round++) {
    times.push(await time(async () => assert.equal((await quiet.call('glob', { pattern: '*' })).text, 'one.txt')))
    await sleep(20)
  }
  return times
}

const stalling = createServer((_request, response) => response.write('never finished'))
await once(stalling.listen(0, '127.0.0.1'), 'listening')
const { port } = /** @type {import('node:net').AddressInfo} */ (stalling.address())

figure('A one-file glob, alone', median(await timeGlobs()), 'ms')
const controller = new AbortController()
const { signal } = controller
const slowCalls = []
for (let count = 0; count < 8; count++) {
  slowCalls.push(busy.call('grep', { pattern: SLOW_PATTERN }, { signal }))
  slowCalls.push(busy.call('extract_document', { url: `http://127.0.0.1:${port}/${count}.txt` }, { signal }))
}
await sleep(300)
const behind = await timeGlobs()
controller.abort()
// Each was still under way when the globs had been timed.
for (const result of await Promise.all(slowCalls)) assert.equal(!result.ok && result.error.code, 'ABORTED')
figure("The same behind another toolkit's eight slow greps and eight stalled downloads", median(behind), 'ms', 50)
figure('    the slowest of 41', Math.max(...behind), 'ms', 50)
stalling.close().closeAllConnections()

if (process.platform === 'linux') {
  // Idle threads end after two seconds.
  await sleep(5000)
  const threadsBefore = threads()
  for (let count = 0; count < 200; count++) assert.ok((await busy.call('run_command', { command: 'sleep 99 &' })).ok)
  await sleep(3000)
  const start = process.cpuUsage()
  await sleep(5000)
  const { user, system } = process.cpuUsage(start)
  figure('200 commands that left a child behind: threads', threads() - threadsBefore, 'more')
  figure('    share of one core', (user + system) / 50_000, '%')
}
await Promise.all([busy.close(), quiet.close()])
