// The toolkit stays open throughout, as it would in an app.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Toolkit } from '../../index.js'
import { atRest, sized, yard } from './yard.mjs'

const MB = 1024 * 1024
const BURST = sized(1024, 256) * MB
const ALLOWED = 50 * MB

test(`memory comes back after a burst of ${BURST / MB} MB`, async (t) => {
  const { root } = yard(t)
  const toolkit = new Toolkit({ root, write: true, exec: true, kv: true, readGuard: 'off' })
  let moved = 0

  /** Counts the bytes of the file once for each call that takes in all of it. */
  async function work(worker, lines) {
    const path = `big${worker}.csv`
    const content = `first,row\n${`${worker},some words that fill the line up to sixty-four characters ..\n`.repeat(lines)}`
    const calls = [
      ['write_file', { path, content }],
      ['edit_file', { path, old_string: 'first', new_string: 'top' }],
      ['read_file', { path, offset: lines }],
      ['grep', { path, pattern: 'w[o0]rds', output: 'count' }],
      ['run_command', { command: `/bin/cat ${path}` }],
    ]
    for (const [name, args] of calls) {
      const result = await toolkit.call(name, args, { onOutput() {} })
      assert.ok(result.ok, result.text)
      moved += content.length
    }
    assert.ok((await toolkit.call('extract_document', { path })).ok)
    assert.ok((await toolkit.call('kv_set', { key: path, value: content.slice(0, MB / 2) })).ok)
  }

  await work(0, 10)
  await atRest()
  const before = process.memoryUsage.rss()
  const workers = Array.from({ length: 8 }, async (_, worker) => {
    while (moved < BURST) await work(worker, 128 * 1024)
  })
  await Promise.all(workers)

  // V8 takes its time to shrink its own heap.
  let after = Number.POSITIVE_INFINITY
  for (let tries = 0; tries < 600 && after > before + ALLOWED; tries++) {
    await atRest()
    after = process.memoryUsage.rss()
  }
  const peak = process.resourceUsage().maxRSS * 1024
  const [start, top, end, all] = [before, peak, after, moved].map((bytes) => Math.round(bytes / MB))
  t.diagnostic(`${all} MB of work; resident ${start} MB before, ${top} MB at the peak, ${end} MB after`)
  assert.ok(after <= before + ALLOWED)
  await toolkit.close()
})
