// Anthropic's own tools, in the SDK's loop with a scripted model.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import Anthropic from '@anthropic-ai/sdk'
import { kit, snapshot, tree, unixOnly, utf16 } from '../../__test__/helpers.mjs'
import { SMALL_PNG } from '../../__test__/images-fixtures.mjs'
import { nativeTools } from '../anthropic.mjs'

const editor = (command, path, more) => ['str_replace_based_edit_tool', { command, path, ...more }]
const memory = (command, path, more) => ['memory', { command, path, ...more }]
const bash = (command) => ['bash', { command }]
const replace = (path, old_str, new_str) => editor('str_replace', path, { old_str, new_str })

/** A turn is a call or a list of calls. Gives what the model was sent for each call, with a failure marked by `!`. */
async function play(tools, ...turns) {
  const uses = turns.map((turn, at) =>
    (typeof turn[0] === 'string' ? [turn] : turn).map(([name, input], index) => ({
      type: 'tool_use',
      id: `use_${at}_${index}`,
      name,
      input,
    })),
  )
  const results = new Map()
  const fetch = async (_url, { body }) => {
    for (const block of JSON.parse(body).messages.flatMap((message) => message.content)) {
      if (block.type === 'tool_result')
        results.set(block.tool_use_id, block.is_error ? `!${block.content}` : block.content)
    }
    const stop_reason = uses.length > 0 ? 'tool_use' : 'end_turn'
    const content = uses.shift() ?? [{ type: 'text', text: 'Done' }]
    return Response.json({ id: 'm', type: 'message', role: 'assistant', content, stop_reason, usage: {} })
  }
  const client = new Anthropic({ apiKey: 'none', baseURL: 'http://127.0.0.1', fetch, maxRetries: 0 })
  const messages = [{ role: 'user', content: 'Go' }]
  await client.beta.messages.toolRunner({ model: 'scripted', max_tokens: 99, messages, tools })
  return [...results.values()]
}

test('the tools that are offered follow the toolkit and the options', (t) => {
  const offered = (options, native) => JSON.parse(JSON.stringify(nativeTools(kit(t, {}, options).toolkit, native)))
  const textEditor = { type: 'text_editor_20250728', name: 'str_replace_based_edit_tool' }
  assert.deepEqual(offered({}), [textEditor])
  assert.deepEqual(offered({ exec: true }, { memory: 'm' }), [
    textEditor,
    { type: 'bash_20250124', name: 'bash' },
    { type: 'memory_20250818', name: 'memory' },
  ])
  assert.equal(offered({}, { also: ['grep'] })[1].name, 'grep')
  for (const bad of [{ also: ['gerp'] }, { memory: '' }, { memories: 'm' }])
    assert.throws(() => offered({}, bad), { code: 'INVALID_ARGUMENT' })
})

test('the editor has the read guard, approval and undo, in either edit style', async (t) => {
  for (const editStyle of ['replace', 'patch']) {
    const asked = []
    const approve = ({ name, paths }) => asked.push(`${name} ${paths}`) > 0
    const { toolkit, root } = kit(t, { a: 'one\ntwo\n' }, { editStyle, approve, readGuard: 'changed' })
    const checkpoint = await toolkit.checkpoint()
    const [unread, viewed, , , , , found] = await play(
      nativeTools(toolkit, { also: ['grep'] }),
      replace('a', 'one', 'ONE'),
      editor('view', 'a'),
      replace('a', 'one', 'ONE'),
      editor('insert', 'a', { insert_line: 1, insert_text: 'half' }),
      editor('insert', 'a', { insert_line: 0, new_str: 'zero\n' }),
      [editor('create', 'd/b', { file_text: 'new' }), ['grep', { pattern: 'new' }]],
    )
    assert.match(unread, /^!.*View it first/)
    assert.deepEqual([viewed, found], ['1\tone\n2\ttwo\n', 'd/b:1:new'])
    assert.deepEqual(snapshot(root), { a: 'zero\nONE\nhalf\ntwo\n', 'd/b': 'new' })
    assert.deepEqual(asked, ['edit_file a', 'edit_file a', 'edit_file a', 'write_file d/b'])
    await toolkit.restore(checkpoint)
    assert.deepEqual(snapshot(root), { a: 'one\ntwo\n' })
  }
})

test('rules, access and disable bind the editor', async (t) => {
  const insert = editor('insert', 'a', { insert_line: 0, insert_text: 'x' })
  const rules = [{ tool: 'edit_file', match: 'a', action: 'deny' }]
  for (const options of [{ rules }, { write: false }, { disable: ['edit_file'] }, { approve: () => false }]) {
    const { toolkit, disk } = kit(t, { a: 'one' }, { readGuard: 'off', ...options })
    for (const result of await play(nativeTools(toolkit), insert, replace('a', 'one', 'two')))
      assert.match(result, /^!/)
    assert.equal(disk('a'), 'one')
  }
})

test('insert keeps the endings and the encoding, and refuses a line that is not there', async (t) => {
  const files = { crlf: 'a\r\nb\r\n', unended: 'a', empty: '', wide: utf16('a\n') }
  const { toolkit, root } = kit(t, files, { readGuard: 'off' })
  const insert = (path, insert_line) => editor('insert', path, { insert_line, insert_text: 'x\né' })
  const turns = [insert('crlf', 3), insert('crlf', 1), insert('unended', 1), insert('empty', 0), insert('wide', 0)]
  const [beyond] = await play(nativeTools(toolkit), ...turns)
  assert.match(beyond, /^!.*crlf has 2 lines, so insert_line must be from 0 to 2/)
  const expected = { crlf: 'a\r\nx\r\né\r\nb\r\n', unended: 'a\nx\né', empty: 'x\né\n', wide: utf16('x\né\na\n') }
  assert.deepEqual(snapshot(root), snapshot(tree(t, expected)))
})

test('str_replace deletes with no new_str, but not if the new text has a wrong name', async (t) => {
  const { toolkit, disk } = kit(t, { a: 'one two' }, { readGuard: 'off' })
  const misnamed = editor('str_replace', 'a', { old_str: 'two', replacement: '2' })
  const [, refused] = await play(nativeTools(toolkit), replace('a', 'one '), misnamed)
  assert.match(refused, /^!/)
  assert.equal(disk('a'), 'two')
})

test('view shows a range, a folder and an image, and pages in its own words', async (t) => {
  const files = { 'd/a': 'a\nb\nc\n', 'd/e/f/g': '', long: 'line\n'.repeat(999), png: SMALL_PNG }
  const { toolkit } = kit(t, files, { limits: { resultChars: 1000 } })
  const range = (view_range) => editor('view', 'd/a', { view_range })
  const [middle, end, backwards, folder, page, image, unknown] = await play(
    nativeTools(toolkit),
    ...[range([2, 2]), range([2, -1]), range([3, 1])],
    ...['d', 'long', 'png'].map((path) => editor('view', path)),
    editor('undo_edit', 'd/a'),
  )
  assert.equal(middle, '2\tb\n[Lines 2-2 of 3. For more, view with view_range [3, -1].]')
  assert.equal(end, '2\tb\n3\tc\n')
  assert.match(backwards, /^!.*view_range must be/)
  assert.match(folder, /^d\/a \(6 .*\nd\/e\/\nd\/e\/f\//)
  assert.ok(page.length <= 1000 && /view_range \[\d+, -1]/.test(page), page)
  assert.equal(image.at(-1).source.media_type, 'image/png')
  assert.match(unknown, /^!.*command must be/)
})

test('bash keeps its folder and variables until a restart, and run_command still does not', unixOnly, async (t) => {
  const asked = []
  const { toolkit, root, ok } = kit(
    t,
    { 'd/': '' },
    { exec: true, approve: ({ args }) => asked.push(args.command) > 0 },
  )
  const tools = nativeTools(toolkit)
  const where = 'echo "$PWD [$WHO]"'
  assert.equal((await play(tools, bash('cd d; export WHO=me'), bash(where)))[1], `${root}/d [me]\n`)
  assert.equal((await ok('run_command', { command: where })).text, `${root} []\n`)
  const [, after, failed] = await play(tools, [['bash', { restart: true }], bash(where)], bash('exit 3'))
  assert.equal(after, `${root} []\n`)
  assert.match(failed, /3/)
  assert.equal(asked.length, 5)
})

test('a command that times out is stopped, since bash could not read a process', async (t) => {
  const options = { exec: true, onTimeout: 'background', limits: { commandTimeoutMs: 100 } }
  const { toolkit } = kit(t, { 'wait.js': 'setTimeout(() => {}, 99000)' }, options)
  const [result] = await play(nativeTools(toolkit), bash('node wait.js'))
  assert.match(result, /in the background, with its output in a file/)
  assert.deepEqual(toolkit.processes(), [])
})

test('cut output of bash names a file that the editor can view, and no tool of ours', async (t) => {
  const files = { 'loud.js': "console.log('line\\n'.repeat(9999))" }
  const tools = nativeTools(kit(t, files, { exec: true, limits: { resultChars: 1000 } }).toolkit)
  const [cut] = await play(tools, bash('node loud.js'))
  assert.doesNotMatch(cut, /read_file|grep/)
  const [, saved] = cut.match(/The whole output .* is in (.+)\.]\n/)
  assert.match((await play(tools, editor('view', saved, { view_range: [5000, 5000] })))[0], /^5000\tline/)
})

test('memory lives in its folder, in the root or outside it, under the name /memories', async (t) => {
  const outside = tree(t)
  for (const folder of ['.notes', outside]) {
    const options = { extraRoots: [{ path: outside, write: true }], readGuard: 'changed' }
    const { toolkit, root } = kit(t, { '.gitignore': '.notes\n' }, options)
    const results = await play(
      nativeTools(toolkit, { memory: folder }),
      memory('view', '/memories'),
      memory('create', '/memories/a.md', { file_text: 'one\n' }),
      memory('str_replace', '/memories/a.md', { old_str: 'one', new_str: 'two' }),
      memory('insert', '/memories/a.md', { insert_line: 1, insert_text: 'three\n' }),
      ['memory', { command: 'rename', old_path: '/memories/a.md', new_path: '/memories/d/b.md' }],
      memory('create', '/memories/old/c.md', { file_text: '' }),
      memory('delete', '/memories/old'),
      memory('view', '/memories/'),
      memory('view', '/memories/d/b.md'),
      memory('view', '/memories/none.md'),
    )
    assert.equal(results[0], '/memories is empty.')
    assert.match(results[7], /^\/memories\/d\/\n\/memories\/d\/b\.md \(10 /)
    assert.equal(results[8], '1\ttwo\n2\tthree\n')
    assert.match(results[9], /^!.*\/memories\/none\.md/)
    assert.deepEqual(snapshot(folder === outside ? outside : `${root}/.notes`), { 'd/b.md': 'two\nthree\n' })
  }
})

test('memory reaches nothing outside its folder, and keeps the folder', async (t) => {
  const files = { a: 'x', 'm/b': 'y', 'm2/c': 'z' }
  const { toolkit, root } = kit(t, files, { readGuard: 'off' })
  const paths = ['/memories/../a', '/memories/..\\a', '/memories2/c', 'a', '/memories/.', undefined]
  const deletes = paths.map((path) => memory('delete', path))
  const move = ['memory', { command: 'rename', old_path: '/memories/b', new_path: '/b' }]
  for (const result of await play(nativeTools(toolkit, { memory: 'm' }), ...deletes, move, memory('view', paths[0])))
    assert.match(result, /^!.*\/memories/)
  assert.deepEqual(snapshot(root), files)
})

test('an insert is refused if an edit of its own turn may have moved its line', async (t) => {
  const { toolkit, disk } = kit(t, { a: '1\n2\n' }, { readGuard: 'changed' })
  const insert = (insert_line) => editor('insert', 'a', { insert_line, insert_text: 'x' })
  const [, , refused] = await play(nativeTools(toolkit), editor('view', 'a'), [insert(1), insert(2)], insert(3))
  assert.match(refused, /^!.*its lines may have moved/)
  assert.equal(disk('a'), '1\nx\n2\nx\n')
})

test('a view of a folder is done before the next call starts', async (t) => {
  const { toolkit } = kit(t, { 'd/a': '' })
  const turn = [editor('view', 'd'), ['move_path', { from: 'd', to: 'e' }]]
  assert.match((await play(nativeTools(toolkit, { also: ['move_path'] }), turn))[0], /^d\/a/)
})

test("an error of memory quotes a file as it is, and suggests none of the project's", async (t) => {
  const { toolkit } = kit(t, { x: '', 'mem/a': 'see mem/foo for that\n' }, { readGuard: 'off' })
  const miss = memory('str_replace', '/memories/a', { old_str: 'see mem/foo for this', new_str: '' })
  const [quoted, missing] = await play(nativeTools(toolkit, { memory: 'mem' }), miss, memory('view', '/memories/x'))
  assert.match(quoted, /\/memories\/a.*see mem\/foo for that/s)
  assert.doesNotMatch(missing, /Did you mean/)
})
