// What the host pays: how soon an abort is answered, and whether slow work or a retiring thread stalls the event loop.

import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Toolkit } from '../index.js'
import { figure, longestStall, median, scratch, time } from './measure.mjs'

const SLOW_PATTERN = String.raw`.{0,200}\bconst\b.{0,200}\d{5}`
const root = scratch()
writeFileSync(join(root, 'line.js'), 'é const x = 1; '.repeat(70_000))
writeFileSync(join(root, 'small.txt'), 'small\n')
const toolkit = new Toolkit({ root, exec: true })

/** The milliseconds from an abort to the answer, and of processor time in the half second after that. */
async function abortSlowGrep() {
  const controller = new AbortController()
  const searching = toolkit.call('grep', { pattern: SLOW_PATTERN }, { signal: controller.signal })
  await sleep(100)
  controller.abort()
  const latency = await time(() => searching)
  const result = await searching
  assert.equal(!result.ok && result.error.code, 'ABORTED')
  const start = process.cpuUsage()
  await sleep(500)
  return { latency, busy: process.cpuUsage(start).user / 1000 }
}

const aborts = []
for (let round = 0; round < 5; round++) aborts.push(await abortSlowGrep())
figure('A slow grep in a 1 MB line answers an abort in', median(aborts.map(({ latency }) => latency)), 'ms', 250)
figure('    and then goes on working for', median(aborts.map(({ busy }) => busy)), 'ms', 50)

const started = await toolkit.call('start_process', { command: 'while cat line.js; do sleep 0.1; done' })
assert.ok(started.ok)
const reading = toolkit.call('read_process', { id: started.data.id, until: SLOW_PATTERN, timeout_ms: 2000 })
const listing = setInterval(() => toolkit.processes(), 1)
figure('The same pattern as until, with processes(): longest stall', await longestStall(() => reading), 'ms', 10)
clearInterval(listing)
await toolkit.stopProcess(started.data.id)

// Every other Buffer is freed, which leaves the host's heaps full of holes that a trim would have to walk.
let ballast = Array.from({ length: 2 ** 17 }, () => Buffer.alloc(2 ** 14, 1))
ballast = ballast.filter((_, index) => index % 2 === 0)
globalThis.gc?.()
await sleep(3000)
const allocating = setInterval(() => Buffer.alloc(2 ** 14), 1)
const stall = await longestStall(async () => {
  await toolkit.call('read_file', { path: 'small.txt' })
  // Idle threads end after two seconds.
  await sleep(3000)
})
clearInterval(allocating)
figure(`A small read, holding ${ballast.length / 2 ** 16} GB of fragmented Buffers: longest stall`, stall, 'ms', 10)
await toolkit.close()
