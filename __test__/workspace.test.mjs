import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { ToolError, Workspace } from '../index.js'
import { snapshot, tree, workspace } from './helpers.mjs'

test('every method gives its typed result', async (t) => {
  const { ws, root } = workspace(t)
  assert.deepEqual(await ws.write({ path: 'd/a', content: 'é.\nb\nb\n' }), { path: 'd/a', bytes: 8, created: true })
  assert.deepEqual(await ws.read({ path: 'd/a', offset: 2, limit: 1 }), { path: 'd/a', content: 'b\n', lines: 3 })
  assert.deepEqual(await ws.edit({ path: 'd/a', old: 'b', new: 'c', all: true }), { path: 'd/a', replacements: 2 })
  assert.deepEqual(await ws.mkdir({ path: 'e' }), { path: 'e', created: true })
  assert.deepEqual(await ws.move({ from: 'd/a', to: 'e/a' }), { from: 'd/a', to: 'e/a' })
  assert.deepEqual(await ws.delete({ path: 'd' }), { path: 'd', deleted: true })
  assert.deepEqual(await ws.setPermissions({ path: 'e/a', mode: 600 }), { path: 'e/a', mode: '600' })
  assert.deepEqual(await ws.list(), { path: '.', entries: [{ path: 'e', name: 'e', type: 'dir' }] })
  assert.deepEqual(await ws.glob({ pattern: '**/a' }), { pattern: '**/a', matches: ['e/a'] })
  assert.deepEqual(await ws.search({ pattern: '.' }), { pattern: '.', matches: [{ path: 'e/a', line: 1, text: 'é.' }] })
  assert.equal(
    (await ws.search({ pattern: '^C', regex: true, ignore_case: true, path: 'e', glob: 'a' })).matches.length,
    2,
  )
  assert.deepEqual(snapshot(root), { 'e/a': '\xc3\xa9.\nc\nc\n' })
})

test('it is read-only by default', async (t) => {
  const root = tree(t, { a: 'a' })
  const ws = new Workspace(root)
  const path = 'a'
  const calls = {
    write: { path, content: '' },
    edit: { path, old: 'a', new: '' },
    delete: { path },
    mkdir: { path: 'd' },
    move: { from: path, to: 'b' },
    setPermissions: { path, mode: 600 },
  }
  for (const [method, args] of Object.entries(calls)) {
    await assert.rejects(ws[method](args), { code: 'NOT_ALLOWED', message: /write: true/ })
  }
  assert.deepEqual(snapshot(root), { a: 'a' })
})

test('absolute paths and .. are refused, even inside the root', async (t) => {
  const { ws, root } = workspace(t, { 'd/a': '' })
  for (const path of [join(root, 'd/a'), 'd/../d/a']) {
    await assert.rejects(ws.read({ path }), { code: 'OUTSIDE_ROOT' })
    await assert.rejects(ws.glob({ pattern: path.replaceAll('\\', '/') }), { code: 'OUTSIDE_ROOT' })
  }
})

test('walks skip only node_modules and .git', async (t) => {
  const { ws } = workspace(t, { '.git/a': 'x', '.gitignore': 'dist', 'dist/a': 'x', 'node_modules/a': 'x' })
  assert.deepEqual((await ws.glob({ pattern: '**/a' })).matches, ['dist/a'])
  assert.deepEqual(
    (await ws.list({ depth: 5 })).entries.map((entry) => entry.path),
    ['.gitignore', 'dist', 'dist/a'],
  )
  assert.equal((await ws.search({ pattern: 'x', path: 'node_modules' })).matches.length, 1)
})

test('results stop at their limits', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 1001 }, (_, index) => [`f${index}`, 'x']))
  const { ws } = workspace(t, { ...files, z: '1234567\n'.repeat(200_000) })
  const [list, glob, search, read] = await Promise.all([
    ws.list(),
    ws.glob({ pattern: '*' }),
    ws.search({ pattern: 'x' }),
    ws.read({ path: 'z' }),
  ])
  assert.deepEqual(
    [list.entries.length, glob.matches.length, search.matches.length, read.content.length],
    [1000, 1000, 200, 1024 * 1024],
  )
  assert.ok([list, glob, search, read].every((result) => result.truncated === true))
  assert.equal((await ws.read({ path: 'z', maxBytes: 20 })).content, '1234567\n1234567\n')
})

test('mistakes are ToolErrors with a code', async (t) => {
  const { ws, root } = workspace(t, { a: '', png: Buffer.from('89504e470d0a1a0a00', 'hex') })
  await assert.rejects(
    ws.read({ path: 'b' }),
    (error) => error instanceof ToolError && error.name === 'ToolError' && error.code === 'NOT_FOUND',
  )
  await assert.rejects(ws.read(), { code: 'MISSING_ARGUMENT' })
  await assert.rejects(ws.read('a'), { code: 'INVALID_ARGUMENT' })
  await assert.rejects(ws.read({ path: 'png' }), { code: 'BINARY_FILE' })
  await assert.rejects(ws.read({ path: 'a', ofset: 1 }), { code: 'INVALID_ARGUMENT', message: /Did you mean offset/ })
  await assert.rejects(ws.read({ path: 'a' }, { singal: null }), { code: 'INVALID_ARGUMENT' })
  await assert.rejects(ws.write({ path: 'a', content: 'x' }, { signal: AbortSignal.abort() }), { code: 'ABORTED' })
  assert.equal(snapshot(root).a, '')
  assert.throws(() => new Workspace(root, { writ: true }), { code: 'INVALID_ARGUMENT' })
  assert.throws(() => new Workspace(join(root, 'b')), { code: 'NOT_FOUND' })
  assert.throws(() => new Workspace(join(root, 'a')), { code: 'NOT_A_DIRECTORY' })
})

test('close waits for calls under way, and refuses later ones', async (t) => {
  const { ws, disk } = workspace(t)
  ws.write({ path: 'a', content: 'landed' })
  await ws[Symbol.asyncDispose]()
  assert.equal(disk('a'), 'landed')
  await assert.rejects(ws.list(), { code: 'NOT_ALLOWED', message: /closed/ })
})
