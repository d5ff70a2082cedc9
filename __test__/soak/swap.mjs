// Another thread swaps a folder for a link to the outside, as fast as it can, under every file tool.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { Worker } from 'node:worker_threads'
import { Toolkit } from '../../index.js'
import { link, random } from '../helpers.mjs'
import { SECRET, seed, sized, Tally, yard } from './yard.mjs'

const CALLS = sized(40_000, 4000)
const SWAPPER = `
const fs = require('node:fs')
const { root, state } = require('node:worker_threads').workerData
// A write may make the folder anew while it is away. That one is moved aside.
let aside = 0
function put(from, to) {
  for (;;) {
    try {
      return fs.renameSync(root + from, root + to)
    } catch {
      try { fs.renameSync(root + to, root + '/aside/' + aside++) } catch {}
    }
  }
}
while (Atomics.load(state, 0) === 0) {
  for (const name of ['/.folder', '/.link']) {
    put(name, '/door')
    Atomics.wait(state, 0, 0, Math.random() < 0.5 ? 0 : Math.random() / 2)
    put('/door', name)
  }
  Atomics.add(state, 1, 1)
}`

test('a folder that keeps turning into a link lets nothing out', async (t) => {
  const files = { '.folder/file.txt': 'old\n', '.folder/inner/file.txt': 'old\n', '.link': link('../outside') }
  const { root, assertContained } = yard(t, {
    ...files,
    '.folder/never-empty': '',
    'aside/': '',
    '.gitignore': 'aside\n',
  })
  const { int, pick } = random(seed)
  const state = new Int32Array(new SharedArrayBuffer(8))
  const swapper = new Worker(SWAPPER, { eval: true, workerData: { root, state } })
  const stopped = once(swapper, 'exit')
  t.after(() => swapper.terminate())

  const calls = [
    (path) => ['read_file', { path }],
    (path) => ['read_file', { path }],
    (path) => ['extract_document', { path }],
    (path) => ['write_file', { path, content: 'old\n' }],
    (path) => ['edit_file', { path, old_string: 'old', new_string: 'old too' }],
    (path) => ['delete_path', { path }],
    (path) => ['set_permissions', { path, mode: pick(['600', '755']) }],
    (path) => ['move_path', { from: path, to: `door/inner/moved${int(3)}.txt` }],
    () => ['make_directory', { path: `door/inner/made${int(3)}` }],
    () => ['delete_path', { path: 'door/inner', recursive: true }],
    () => ['list_directory', { path: 'door', depth: 3 }],
    () => ['grep', { pattern: 'old', path: pick(['.', 'door']) }],
    () => ['glob', { pattern: pick(['**/*.txt', 'door/*']) }],
  ]
  const tally = new Tally()
  const agent = async () => {
    const toolkit = new Toolkit({ root, write: true, readGuard: 'off' })
    while (tally.total < CALLS) {
      const [name, args] = pick(calls)(pick(['door/file.txt', 'door/inner/file.txt']))
      const result = await toolkit.call(name, args)
      tally.add(result.error?.code ?? 'ok')
      assert.doesNotMatch(JSON.stringify(result), new RegExp(`${SECRET}|secret\\.txt|internal error`, 'i'))
    }
    await toolkit.close()
  }
  await Promise.all(Array.from({ length: 8 }, agent))
  Atomics.store(state, 0, 1)
  await stopped

  t.diagnostic(`${tally}; ${state[1]} swaps`)
  assert.ok(tally.of('ok') > 0 && tally.of('OUTSIDE_ROOT') > 0, 'the calls met both the folder and the link')
  assertContained()
})
