// Editing a large file, and explaining a miss in it: how the time grows, and whether the event loop notices.

import assert from 'node:assert/strict'
import { truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Toolkit } from '../index.js'
import { figure, longestStall, race, scratch, time } from './measure.mjs'

const root = scratch()
const toolkit = new Toolkit({ root, write: true, readGuard: 'off' })
const line = (/** @type {number} */ index) =>
  `  const value${String(index).padStart(8, '0')} = compute(input, ${index % 10})\r\n`
for (const megabytes of [5, 50]) {
  const lines = Array.from({ length: Math.floor((megabytes * 2 ** 20) / line(0).length) }, (_, index) => line(index))
  writeFileSync(join(root, `${megabytes}`), `${lines.join('')}\tconst timeout = 1000\r\n`)
}

let edits = 0
for (const [work, args, code] of /** @type {const} */ ([
  ['An edit', () => ({ old: 'timeout = 1000', new: `timeout = 1000 + ${edits++}` }), undefined],
  ['A miss in white space', () => ({ old: '    const timeout = 1000', new: 'x' }), 'NO_MATCH'],
  ['A miss in a value', () => ({ old: 'const timeout = 3000', new: 'x' }), 'NO_MATCH'],
])) {
  const edit = (/** @type {string} */ path) => async () => {
    const result = await toolkit.call('edit_file', { path, ...args() })
    assert.equal(result.ok ? undefined : result.error.code, code)
  }
  const { small, large } = await race({ small: edit('5'), large: edit('50') })
  figure(`${work}, 50 MB`, large, 'ms')
  figure('    against 5 MB', large / small, 'times', 12)
  figure('    longest stall', await longestStall(edit('50')), 'ms', 10)
}

truncateSync(join(root, '50'), 2 ** 32)
const refuse = async () =>
  assert.match((await toolkit.call('edit_file', { path: '50', old: 'a', new: 'b' })).text, /limit/)
figure('Refusing to edit 4 GB', await time(refuse), 'ms')
