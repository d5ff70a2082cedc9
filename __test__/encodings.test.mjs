import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { test } from 'node:test'
import { Documents } from '../index.js'
import { atEnd, bytes, kit, tree, utf16, workspace } from './helpers.mjs'

const NO_GUARD = { readGuard: 'off' }
const PATCHING = { ...NO_GUARD, editStyle: 'patch' }
const guessed = (what) => `[Encoding guessed: ${what}. If wrong, pass encoding, and repeat it on edits and writes.]`
const patch = (...lines) => ['*** Begin Patch', ...lines, '*** End Patch'].join('\n')
const lastLine = ({ text }) => text.split('\n').at(-1)

/** The bytes of UTF-16 with no BOM, one character for each. */
const le = (text) => Buffer.from(text, 'utf16le').toString('latin1')
const be = (text) => Buffer.from(text, 'utf16le').swap16().toString('latin1')

/** "да" in KOI8-R. */
const DA = '\xc4\xc1'

for (const [encoding, wide] of [
  ['UTF-16LE', le],
  ['UTF-16BE', be],
]) {
  test(`${encoding} with no BOM is the same text to every tool, and gains no BOM`, async (t) => {
    const { ok, disk, toolkit } = kit(t, { a: bytes(wide('one café\ntwo\n')) })
    const checkpoint = await toolkit.checkpoint()
    const read = await ok('read_file', { path: 'a' })
    assert.deepEqual(read.data, { path: 'a', content: 'one café\ntwo\n', lines: 2, encoding })
    assert.equal((await ok('extract_document', { path: 'a' })).data.text, read.data.content)
    assert.deepEqual((await ok('grep', { pattern: '^two' })).data.matches, [
      { path: 'a', line: 2, text: 'two', encoding },
    ])

    assert.match((await ok('edit_file', { path: 'a', old: 'two', new: '二' })).data.diff, /^-two\n\+二$/m)
    assert.equal(disk('a'), wide('one café\n二\n'))
    assert.match((await toolkit.changes(checkpoint))[0].diff, /^-two\n\+二$/m)
    assert.equal(await toolkit.original(checkpoint, 'a'), 'one café\ntwo\n')

    await ok('read_file', { path: 'a' })
    assert.match((await ok('write_file', { path: 'a', content: '日本語' })).data.diff, /^-二\n\+日本語$/m)
    assert.equal(disk('a'), wide('日本語'))
  })

  test(`a large file in ${encoding} with no BOM is read, searched, indexed and replaced as text`, async (t) => {
    const files = { a: bytes(wide(`${'filler line\n'.repeat(30_000)}needle\n`)) }
    const { ok, disk, toolkit } = kit(t, files, { ...NO_GUARD, limits: { editBytes: 1000 } })
    assert.equal((await ok('read_file', { path: 'a', offset: 30_001 })).data.content, 'needle\n')
    assert.equal((await ok('grep', { pattern: 'needle' })).data.matches[0].line, 30_001)
    await toolkit.warm()
    assert.equal((await ok('grep', { pattern: 'needle' })).data.matches[0].line, 30_001)
    await ok('write_file', { path: 'a', content: 'small' })
    assert.equal(disk('a'), wide('small'))
  })
}

test('UTF-16 with no BOM and few Latin letters needs the argument', async (t) => {
  const { ok, fails, disk } = kit(t, { a: bytes(le('привет мир\n')) })
  await fails('read_file', { path: 'a' }, 'BINARY_FILE')
  const encoding = 'utf-16le'
  assert.equal((await ok('read_file', { path: 'a', encoding })).text, 'привет мир\n')
  assert.equal((await ok('extract_document', { path: 'a', encoding })).text, 'привет мир\n')
  assert.equal((await ok('grep', { pattern: 'мир', path: 'a', encoding })).text, 'a:1:привет мир')
  assert.match((await ok('edit_file', { path: 'a', old: 'мир', new: 'дом', encoding })).text, /\+привет дом\n$/)
  assert.equal(disk('a'), le('привет дом\n'))
})

test('a binary file stays binary whatever the argument says', async (t) => {
  const { ok, fails } = kit(t, { a: bytes('\x7fELF\x02\x01\0\0\0\0') }, NO_GUARD)
  for (const encoding of [undefined, 'latin1', 'utf-16le']) {
    await fails('read_file', { path: 'a', encoding }, 'BINARY_FILE')
    await fails('edit_file', { path: 'a', old: 'E', new: 'e', encoding }, 'BINARY_FILE')
    assert.match((await ok('grep', { path: 'a', pattern: 'E', encoding })).text, /a is a binary file/)
    await fails('extract_document', { path: 'a', encoding }, 'BINARY_FILE')
  }
})

test('thin evidence is read as Windows-1252, and the guess is stated', async (t) => {
  for (const text of ['µm', '5 µm\n', 'size,µm\n10,2\n', '25°C ±1\n', 'Widget,£5.00\n'.repeat(40)]) {
    const { ok } = kit(t, { a: bytes(text) })
    for (const tool of ['read_file', 'extract_document']) {
      const result = await ok(tool, { path: 'a' })
      assert.equal(result.text, `${text.trimEnd()}\n${guessed('windows-1252')}`)
      assert.equal(result.data.encoding, 'windows-1252')
    }
  }
})

test('more evidence outweighs the preference for Windows-1252', async (t) => {
  const { ok } = kit(t, { a: bytes('Za\xbf\xf3\xb3\xe6 g\xea\x9cl\xb9 ja\x9f\xf1\n') })
  assert.equal((await ok('read_file', { path: 'a' })).text, `Zażółć gęślą jaźń\n${guessed('windows-1250')}`)
})

test('ASCII, UTF-8, damaged UTF-8 and text with a BOM are not guesses', async (t) => {
  for (const content of ['a', 'aé', bytes('a\xc8\x99\xc8\x9b\xff'), '\ufeffa', utf16('a')]) {
    const { ok } = kit(t, { a: content }, NO_GUARD)
    for (const [tool, args] of [
      ['read_file', {}],
      ['extract_document', {}],
      ['grep', { pattern: 'a' }],
      ['edit_file', { old: 'a', new: 'b' }],
      ['write_file', { content: 'c' }],
    ]) {
      assert.doesNotMatch(JSON.stringify(await ok(tool, { path: 'a', ...args })), /encoding/i)
    }
  }
})

test('a change made in a guessed encoding says so, and so does one that fails', async (t) => {
  const { ok, fails, disk } = kit(t, { a: bytes('caf\xe9 1\n') }, NO_GUARD)
  const edited = await ok('edit_file', { path: 'a', old: '1', new: 'à' })
  assert.equal(disk('a'), 'caf\xe9 \xe0\n')
  const written = await ok('write_file', { path: 'a', content: 'thé\n' })
  assert.equal(disk('a'), 'th\xe9\n')
  for (const result of [edited, written]) {
    assert.equal(result.data.encoding, 'windows-1252')
    assert.equal(lastLine(result), guessed('windows-1252'))
  }
  await fails('edit_file', { path: 'a', old: 'да', new: 'x' }, 'NO_MATCH', /guessed: windows-1252/)
  await fails('edit_file', { path: 'a', old: 'th', new: 'да' }, 'UNSUPPORTED', /guessed: windows-1252/)
  const kanji = kit(t, { a: bytes('a=\x95\x5c \\') }, NO_GUARD)
  await kanji.fails('edit_file', { path: 'a', old: '\\', new: '/' }, 'AMBIGUOUS_MATCH', /guessed: windows-1252/)
})

test('a wrong guess changes no byte outside the edit', async (t) => {
  const high = Array.from({ length: 128 }, (_, index) => String.fromCharCode(128 + index)).join(' ')
  const { ok, disk } = kit(t, { a: bytes(`${high}\nold\n${high}`) }, NO_GUARD)
  await ok('edit_file', { path: 'a', old: 'old', new: 'newer' })
  assert.equal(disk('a'), `${high}\nnewer\n${high}`)
})

test('grep names the guessed files among its results in one line', async (t) => {
  const latin = bytes('caf\xe9\ncaf\xe9\n')
  const { ok } = kit(t, { a: latin, b: 'café', c: latin, d: latin, e: latin, f: latin, other: bytes('th\xe9') })
  const note = guessed('a (windows-1252), c (windows-1252), d (windows-1252), 2 more')
  assert.equal(lastLine(await ok('grep', { pattern: 'caf' })), note)
  const counted = await ok('grep', { pattern: 'caf', output: 'count', limit: 2 })
  assert.deepEqual(counted.data.files, [
    { path: 'a', count: 2, encoding: 'windows-1252' },
    { path: 'b', count: 1 },
  ])
  assert.equal(lastLine(counted), guessed('a (windows-1252)'))
})

test('the argument settles the encoding for every tool, with no note', async (t) => {
  const { ok, disk } = kit(t, { a: bytes(`${DA} 1\n`) })
  const args = { path: 'a', encoding: ' KOI8-R ' }
  assert.deepEqual((await ok('read_file', args)).data, { path: 'a', content: 'да 1\n', lines: 1 })
  assert.deepEqual((await ok('extract_document', args)).data, { source: 'a', type: 'text', text: 'да 1\n' })
  assert.equal((await ok('grep', { ...args, pattern: 'да' })).text, 'a:1:да 1')
  assert.match((await ok('edit_file', { ...args, old: '1', new: 'ад' })).text, /-да 1\n\+да ад\n$/)
  assert.equal(disk('a'), `${DA} \xc1\xc4\n`)
  await ok('read_file', args)
  const written = await ok('write_file', { ...args, content: 'да\n' })
  assert.equal(written.text, 'Overwrote a (3 bytes).')
  assert.match(written.data.diff, /-да ад\n\+да\n$/)
  assert.equal(disk('a'), `${DA}\n`)
})

test('the argument outranks bytes that happen to be valid UTF-8', async (t) => {
  const { ok } = kit(t, { a: 'é' })
  assert.equal((await ok('read_file', { path: 'a', encoding: 'latin1' })).text, 'Ã©')
})

test('the index rules out no file when an encoding is given', async (t) => {
  const { ok, toolkit } = kit(t, { mac: bytes('caf\x8e\n'), wide: bytes(le('привет needle мир мир мир\n')) })
  await toolkit.warm()
  assert.equal((await ok('grep', { pattern: 'café' })).text, 'No matches.')
  assert.equal((await ok('grep', { pattern: 'café', encoding: 'macintosh' })).text, 'mac:1:café')
  assert.equal((await ok('grep', { pattern: 'needle', encoding: 'utf-16le', output: 'files' })).text, 'wide')
})

test('a patch takes one encoding for all its files, and otherwise names those that it guessed', async (t) => {
  const { ok, disk } = kit(t, { a: bytes(`${DA}\n`), b: bytes('caf\xe9\n'), c: 'c\n' }, PATCHING)
  const given = await ok('apply_patch', {
    patch: patch('*** Update File: a', ' да', '+ад', '*** Add File: new', '+да'),
    encoding: 'koi8-r',
  })
  assert.deepEqual([disk('a'), disk('new')], [`${DA}\n\xc1\xc4\n`, `${DA}\n`])
  assert.doesNotMatch(JSON.stringify(given), /encoding/i)

  const detected = await ok('apply_patch', {
    patch: patch('*** Update File: b', '*** Move to: d', '+é', '*** Update File: c', '+é'),
  })
  assert.deepEqual([disk('d'), disk('c')], ['caf\xe9\n\xe9\n', 'c\n\xc3\xa9\n'])
  assert.deepEqual(detected.data.files, [
    { path: 'd', kind: 'modified', from: 'b', encoding: 'windows-1252' },
    { path: 'c', kind: 'modified' },
  ])
  assert.equal(lastLine(detected), guessed('d (windows-1252)'))
})

test('two sections of a patch write one file in one encoding', async (t) => {
  const { ok, disk } = kit(t, { a: bytes('caf\xe9\n') }, PATCHING)
  await ok('apply_patch', { patch: patch('*** Update File: a', '-café', '+Ïðèâåò, ìèð', '*** Update File: a', '+é') })
  assert.equal(disk('a'), 'Ïðèâåò, ìèð\né\n')
})

test('an edit or a patch never leaves a file in two encodings, and the advice works', async (t) => {
  const files = { a: bytes('caf\xe9\n1\n'), b: '日本語。\n1\n' }
  const { ok, fails, disk } = kit(t, files, NO_GUARD)
  const message = /a is not valid UTF-8 and looks like windows-1252.*Leave encoding out/
  const encoding = 'utf-8'
  await fails('edit_file', { path: 'a', old: '1', new: 'à', encoding }, 'UNSUPPORTED', message)
  await fails('edit_file', { path: 'b', old: '1', new: '表', encoding: 'euc-jp' }, 'UNSUPPORTED', /like UTF-8/)
  const args = { patch: patch('*** Update File: a', '-1', '+à'), encoding }
  await kit(t, files, PATCHING).fails('apply_patch', args, 'UNSUPPORTED', message)

  await ok('edit_file', { path: 'a', old: '1', new: '2', encoding })
  assert.equal(disk('a'), 'caf\xe9\n2\n')
  await ok('edit_file', { path: 'a', old: '2', new: 'à' })
  assert.equal(disk('a'), 'caf\xe9\n\xe0\n')
  const { content } = (await ok('read_file', { path: 'a' })).data
  await ok('write_file', { path: 'a', content, encoding })
  assert.equal(disk('a'), 'caf\xc3\xa9\n\xc3\xa0\n')
})

test('UTF-8 with a stray byte can be edited as UTF-8', async (t) => {
  const { ok, disk } = kit(t, { a: bytes('\xc3\xa9 \xff 1') }, NO_GUARD)
  await ok('edit_file', { path: 'a', old: '1', new: 'à', encoding: 'utf-8' })
  assert.equal(disk('a'), '\xc3\xa9 \xff \xc3\xa0')
})

test('UTF-16 that is taken for binary is refused with the label that reads it', async (t) => {
  for (const [encoding, wide] of Object.entries({ 'utf-16le': le, 'utf-16be': be })) {
    const message = new RegExp(`pass encoding ${encoding}\\.`)
    for (const text of ['привет мир\r\n', '日本語の表示\n', '你好\n']) {
      const { ok, fails } = kit(t, { a: bytes(wide(text)) }, NO_GUARD)
      await fails('read_file', { path: 'a' }, 'BINARY_FILE', message)
      await fails('edit_file', { path: 'a', old: 'a', new: 'b' }, 'BINARY_FILE', message)
      assert.match((await ok('grep', { path: 'a', pattern: 'a' })).text, message)
      assert.equal((await ok('read_file', { path: 'a', encoding })).text, text)
    }
    await kit(t, { a: bytes(wide('привет мир\n')) }).fails('extract_document', { path: 'a' }, 'BINARY_FILE', message)
  }
  for (const binary of ['\x7fELF\x02\x01\0\0\0\0', 'one\0two\0six\0', 'a\nb\nc\nd,\n\0e\nf\n']) {
    await kit(t, { a: bytes(binary) }).fails('read_file', { path: 'a' }, 'BINARY_FILE', /not text\.$/)
  }
})

test('names from Python, Node and Windows are accepted, and utf-8-sig writes one BOM', async (t) => {
  for (const [encoding, content, onDisk] of [
    ['cp932', '表', '\x95\x5c'],
    ['latin-1', 'é', '\xe9'],
    ['utf16', 'é', le('é')],
    ['UTF_16_BE', 'é', be('é')],
    ['utf-8-sig', 'é', '\xef\xbb\xbf\xc3\xa9'],
  ]) {
    const { ok, disk } = kit(t)
    for (const _ of ['create', 'overwrite']) {
      await ok('write_file', { path: 'a', content, encoding })
      assert.equal(disk('a'), onDisk)
    }
    assert.equal((await ok('read_file', { path: 'a', encoding })).text, content)
  }
})

test('an unknown label is refused by every tool', async (t) => {
  const { fails } = kit(t, { a: 'a' }, NO_GUARD)
  for (const encoding of ['base64', 'utf-32', 'iso-2022-kr']) {
    const message = new RegExp(`encoding "${encoding}" is not supported.*windows-1252`)
    await fails('read_file', { path: 'a', encoding }, 'INVALID_ARGUMENT', message)
    await fails('write_file', { path: 'a', content: 'b', encoding }, 'INVALID_ARGUMENT', message)
    await fails('edit_file', { path: 'a', old: 'a', new: 'b', encoding }, 'INVALID_ARGUMENT', message)
    await fails('grep', { pattern: 'a', encoding }, 'INVALID_ARGUMENT', message)
    await fails('extract_document', { path: 'a', encoding }, 'INVALID_ARGUMENT', message)
    const args = { patch: patch('*** Add File: b', '+b'), encoding }
    await kit(t, {}, PATCHING).fails('apply_patch', args, 'INVALID_ARGUMENT', message)
  }
})

test('text that the encoding cannot hold is refused, and the advice works', async (t) => {
  const { ok, fails, disk } = kit(t, { a: bytes('caf\xe9\n') }, NO_GUARD)
  const message = /windows-1252, which has no character 日.*encoding utf-8/
  const encoding = 'latin1'
  await fails('write_file', { path: 'new/b', content: '日', encoding }, 'UNSUPPORTED', message)
  await fails('edit_file', { path: 'a', old: 'caf', new: '日', encoding }, 'UNSUPPORTED', message)
  const args = { patch: patch('*** Add File: b', '+é', '*** Add File: c', '+日'), encoding }
  await kit(t, {}, PATCHING).fails('apply_patch', args, 'UNSUPPORTED', message)

  const converted = await ok('write_file', { path: 'a', content: 'café\n日\n', encoding: 'utf-8' })
  assert.equal(disk('a'), Buffer.from('café\n日\n').toString('latin1'))
  assert.match(converted.data.diff, /\n café\n\+日\n$/)
})

test('bytes that a read could not decode are not lost to a write in another encoding', async (t) => {
  const { fails } = kit(t, { latin: bytes('caf\xe9 x'), damaged: bytes('\xc3\xa9\xff!') }, NO_GUARD)
  await fails('write_file', { path: 'latin', content: 'caf\ufffd y', encoding: 'utf-8' }, 'UNSUPPORTED')
  await fails('write_file', { path: 'damaged', content: 'é\ufffd!', encoding: 'utf-16le' }, 'UNSUPPORTED')
})

test('a BOM overrides the argument in a read, a search and an edit, and the result says so', async (t) => {
  const { ok, disk } = kit(t, { a: utf16('é 1\n') })
  const args = { path: 'a', encoding: 'shift_jis' }
  for (const tool of ['read_file', 'extract_document']) {
    const result = await ok(tool, args)
    assert.equal(result.text, 'é 1\n[A BOM overrides encoding: UTF-16LE.]')
    assert.equal(result.data.encoding, 'UTF-16LE')
  }
  assert.equal((await ok('read_file', { path: 'a', encoding: 'utf-16le' })).text, 'é 1\n')
  assert.equal((await ok('grep', { ...args, pattern: '1' })).text, 'a:1:é 1\n[A BOM overrides encoding: a (UTF-16LE).]')
  assert.equal((await ok('edit_file', { ...args, old: '1', new: 'à' })).data.encoding, 'UTF-16LE')
  assert.equal(disk('a'), le('\ufeffé à\n'))
})

test('a write converts the file to the given encoding, and keeps only a BOM of that encoding', async (t) => {
  for (const [before, encoding, content, after] of [
    [utf16('old'), 'utf-8', 'é', '\xc3\xa9'],
    [utf16('old'), 'utf-16le', 'é', le('\ufeffé')],
    ['\ufeffold', 'utf-8', 'é', '\xef\xbb\xbf\xc3\xa9'],
    ['\ufeffold', 'latin1', 'é', '\xe9'],
    ['old', 'utf-16be', 'é', be('é')],
    ['old', 'utf-16be', '\ufeffé', be('\ufeffé')],
  ]) {
    const { ok, disk } = kit(t, { a: before }, NO_GUARD)
    const { data } = await ok('write_file', { path: 'a', content, encoding })
    assert.equal(disk('a'), after)
    assert.match(data.diff, /^-old$.*^\+é$/ms)
  }
})

test('ISO-2022-JP is read, searched and edited between its escape sequences', async (t) => {
  const { ok, fails, disk } = kit(t, { a: 'x \x1b$BF|K\\8l\x1b(B y\n', odd: '\x1b$@F|\x1b(B y\n' }, NO_GUARD)
  const args = { path: 'a', encoding: 'iso-2022-jp' }
  assert.equal((await ok('read_file', args)).text, 'x 日本語 y\n')
  assert.equal((await ok('grep', { ...args, pattern: '日本' })).text, 'a:1:x 日本語 y')
  await ok('edit_file', { ...args, old: '本', new: '-' })
  assert.equal(disk('a'), 'x \x1b$BF|\x1b(B-\x1b$B8l\x1b(B y\n')
  await fails('edit_file', { ...args, path: 'odd', old: 'y', new: 'z' }, 'UNSUPPORTED', /other bytes/)
})

test('a Workspace names a guess, and takes the argument', async (t) => {
  const { ws, disk } = workspace(t, { a: bytes('\xb5m 1'), b: bytes(DA) })
  const guess = { path: 'a', encoding: 'windows-1252' }
  assert.deepEqual(await ws.read({ path: 'a' }), { ...guess, content: 'µm 1', lines: 1 })
  assert.deepEqual((await ws.search({ pattern: 'µm' })).matches, [{ ...guess, line: 1, text: 'µm 1' }])
  assert.deepEqual(await ws.edit({ path: 'a', old: '1', new: '2' }), { ...guess, replacements: 1 })
  assert.deepEqual(await ws.write({ path: 'a', content: 'µ' }), { ...guess, bytes: 1, created: false })

  const given = { path: 'b', encoding: 'koi8-r' }
  assert.deepEqual(await ws.read(given), { path: 'b', content: 'да', lines: 1 })
  assert.deepEqual((await ws.search({ ...given, pattern: 'да' })).matches, [{ path: 'b', line: 1, text: 'да' }])
  await ws.edit({ ...given, old: 'д', new: 'а' })
  await ws.write({ ...given, path: 'c', content: 'да' })
  assert.deepEqual([disk('b'), disk('c')], ['\xc1\xc1', DA])
  await assert.rejects(ws.read({ path: 'b', encoding: 'klingon' }), { code: 'INVALID_ARGUMENT' })
})

test('a declared charset is not a guess, and the argument outranks it', async (t) => {
  const root = tree(t, { 'a.html': bytes(`<meta charset="koi8-r"><p>${DA}`), 'b.html': bytes('<p>caf\xe9') })
  const server = createServer((request, response) => {
    response.setHeader('content-type', `text/plain; charset=${request.url.slice(1)}`)
    response.end(bytes(request.url === '/koi8-r' ? DA : le('да да')))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  atEnd(t, () => server.close().closeAllConnections())
  const site = `http://127.0.0.1:${server.address().port}`
  const documents = new Documents({ root })
  const extract = async (args) => {
    const { text, encoding, warnings } = await documents.extract(args)
    return [text, encoding, warnings?.length]
  }
  for (const source of [{ path: 'a.html' }, { url: `${site}/koi8-r` }]) {
    assert.deepEqual(await extract(source), ['да', undefined, undefined])
    assert.deepEqual(await extract({ ...source, encoding: 'latin1' }), ['ÄÁ', undefined, undefined])
  }
  assert.deepEqual(await extract({ url: `${site}/utf-16le` }), ['да да', undefined, undefined])
  assert.deepEqual(await extract({ path: 'b.html' }), ['café', 'windows-1252', 1])
})
