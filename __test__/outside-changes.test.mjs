import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { bind } from '../adapters/shared.mjs'
import { kit, needsLinks, plant, tree, utf16 } from './helpers.mjs'

const guarded = (t, files, options) => kit(t, files, { readGuard: 'changed', ...options })
const edit = (old_string, new_string, path = 'a') => ({ path, old_string, new_string })
const patch = (...lines) => ({ patch: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') })
const appendTo = (...paths) => patch(...paths.flatMap((path) => [`*** Update File: ${path}`, '+end']))
const lines = (count, word) => Array.from({ length: count }, (_, n) => `${word} ${n}\n`).join('')
const RENEWED = /No new read is needed/
const NO_DIFF = /^[^\n]*Call read_file[^\n]*$/

test("a refusal carries a formatter's diff, and the next try works", async (t) => {
  const { ok, fails, root, disk } = guarded(t, { a: 'let x=1\nlet y = 2\n' })
  await ok('read_file', { path: 'a' })
  await ok('edit_file', edit('2', '3'))
  plant(root, { a: 'let x = 1\nlet y = 3\n' })
  const { text } = await fails('edit_file', edit('x=1', 'x=5'), 'STALE_READ', RENEWED)
  assert.ok(text.includes('\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n-let x=1\n+let x = 1\n let y = 3\n'), text)
  await ok('edit_file', edit('x = 1', 'x = 5'))
  plant(root, { a: 'let x = 5\n' })
  await fails('write_file', { path: 'a', content: 'new' }, 'STALE_READ', /\n let x = 5\n-let y = 3\n/)
  await ok('write_file', { path: 'a', content: 'new' })
  assert.equal(disk('a'), 'new')
})

test('a partial read stays partial', async (t) => {
  const { ok, fails, root } = guarded(t, { a: lines(20, 'line') })
  await ok('read_file', { path: 'a', limit: 2 })
  plant(root, { a: `${lines(20, 'line')}more\n` })
  await fails('edit_file', edit('line 0', 'x'), 'STALE_READ', /\+more\nOnly part of a has been read/)
  await fails('write_file', { path: 'a', content: '' }, 'PARTIAL_READ')
  await ok('edit_file', edit('line 0', 'x'))
})

test('the copy follows markRead, a write and a move, and ends with forgetReads', async (t) => {
  const { ok, fails, root, toolkit } = guarded(t, { a: utf16('é\n') })
  await toolkit.markRead('a')
  await ok('write_file', { path: 'b', content: 'mine\n' })
  await ok('move_path', { from: 'b', to: 'c' })
  plant(root, { a: utf16('è\n'), c: 'theirs\n' })
  await fails('edit_file', edit('é', 'x'), 'STALE_READ', /-é\n\+è\n/)
  await fails('edit_file', edit('mine', 'x', 'c'), 'STALE_READ', /-mine\n\+theirs\n/)
  toolkit.forgetReads()
  await fails('edit_file', edit('è', 'x'), 'NOT_READ', NO_DIFF)
})

test('under the preset, a change in an extra root is shown too', async (t) => {
  const extra = tree(t, { a: 'one\n' })
  const path = join(extra, 'a')
  const { ok, fails } = kit(t, {}, { preset: 'coding', extraRoots: [{ path: extra, write: true }] })
  await ok('read_file', { path })
  plant(extra, { a: 'two\n' })
  await fails('edit_file', edit('one', 'x', path), 'STALE_READ', /-one\n\+two\nNo new read/)
  await ok('edit_file', edit('two', 'x', path))
  assert.equal(fs.readFileSync(path, 'utf8'), 'x\n')
})

test('a change that a diff cannot show is said in words', async (t) => {
  const { ok, fails, root } = guarded(t, { a: 'a\nb\n' })
  await ok('read_file', { path: 'a' })
  plant(root, { a: 'a\r\nb\r\n' })
  await fails('edit_file', edit('a', 'x'), 'STALE_READ', /changed to CRLF\.\nNo new read/)
  plant(root, { a: '\ufeffa\r\nb\r\n' })
  await fails('edit_file', edit('b', 'x'), 'STALE_READ', /Only the encoding/)
  await ok('edit_file', edit('a', 'x'))
})

test('at any budget, the read is renewed exactly when the whole diff is shown', async (t) => {
  const outcomes = new Set()
  for (let resultChars = 300; resultChars < 1100; resultChars += 37) {
    const { ok, fails, root, toolkit } = guarded(t, { a: lines(30, 'old') }, { limits: { resultChars } })
    await ok('read_file', { path: 'a' })
    plant(root, { a: lines(30, 'n😀w') })
    const { text } = await fails('edit_file', edit('w 29', 'x'), 'STALE_READ')
    assert.ok(text.length <= resultChars)
    const isWhole = text.includes('+n😀w 29\n')
    assert.match(text, isWhole ? RENEWED : /(\d|@@)\n\[The diff is cut here\.\]\nCall read_file.*now\.$/)
    assert.equal((await toolkit.call('edit_file', edit('w 29', 'x'))).ok, isWhole)
    outcomes.add(isWhole)
  }
  assert.equal(outcomes.size, 2)
})

test('with no budget, a very long diff is cut and renews nothing', async (t) => {
  const kept = lines(20_000, 'kept')
  const { ok, fails, root } = guarded(t, { a: lines(9000, 'old') + kept })
  await ok('read_file', { path: 'a' })
  plant(root, { a: lines(9000, 'new') + kept })
  const { text } = await fails('edit_file', edit('new 0', 'x'), 'STALE_READ', /diff is cut/)
  assert.ok(text.length < 7000)
  await fails('edit_file', edit('new 0', 'x'), 'STALE_READ')
})

test('a diff that is longer than a new read is not shown, and renews nothing', async (t) => {
  for (const count of [500, 9000]) {
    const { ok, fails, root } = guarded(t, { a: lines(count, 'old') }, { preset: 'coding' })
    await ok('read_file', { path: 'a' })
    plant(root, { a: lines(count, 'new') })
    await fails('edit_file', edit('new 0', 'x'), 'STALE_READ', NO_DIFF)
    await fails('edit_file', edit('new 0', 'y'), 'STALE_READ', NO_DIFF)
    await ok('read_file', { path: 'a' })
    await ok('edit_file', edit('new 0', 'x'))
  }
})

test('copies are bounded for each file and in all, and the newest are kept', async (t) => {
  const sized = (name, size) => `${name}\n${'filler\n'.repeat(size / 7)}`
  const names = Array.from({ length: 10 }, (_, n) => `f${n}`)
  const files = Object.fromEntries(names.map((name) => [name, sized(name, 1_000_000)]))
  const { ok, toolkit, root } = guarded(t, { ...files, big: sized('big', 1_100_000) })
  for (const path of [...names, 'big']) await ok('read_file', { path, limit: 1 })
  for (const [path, message] of [
    ['big', NO_DIFF],
    ['f0', NO_DIFF],
    ['f9', RENEWED],
  ]) {
    fs.appendFileSync(join(root, path), 'more\n')
    assert.match((await toolkit.call('edit_file', edit(path, 'x', path))).text, message)
  }
})

test('strict shows no diff, and neither mode shows one of binary content', async (t) => {
  for (const [readGuard, content] of [
    ['strict', 'two'],
    ['changed', '\0\0\0\0'],
  ]) {
    const { ok, fails, root } = guarded(t, { a: 'one' }, { readGuard })
    await ok('read_file', { path: 'a' })
    plant(root, { a: content })
    await fails('write_file', { path: 'a', content: 'x' }, 'STALE_READ', NO_DIFF)
    await fails('write_file', { path: 'a', content: 'y' }, 'STALE_READ', NO_DIFF)
  }
})

for (const [path, makeLink, options] of [
  ['soft', (_, name) => fs.symlinkSync('.env', name), needsLinks],
  ['hard', fs.linkSync, {}],
]) {
  test(`a file that has become a ${path} link to a denied one shows nothing of it`, options, async (t) => {
    const files = { '.env': 'SECRET\n', [path]: 'a\n' }
    const { ok, toolkit, root } = guarded(t, files, { deny: ['.env'], editStyle: 'patch' })
    await ok('read_file', { path })
    fs.rmSync(join(root, path))
    makeLink(join(root, '.env'), join(root, path))
    for (const [name, args] of [
      ['write_file', { path, content: 'x' }],
      ['apply_patch', appendTo(path)],
      ['apply_patch', patch(`*** Add File: ${path}`, '+x')],
      ['apply_patch', patch(`*** Delete File: ${path}`)],
    ]) {
      assert.doesNotMatch(JSON.stringify(await toolkit.call(name, args)), /SECRET/)
    }
    assert.equal(fs.readFileSync(join(root, '.env'), 'utf8'), 'SECRET\n')
  })
}

for (const readGuard of ['strict', 'changed']) {
  test(`${readGuard}: a patch names all of its unread files at once`, async (t) => {
    const { ok, fails } = guarded(t, { a: '', b: '', c: '', d: '' }, { readGuard, editStyle: 'patch' })
    await ok('read_file', { path: 'b' })
    const args = patch(
      ...['*** Update File: b', '+b', '*** Add File: new', '+n', '*** Update File: a', '+a'],
      ...['*** Delete File: c', '*** Update File: d', '*** Move to: e', '*** Update File: a', '+a'],
    )
    await fails('apply_patch', args, 'NOT_READ', /Not read: a, c, d\. Call read_file on each/)
    for (const path of ['a', 'c', 'd']) await ok('read_file', { path })
    await ok('apply_patch', args)
  })
}

test('a patch shows each change that fits, and names the files still to be read', async (t) => {
  const files = { a: 'a\n', long: 'l\n', b: 'b\n', unread: '' }
  const { ok, fails, root } = guarded(t, files, { editStyle: 'patch', limits: { resultChars: 1000 } })
  for (const path of ['a', 'long', 'b']) await ok('read_file', { path })
  plant(root, { a: 'A\n', long: lines(200, 'l'), b: 'B\n' })
  const args = appendTo(...Object.keys(files))
  await fails('apply_patch', args, 'STALE_READ', /-a\n\+A\n.*-b\n\+B\nCall read_file on long, unread, then/s)
  for (const path of ['long', 'unread']) await ok('read_file', { path })
  await ok('apply_patch', args)
})

test('a list of unread files that passes the budget is cut before the advice', async (t) => {
  const names = Array.from({ length: 200 }, (_, n) => `some/folder/file${n}`)
  const files = Object.fromEntries(names.map((name) => [name, '']))
  const { fails } = guarded(t, files, { editStyle: 'patch', limits: { resultChars: 600 } })
  const { text } = await fails('apply_patch', appendTo(...names), 'NOT_READ', /^200 files .*… Call read_file on each/)
  assert.ok(text.length <= 600)
})

for (const [way, send] of Object.entries({
  'in a batch': (toolkit, calls) => toolkit.callBatch(calls),
  'all at once': (toolkit, calls) => Promise.all(calls.map(({ name, args }) => toolkit.call(name, args))),
  'through an adapter': (toolkit, calls) => {
    const tools = bind(toolkit)
    return Promise.all(calls.map(({ name, args }) => tools.find((tool) => tool.name === name).call(args)))
  },
})) {
  test(`calls sent ${way} cannot use a diff that the model has yet to see`, async (t) => {
    const { ok, root, toolkit, disk } = guarded(t, { a: 'one\n' })
    await ok('read_file', { path: 'a' })
    plant(root, { a: 'one\ntheirs\n' })
    const write = { name: 'write_file', args: { path: 'a', content: 'mine\n' } }
    const results = await send(toolkit, [{ name: 'edit_file', args: edit('one', 'two') }, write])
    for (const { error, text } of results) {
      assert.equal(error?.code, 'STALE_READ')
      assert.match(text, RENEWED)
    }
    assert.ok(results.some(({ text }) => text.includes('+theirs')))
    assert.equal(disk('a'), 'one\ntheirs\n')
    await send(toolkit, [write])
    assert.equal(disk('a'), 'mine\n')
  })
}

test('of calls that race, none asks for a read once another has shown the change', async (t) => {
  const { ok, root, toolkit } = guarded(t, { a: 'one\n' })
  await ok('read_file', { path: 'a' })
  for (let round = 0; round < 200; round++) {
    plant(root, { a: `one\n${round}\n` })
    const calls = Array.from({ length: 4 }, (_, index) => toolkit.call('edit_file', edit('one', `${round} ${index}`)))
    for (const { text } of await Promise.all(calls)) assert.match(text, RENEWED)
  }
})

test('a patch of several files asks for no read of those that an earlier call of its turn has shown', async (t) => {
  const { ok, root, toolkit } = guarded(t, { a: 'a\n', b: 'b\n', c: 'c\n', unread: '' }, { editStyle: 'patch' })
  for (const path of ['a', 'b', 'c']) await ok('read_file', { path })
  plant(root, { a: 'A\n', b: 'B\n', c: 'C\n' })
  const patches = [appendTo('a', 'b'), appendTo('a', 'b'), appendTo('a', 'c', 'unread')]
  const [first, same, wider] = await toolkit.callBatch(patches.map((args) => ({ name: 'apply_patch', args })))
  assert.match(first.text, /\+A\n.*\+B\nNo new read is needed/s)
  assert.match(same.text, /shows how a changed\.\n.*shows how b changed\.\nNo new read is needed/)
  assert.match(wider.text, /shows how a changed\.\n.*\+C\nCall read_file on unread, then/s)
  await ok('apply_patch', appendTo('a', 'b', 'c'))
})
