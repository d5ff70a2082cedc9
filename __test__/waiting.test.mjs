// A call that waits holds no thread, holds up no other call, and can be aborted.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { test } from 'node:test'
import { eventually, inHost, kit, linuxOnly, tree } from './helpers.mjs'

const SLOW_GREP = { pattern: String.raw`.{0,200}\bconst\b.{0,200}\d{5}` }
const SLOW_FILES = { 'line.js': 'é const x = 1; '.repeat(300_000) }

/** Resolves once the threads that had work have ended, with how many the process has gained. */
const COUNT_THREADS = `const threads = () => fs.readdirSync('/proc/self/task').length
  const atStart = threads()
  async function addedThreads(expected) {
    for (let tries = 0; tries < 200 && threads() > atStart + expected; tries++) await new Promise((go) => setTimeout(go, 100))
    return threads() - atStart
  }`

test('timers, children, downloads, hooks and sub-tasks all wait on one thread', linuxOnly, async (t) => {
  const code = `${COUNT_THREADS}
    let waiting = 0
    const forever = () => new Promise(() => waiting++)
    const server = require('node:http').createServer(forever).listen(0, '127.0.0.1')
    await require('node:events').once(server, 'listening')
    const toolkit = new Toolkit({
      write: true, exec: true, network: { allowPrivate: true }, spawnTask: forever, maxConcurrentTasks: 30,
      approve: ({ effect }) => effect !== 'write' || forever(),
      customTools: [{ name: 'stall', description: 'Stall.', input_schema: {}, effect: 'read', run: forever }],
    })
    const calls = []
    for (let count = 0; count < 30; count++) calls.push(
      toolkit.call('wait', { seconds: 99 }),
      toolkit.call('run_command', { command: 'echo up; sleep 99' }, { onOutput: forever }),
      toolkit.call('extract_document', { url: 'http://127.0.0.1:' + server.address().port }),
      toolkit.call('write_file', { path: 'f' + count, content: '' }),
      toolkit.call('spawn_task', { prompt: 'p', description: 'd' }),
      toolkit.call('stall'),
    )
    while (waiting < 150) await new Promise((go) => setTimeout(go, 10))
    const added = await addedThreads(1)
    await toolkit.close()
    server.close().closeAllConnections()
    return [added, [...new Set((await Promise.all(calls)).map(({ error }) => error.code))]]`
  assert.deepEqual(await inHost(code, { cwd: tree(t) }), [1, ['ABORTED']])
})

test('what commands leave in the background costs no thread each', linuxOnly, async (t) => {
  const code = `${COUNT_THREADS}
    const toolkit = new Toolkit({ exec: true })
    await Promise.all(Array.from({ length: 50 }, () => toolkit.call('run_command', { command: 'sleep 99 &' })))
    const added = await addedThreads(4)
    await toolkit.close()
    return added`
  // One watches their pipes, and a few check now and then whether they have ended.
  const added = await inHost(code, { cwd: tree(t) })
  assert.ok(added <= 4, `${added} threads`)
})

test("one toolkit's slow searches and stalled downloads do not hold up another's search", async (t) => {
  let requests = 0
  const server = createServer(() => requests++).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.after(() => server.close().closeAllConnections())
  const { toolkit } = kit(t, SLOW_FILES, { network: { allowPrivate: true } })
  const slow = []
  for (let count = 0; count < 12; count++) {
    slow.push(toolkit.call('extract_document', { url: `http://127.0.0.1:${server.address().port}` }))
    slow.push(toolkit.call('grep', SLOW_GREP))
  }
  await eventually(() => requests === 12)
  const other = kit(t, { 'one.txt': '' }).ok('glob', { pattern: '*' })
  assert.equal((await Promise.race([other, ...slow])).text, 'one.txt')
})

test('a search that is queued behind slow ones can be aborted', async (t) => {
  const { toolkit, ok } = kit(t, SLOW_FILES)
  const slow = Array.from({ length: 12 }, () => toolkit.call('grep', SLOW_GREP))
  const controller = new AbortController()
  const queued = toolkit.call('grep', SLOW_GREP, { id: 'queued', signal: controller.signal })
  await ok('read_file', { path: 'line.js', limit: 1 })
  controller.abort()
  const first = await Promise.race([queued, ...slow])
  assert.deepEqual([first.id, first.error.code], ['queued', 'ABORTED'])
})
