import assert from 'node:assert/strict'
import { test } from 'node:test'
import { kit, snapshot } from './helpers.mjs'

test('paths and choices are trimmed, and payloads are not', async (t) => {
  const { ok, disk } = kit(t, { a: 'x y\nxy\n', ' b': 'spaced', b: 'plain' })
  assert.equal((await ok('read_file', { path: ' a\n' })).data.path, 'a')
  assert.equal((await ok('read_file', { path: ' b' })).text, 'spaced')
  assert.equal((await ok('grep', { pattern: ' y', output: ' count ' })).text, 'a:1')
  await ok('write_file', { path: ' new ', content: '  text\n\n' })
  assert.equal(disk('new'), '  text\n\n')
})

test('empty is not missing', async (t) => {
  const { ok, fails, disk } = kit(t, {}, { readGuard: 'off' })
  await ok('write_file', { path: 'a', content: '' })
  assert.equal(disk('a'), '')
  await fails('write_file', { path: 'a' }, 'MISSING_ARGUMENT', /content/)
  await fails('write_file', { path: 'a', content: null }, 'MISSING_ARGUMENT')
  await fails('edit_file', { path: 'a', old_string: 'x' }, 'MISSING_ARGUMENT', /new_string/)
  await fails('grep', { pattern: '' }, 'INVALID_ARGUMENT', /pattern is empty/)
  await fails('delete_path', { path: ' ', recursive: true }, 'INVALID_ARGUMENT', /path is empty/)
})

test('null and blank optional arguments are absent, and text is coerced by the schema', async (t) => {
  const { ok, fails } = kit(t, { a: '1\n2\n3\n' })
  assert.equal((await ok('read_file', { path: 'a', offset: null, limit: '', line_numbers: 'false' })).text, '1\n2\n3\n')
  assert.equal((await ok('read_file', { path: 'a', offset: '3', line_numbers: 'true' })).text, '3\t3\n')
  for (const limit of ['ten', 1.5, -1, 0, [], true, Number.NaN, 1e300]) {
    await fails('read_file', { path: 'a', limit }, 'INVALID_ARGUMENT', /limit/)
  }
  await fails('grep', { pattern: 'x', output: 'lines' }, 'INVALID_ARGUMENT', /content, files, count/)
  await fails('write_file', { path: 'b', content: { a: 1 } }, 'INVALID_ARGUMENT', /content must be a string/)
})

test('arguments and edits may come as JSON text, and one edit as a list of one', async (t) => {
  const { ok, fails, disk } = kit(t, { a: 'one' }, { readGuard: 'off' })
  await ok('edit_file', JSON.stringify({ path: 'a', edits: JSON.stringify([{ old: 'one', new: 'two' }]) }))
  await ok('edit_file', { path: 'a', edits: { oldText: 'two', newText: 'three' } })
  await ok('edit_file', { path: 'a', old_string: 'three', new_string: 'four', edits: [] })
  await ok('edit_file', { path: 'a', old_string: '', new_string: '', edits: [{ old: 'four', new: 'five' }] })
  assert.equal(disk('a'), 'five')
  await ok('list_directory', '')
  await fails('read_file', '{"path": "a"', 'INVALID_ARGUMENT', /not valid JSON/)
  await fails('edit_file', { path: 'a', old: 'f', new: 'g', edits: [{ old: 'i', new: 'j' }] }, 'INVALID_ARGUMENT')
})

test("other tools' names are accepted, and not advertised", async (t) => {
  const { ok, toolkit, disk } = kit(t, { 'd/a.ts': '1\nTwo\n3\n4\n', 'd/b.js': 'two' }, { readGuard: 'off' })
  assert.equal((await ok('read_file', { filePath: 'd/a.ts', start_line: 2, end_line: 3 })).data.content, 'Two\n3\n')
  assert.equal((await ok('list_files', { dir_path: 'd' })).data.entries.length, 2)
  const found = await ok('grep', { pattern: 'two', include: '*.ts', '-i': true, '-C': 1, head_limit: 5 })
  assert.equal(found.text, 'd/a.ts-1-1\nd/a.ts:2:Two\nd/a.ts-3-3')
  assert.equal((await ok('grep', { pattern: 'two', output_mode: 'files_with_matches' })).text, 'd/b.js')
  const pairs = [
    ['old', 'new'],
    ['old_str', 'new_str'],
    ['oldText', 'newText'],
    ['oldString', 'newString'],
    ['search', 'replace'],
  ]
  for (const [index, [from, to]] of pairs.entries()) {
    await ok('write_file', { file_path: 'e', file_text: 'a a' })
    await ok('edit_file', { path: 'e', [from]: 'a', [to]: from, [index % 2 ? 'all' : 'replaceAll']: true })
    assert.equal(disk('e'), `${from} ${from}`)
  }
  assert.doesNotMatch(JSON.stringify(toolkit.tools()), /file_path|end_line|head_limit/)
})

test('two names that disagree are an error', async (t) => {
  const { ok, fails } = kit(t, { a: '1\n2\n' })
  await ok('read_file', { path: 'a', file_path: 'a' })
  await fails('read_file', { path: 'a', file_path: 'b' }, 'INVALID_ARGUMENT', /path and file_path/)
  await fails('read_file', { path: 'a', limit: 2, end_line: 1 }, 'INVALID_ARGUMENT', /disagree/)
})

test('a tool that reads names an unknown argument, and one that writes refuses it', async (t) => {
  const { ok, fails } = kit(t, { a: 'A' })
  const read = await ok('read_file', { path: 'a', verbose: true })
  assert.match(read.text, /^A\n\[.*verbose/)
  assert.equal(read.data.content, 'A')
  await fails('delete_path', { path: 'a', dry_run: true }, 'INVALID_ARGUMENT', /dry_run/)
  await fails(
    'edit_file',
    { path: 'a', edits: [{ old: 'A', new: 'B', regex: true }] },
    'INVALID_ARGUMENT',
    /edits\[0\].regex/,
  )
  await fails('write_file', { path: 'b', contnet: 'B' }, 'MISSING_ARGUMENT', /Did you mean content/)
  await ok('write_file', { path: 'b', content: '', description: 'x', reason: 'y', explanation: 'z' })
})

test('a near miss of a tool or a file gets a suggestion', async (t) => {
  const { fails } = kit(t, { 'src/index.ts': '', 'lib/deep/util.js': '', '.env': '' }, { deny: ['.env'] })
  await fails('raed_file', {}, 'UNKNOWN_TOOL', /Did you mean read_file\?/)
  await fails('read_file', { path: 'src/indx.ts' }, 'NOT_FOUND', /Did you mean src\/index.ts\?/)
  await fails('read_file', { path: 'Src2/index.js' }, 'NOT_FOUND', /Did you mean src\/index.ts\?/)
  await fails('read_file', { path: 'util.js' }, 'NOT_FOUND', /Did you mean lib\/deep\/util.js\?/)
  await fails('read_file', { path: '.envv' }, 'NOT_FOUND', /Use glob/)
})

test('values that are not data get an error, never a crash', async (t) => {
  const { toolkit, fails, ok, root } = kit(t)
  const cycle = {}
  cycle.cycle = cycle
  const deep = JSON.parse(`${'['.repeat(1000)}${']'.repeat(1000)}`)
  const trap = new Proxy({}, { ownKeys: () => assert.fail('trap') })
  for (const content of [cycle, deep, trap, 1n, Symbol(), () => {}, new Map(), Buffer.from('x')]) {
    await fails('write_file', { path: 'a', content }, 'INVALID_ARGUMENT')
  }
  await fails('write_file', { path: 'a', content: new Array(2 ** 32 - 1) }, 'TOO_LARGE')
  await fails('write_file', `${'{"a":'.repeat(100_000)}1`, 'INVALID_ARGUMENT')
  await fails('write_file', '{"__proto__":{"path":"a","content":""}}', 'MISSING_ARGUMENT')
  for (const args of [5, true, ['a']]) await fails('read_file', args, 'INVALID_ARGUMENT')
  for (const [index, name] of [undefined, null, 5, {}, Symbol(), '', 'constructor'].entries()) {
    await fails(name, { index }, 'UNKNOWN_TOOL')
  }
  for (const path of ['a\0b', 'x'.repeat(1e6), 'y'.repeat(300)]) {
    const result = await toolkit.call('write_file', { path, content: '' })
    assert.equal(result.error.code, 'INVALID_ARGUMENT')
    assert.ok(result.text.length < 500)
  }
  await ok('write_file', { path: 'lone', content: 'a\ud800' })
  assert.deepEqual(snapshot(root), { lone: 'a\xef\xbf\xbd' })
})

test('a fault inside a list is worded for that item', async (t) => {
  const { fails } = kit(t, { a: 'x' })
  const edits = [{ old_string: 'x', new_string: 'y', path: 'a' }]
  await fails('edit_file', { path: 'a', edits }, 'INVALID_ARGUMENT', /An item of edits takes old_string, new_string/)
  await fails('edit_file', { path: 'a', edits: [undefined] }, 'INVALID_ARGUMENT', /Item 0 of a list is undefined/)
})
