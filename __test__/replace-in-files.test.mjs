import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { bytes, inHost, kit, link, needsLinks, plant, random, snapshot, tree, utf16 } from './helpers.mjs'

const code = (t, files, options) => kit(t, files, { codeTools: true, ...options })
const FILES = { 'a.js': 'oldName(oldName)\n', 'src/b.py': 'x = oldName\n', 'c.txt': 'nothing\n' }
const RENAME = { pattern: 'oldName', replacement: 'newName' }
const RENAMED = { ...FILES, 'a.js': 'newName(newName)\n', 'src/b.py': 'x = newName\n' }

test('one call replaces across files that were never read, and a checkpoint undoes it', async (t) => {
  const { ok, root, toolkit } = code(t, FILES)
  const checkpoint = await toolkit.checkpoint()
  const { data, text } = await ok('replace_in_files', RENAME)
  assert.deepEqual(snapshot(root), RENAMED)
  assert.deepEqual(data.files, [
    { path: 'a.js', replacements: 2 },
    { path: 'src/b.py', replacements: 1 },
  ])
  assert.equal(text, `Made 3 replacements: a.js (2), src/b.py (1).\n${data.diff}`)
  assert.match(data.diff, /^-x = oldName\n\+x = newName$/m)
  await toolkit.restore(checkpoint)
  assert.deepEqual(snapshot(root), FILES)
})

for (const readGuard of ['strict', 'changed']) {
  test(`a replacement never counts as a read, with the ${readGuard} guard`, async (t) => {
    const { ok, fails } = code(t, FILES, { readGuard })
    await ok('read_file', { path: 'a.js' })
    await ok('replace_in_files', RENAME)
    await fails('write_file', { path: 'a.js', content: '' }, 'STALE_READ')
    await fails('write_file', { path: 'src/b.py', content: '' }, 'NOT_READ')
  })
}

test('a preview changes nothing and needs no approval; a change is approved with its files and diff', async (t) => {
  const asked = []
  const approve = (request) => asked.push(request) > 1
  const { ok, fails, root } = code(t, FILES, { approve })
  const preview = await ok('replace_in_files', { ...RENAME, preview: 'true' })
  assert.match(preview.text, /^Preview only, nothing was changed/)
  assert.deepEqual([snapshot(root), asked, preview.data.preview], [FILES, [], true])

  await fails('replace_in_files', { ...RENAME, path: '.' }, 'NOT_ALLOWED')
  const { args, paths, diff, effect } = asked[0]
  assert.deepEqual([args.path, paths, diff, effect], ['.', ['a.js', 'src/b.py'], preview.data.diff, 'write'])
  await ok('replace_in_files', RENAME)
  assert.deepEqual(snapshot(root), RENAMED)
  await code(t, FILES, { write: false }).fails('replace_in_files', RENAME, 'NOT_ALLOWED', /write: true/)
})

test('a file that changes during approval stops the whole replacement', async (t) => {
  const { toolkit, root } = code(t, FILES, { approve: () => Boolean(plant(root, { 'src/b.py': 'theirs\n' })) })
  assert.equal((await toolkit.call('replace_in_files', RENAME)).error?.code, 'STALE_READ')
  assert.deepEqual(snapshot(root), { ...FILES, 'src/b.py': 'theirs\n' })
})

test('one file that cannot be changed stops all the others', async (t) => {
  const root = tree(t, FILES)
  for (const path of ['.', 'a.js', 'src']) fs.chmodSync(join(root, path), 0o777)
  fs.chmodSync(join(root, 'src/b.py'), 0o444)
  const call = `const toolkit = new Toolkit({ root: ${JSON.stringify(root)}, write: true, codeTools: true })
    return (await toolkit.call('replace_in_files', ${JSON.stringify(RENAME)})).text`
  assert.match(await inHost(call, { unprivileged: true }), /^src\/b\.py/)
  assert.deepEqual(snapshot(root), FILES)
})

test('every byte outside a match stays, whatever the encoding and line endings', async (t) => {
  const files = (name) => ({
    'bom.txt': `\ufeff${name}\n`,
    'latin.txt': bytes(`Le caf\xe9 est pr\xeat \xe0 \xeatre servi, ${name}\n`),
    'mixed.txt': `a\r\n${name}\nb\r\n${name}`,
    'stray.txt': Buffer.concat([Buffer.from(`é è à ù ç ô ${name} `), Buffer.of(0xff)]),
    'wide.txt': utf16(`日本 ${name}\r\n`),
  })
  const { ok, root } = code(t, files('oldName'))
  await ok('replace_in_files', RENAME)
  assert.deepEqual(snapshot(root), snapshot(tree(t, files('newName'))))
})

test('a character that one file’s encoding lacks stops the whole replacement', async (t) => {
  const files = { 'a.txt': 'oldName\n', 'b.txt': bytes('Le caf\xe9 est pr\xeat \xe0 \xeatre servi, oldName\n') }
  await code(t, files).fails('replace_in_files', { ...RENAME, replacement: '日本' }, 'UNSUPPORTED', /b\.txt/)
})

test('patterns and replacements mean what they do elsewhere', async (t) => {
  for (const [before, mode, pattern, replacement, after] of [
    ['a.b a+b\n', 'literal', 'a.b', '$1 \\n $&', '$1 \\n $& a+b\n'],
    ['a\r\nb\r\nc\r\n', 'literal', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\nc\r\n'],
    ['keep drop\n', 'literal', ' drop', '', 'keep\n'],
    ['get(a, b)\n', 'regex', 'get\\((\\w), (?<last>\\w)\\)', 'at($<last>, $1_x, \\1, $$)', 'at(b, a_x, a, $)\n'],
    ['a;\r\nb;\r\n', 'regex', ';$', '', 'a\r\nb\r\n'],
    ['a\nb\n', 'regex', '^', '> ', '> a\n> b\n'],
    ['id ids\n', 'regex', '\\bid\\b', 'key', 'key ids\n'],
    ['a  \n\nb\n', 'regex', '\\s+$', '', 'a\n\nb\n'],
    ['a\nlog(1)\nb\n', 'regex', '^log.*\\n', '', 'a\nb\n'],
    ['C:\\root\\x\r\nz\r\n', 'regex', 'C:\\\\root.*', 'D:', 'D:\r\nz\r\n'],
    ['ab cb\n', 'regex', '(?<=a)b', 'X', 'aX cb\n'],
  ]) {
    const { ok, disk } = code(t, { 'a.txt': before })
    await ok('replace_in_files', { mode, pattern, replacement })
    assert.equal(disk('a.txt'), after, pattern)
  }
})

test('a regex replacement agrees with JavaScript’s, line by line', async (t) => {
  const atoms = ['a', 'b+', '(a|b)', '(é)', '[ab]{2}', '\\bc', ' ', 'a?c']
  for (let seed = 0; seed < 60; seed++) {
    const { pick, some } = random(seed)
    const pattern = `${pick(['', '', '^'])}(${some(1, 2, () => pick(atoms)).join('')})${pick(['', '', '$'])}`
    const lines = some(5, 30, () => some(0, 8, () => pick(['a', 'b', ' c', ' ', ' é '])).join(''))
    const ending = pick(['\n', '\r\n'])
    const { toolkit, root } = code(t, { 'a.txt': lines.join(ending) })
    await toolkit.call('replace_in_files', { mode: 'regex', pattern, replacement: '<$1>' })
    const expected = lines.map((line) => line.replace(new RegExp(pattern, 'g'), '<$1>')).join(ending)
    assert.equal(fs.readFileSync(join(root, 'a.txt'), 'utf8'), expected, `seed ${seed}: ${pattern}`)
  }
})

test('it searches what grep searches, and says what it skipped', needsLinks, async (t) => {
  const untouched = {
    '.git/HEAD': 'oldName',
    '.gitignore': 'made.js\n',
    'made.js': 'oldName',
    'node_modules/m.js': 'oldName',
    'secret.js': 'oldName',
    'soft.js': link('a.js'),
    'nul.txt': `${'text '.repeat(20)}oldName\0\n`,
  }
  const { ok, root } = code(t, { ...FILES, ...untouched }, { deny: ['secret.js'] })
  const { text } = await ok('replace_in_files', RENAME)
  assert.deepEqual(snapshot(root), { ...RENAMED, ...untouched })
  assert.match(text, /Skipped: node_modules\/.*NUL byte: nul\.txt/s)
})

test('path, glob and language narrow it, and a hard link is changed once', async (t) => {
  for (const narrowing of [{ path: 'src' }, { path: 'src/b.py' }, { glob: '*.py' }, { language: 'python' }]) {
    const { ok, root } = code(t, FILES)
    await ok('replace_in_files', { ...RENAME, ...narrowing })
    assert.deepEqual(snapshot(root), { ...FILES, 'src/b.py': RENAMED['src/b.py'] })
  }
  const { ok, root } = code(t, { 'a.txt': 'x\n' })
  fs.linkSync(join(root, 'a.txt'), join(root, 'b.txt'))
  await ok('replace_in_files', { pattern: 'x', replacement: 'xx' })
  assert.deepEqual(snapshot(root), { 'a.txt': 'xx\n', 'b.txt': 'xx\n' })
})

test('a call that can change nothing is an error that says why', async (t) => {
  const { fails } = code(t, FILES, { limits: { replaceFiles: 1 } })
  const refused = (args, errorCode, message) => fails('replace_in_files', { ...RENAME, ...args }, errorCode, message)
  await refused({}, 'TOO_LARGE', /More than 1 file/)
  await refused({ pattern: '\\boldName\\b' }, 'NO_MATCH', /set mode to regex/)
  await refused({ pattern: 'oldName($$$A)' }, 'NO_MATCH', /set mode to structural/)
  await refused({ glob: '*.go' }, 'NO_MATCH', /No file fits/)
  await refused({ path: 'src', replacement: 'oldName' }, 'NO_MATCH', /same as its replacement/)
  await refused({ pattern: '(', mode: 'regex' }, 'INVALID_ARGUMENT')
  await refused({ replacement: '$2', mode: 'regex' }, 'INVALID_ARGUMENT', /has 0 groups/)
  await refused({ pattern: '' }, 'INVALID_ARGUMENT', /empty/)
  await refused({ path: '../x' }, 'OUTSIDE_ROOT')
})

test('a replacement that would grow past the limit is refused before it is built', async (t) => {
  const args = { mode: 'regex', pattern: 'x+', replacement: '$&'.repeat(20_000) }
  await code(t, { 'a.txt': 'x'.repeat(2 ** 20) }).fails('replace_in_files', args, 'TOO_LARGE')
})

test('replacing a part of a longer name is done, with a warning', async (t) => {
  const { data } = await code(t, { 'a.js': 'user + userId\n' }).ok('replace_in_files', {
    pattern: 'user',
    replacement: 'owner',
  })
  assert.match(data.warnings[0], /longer names, such as userId/)
})

test('a result for many files fits the budget, and a cut preview does not claim a change', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`f${n}.js`, 'oldName\n']))
  const { ok } = code(t, files, { limits: { resultChars: 800 } })
  const preview = await ok('replace_in_files', { ...RENAME, preview: true })
  assert.doesNotMatch(preview.text, /change was made/)
  const { text, data } = await ok('replace_in_files', RENAME)
  assert.ok(text.length <= 800)
  assert.match(text, /^Made 300 replacements: .* more files\..*The diff is cut here/s)
  assert.equal(data.files.length, 300)
})
