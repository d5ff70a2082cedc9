// What git tracks is always searched, whatever form its index has.

import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { safeCommand } from '../index.js'
import { inHost, linuxOnly, needs, plant, random, unixOnly } from './helpers.mjs'
import { gitIn, repository } from './repositories.mjs'

const withGit = needs('git')
const withGitOnUnix = { skip: withGit.skip || unixOnly.skip }

const SOURCE = { '.gitignore': '*.log\n', 'kept.log': 'needle', 'src/build/plan.ts': 'needle', 'src/main.ts': 'needle' }
const CLUTTER = { 'dist/main.js': 'needle', 'other.log': 'needle' }
const TRACKED = ['kept.log', 'src/build/plan.ts', 'src/main.ts']

test('a tracked file in a heavy folder is searched, globbed, listed and suggested', withGit, async (t) => {
  const { ok, found, files, fails, toolkit } = repository(t, SOURCE, CLUTTER).open()
  for (const _ of ['without the index', 'with it']) {
    assert.deepEqual(await found(), TRACKED)
    assert.deepEqual(await files({ pattern: '**/*.ts' }), ['src/build/plan.ts', 'src/main.ts'])
    const { data } = await ok('list_directory', { depth: 3 })
    assert.deepEqual(
      data.entries.map((entry) => entry.path),
      ['.gitignore', 'dist', 'kept.log', 'src', 'src/build', 'src/build/plan.ts', 'src/main.ts'],
    )
    assert.deepEqual(data.skipped, [{ path: 'dist', reason: 'heavy' }])
    await toolkit.warm()
  }
  await fails('read_file', { path: 'plan.ts' }, 'NOT_FOUND', /Did you mean src\/build\/plan.ts/)
})

test('fixdep is found in tools/build', withGit, async (t) => {
  const { found } = repository(t, { Makefile: 'fixdep', 'tools/build/fixdep.c': ' * "fixdep" is' }).open()
  assert.deepEqual(await found({ pattern: '\\bfixdep\\b' }), ['Makefile', 'tools/build/fixdep.c'])
})

test('a heavy folder with tracked files is source, and an ignored one shows only those', withGit, async (t) => {
  const tracked = { '.gitignore': 'out/\n*.o\n', 'build/a.c': 'needle', 'out/deep/kept': 'needle' }
  const untracked = ['build/new.c', 'build/a.o', 'build/dist/b', 'out/deep/made', 'out/other/made']
  const more = { ...Object.fromEntries(untracked.map((name) => [name, 'needle'])), 'out/.gitignore': '!made' }
  const { found } = repository(t, tracked, more).open()
  assert.deepEqual(await found(), ['build/a.c', 'build/new.c', 'out/deep/kept'])
})

test('node_modules stays shut though it is tracked, and the result says so', withGit, async (t) => {
  const files = { '.gitignore': 'node_modules', a: 'needle', 'node_modules/p/i.js': 'needle' }
  const { text } = await repository(t, files).open().ok('grep', { pattern: 'needle' })
  assert.equal(text, 'a:1:needle\n[Skipped: node_modules/. Set include_ignored to include them.]')
})

test('deny wins over a tracked file', withGit, async (t) => {
  const { open } = repository(t, { ...SOURCE, 'vendor/key': 'needle' })
  const { ok, found, toolkit } = open('.', { deny: ['plan.ts', '*.log', 'vendor'] })
  for (const _ of ['without the index', 'with it']) {
    assert.deepEqual(await found(), ['src/main.ts'])
    for (const [name, args] of [
      ['list_directory', { depth: 9 }],
      ['glob', { pattern: '**' }],
      ['glob', { pattern: 'vend*' }],
    ]) {
      assert.doesNotMatch(JSON.stringify(await ok(name, args)), /plan|kept|vendor/)
    }
    await toolkit.warm()
  }
})

for (const index of [true, { watch: false }, false]) {
  test(`a change to git's index shows at once, with index: ${JSON.stringify(index)}`, withGit, async (t) => {
    const { git, open } = repository(t, SOURCE, CLUTTER)
    const { found, toolkit } = open('.', { index })
    // What is older than the clock's tick is remembered.
    const settle = () => sleep(70).then(() => toolkit.warm().then(found))
    await settle()
    git('add', '--force', 'dist', 'other.log')
    assert.deepEqual(await found(), ['dist/main.js', 'kept.log', 'other.log', ...TRACKED.slice(1)])
    await settle()
    git('rm', '--cached', '--quiet', '--force', '-r', 'dist', 'src/build', 'kept.log')
    assert.deepEqual(await found(), ['other.log', 'src/main.ts'])
  })
}

test('a warm search reads neither git’s index nor the tracked files that cannot match', {
  skip: withGit.skip || linuxOnly.skip,
}, async (t) => {
  const names = Array.from({ length: 300 }, (_, index) => `${index % 2 ? 'vendor' : 'out'}/${'n'.repeat(100)}${index}`)
  const files = Object.fromEntries(names.map((name) => [name, 'hay '.repeat(500)]))
  const { top } = repository(t, { ...files, '.gitignore': 'out' })
  await sleep(70)
  const code = `const toolkit = new Toolkit(), read = () => Number(/rchar: (\\d+)/.exec(fs.readFileSync('/proc/self/io', 'utf8'))[1])
    const search = async () => { const before = read(); await toolkit.call('grep', { pattern: 'needle_of_ours' }); return read() - before }
    const cold = await search()
    await toolkit.warm()
    return [cold, await search()]`
  const [cold, warm] = await inHost(code, { cwd: top })
  assert.ok(cold > 600_000 && warm < 10_000, `${cold} bytes, then ${warm}`)
})

const FORMS = {
  'version 3': { prepare: (git) => git('update-index', '--skip-worktree', 'kept.log') },
  'version 4': { prepare: (git) => git('update-index', '--index-version', '4') },
  'SHA-256': { init: ['--object-format=sha256'] },
  'SHA-256 and split': { init: ['--object-format=sha256'], prepare: (git) => git('update-index', '--split-index') },
  'no checksum': { prepare: (git) => git('-c', 'index.skipHash=true', 'update-index', '--force-write-index') },
  'every cache': {
    prepare(git) {
      git('commit', '--quiet', '--message', 'First')
      git('-c', 'core.untrackedCache=true', 'status')
      git('-c', 'index.threads=2', 'update-index', '--index-version', '4', '--force-write-index')
    },
  },
}
for (const [form, { init, prepare }] of Object.entries(FORMS)) {
  test(`git's index is read in the form: ${form}`, withGit, async (t) => {
    const { git, open } = repository(t, SOURCE, CLUTTER, { init })
    prepare?.(git)
    const { ok, found } = open()
    assert.deepEqual(await found(), TRACKED)
    assert.equal((await ok('glob', { pattern: '**' })).data.problems, undefined)
  })
}

test('a split index gives what is added, replaced and deleted since its shared half', withGit, async (t) => {
  const { git, top, open } = repository(t, { ...SOURCE, 'gone.log': 'needle' }, CLUTTER)
  git('config', 'splitIndex.maxPercentChange', '100')
  git('update-index', '--split-index')
  plant(top, { 'kept.log': 'another needle' })
  git('add', '--force', 'kept.log', 'other.log')
  git('rm', '--cached', '--quiet', 'gone.log')
  const { found, ok } = open()
  assert.deepEqual(await found(), ['kept.log', 'other.log', ...TRACKED.slice(1)])

  for (const name of fs.readdirSync(join(top, '.git')))
    if (/^sharedindex/.test(name)) fs.rmSync(join(top, '.git', name))
  assert.match((await ok('grep', { pattern: 'needle' })).text, /Not searched: .*sharedindex\.\w+ does not exist/)
})

test('a sparse index gives the files that are checked out', withGit, async (t) => {
  const { git, open } = repository(t, { ...SOURCE, 'docs/build/page': 'needle' })
  git('commit', '--quiet', '--message', 'First')
  git('sparse-checkout', 'set', '--cone', '--sparse-index', 'src')
  assert.match(git('ls-files', '--sparse'), /^docs\/$/m)
  assert.deepEqual(await open().found(), TRACKED)
})

test('a file that is in conflict, or only announced, is tracked', withGit, async (t) => {
  const { git, top, open } = repository(t, SOURCE, CLUTTER)
  const commit = (text) => {
    plant(top, { 'kept.log': text })
    git('commit', '--quiet', '--all', '--message', text)
  }
  commit('needle 1')
  git('checkout', '--quiet', '-b', 'side')
  commit('needle 2')
  git('checkout', '--quiet', 'main')
  commit('needle 3')
  assert.throws(() => git('merge', 'side'))
  git('add', '--force', '--intent-to-add', 'other.log')
  assert.deepEqual(await open().found(), ['kept.log', 'other.log', ...TRACKED.slice(1)])
})

test('a submodule is searched by its own index and rules, even in a heavy or ignored folder', withGit, async (t) => {
  const library = repository(t, { '.gitignore': '*.tmp', 'build/make.sh': 'needle' })
  library.git('commit', '--quiet', '--message', 'First')
  const { git, top, open } = repository(t, { '.gitignore': 'third/\n*.log' })
  for (const path of ['vendor/lib', 'third/lib']) {
    git('submodule', 'add', '--force', library.top, path)
    plant(join(top, path), { 'new.log': 'needle', 'new.tmp': 'needle' })
  }
  const expected = ['third', 'vendor'].flatMap((folder) => [`${folder}/lib/build/make.sh`, `${folder}/lib/new.log`])
  assert.deepEqual(await open().found(), expected)
  assert.deepEqual(await open('vendor/lib').found(), ['build/make.sh', 'new.log'])
})

const NOT_READ = /Not searched: Any tracked files .* git's index cannot be read: \.git\/index/

test('an index that is damaged in any way is reported, and the rest is searched', withGit, async (t) => {
  const { top, open } = repository(t, SOURCE, CLUTTER)
  const path = join(top, '.git/index')
  const whole = fs.readFileSync(path)
  const { ok, found, toolkit } = open()
  await toolkit.warm()
  const { int } = random(3)
  const flipped = () => {
    const copy = Buffer.from(whole)
    copy[int(copy.length)] ^= 1 << int(8)
    return copy
  }
  const cut = () => whole.subarray(0, int(whole.length))
  for (const damaged of ['', 'not an index', ...Array.from({ length: 40 }, (_, at) => (at % 2 ? flipped() : cut()))]) {
    fs.writeFileSync(path, damaged)
    const { text, data } = await ok('grep', { pattern: 'needle' })
    assert.match(text, /^src\/main.ts:1:needle\n\[Skipped: dist\/, src\/build\//)
    assert.match(text, NOT_READ)
    assert.equal(data.problems.length, 1)
  }
  assert.match((await ok('glob', { pattern: '**' })).text, NOT_READ)
  assert.match((await ok('list_directory')).text, NOT_READ)
  fs.rmSync(path)
  fs.mkdirSync(path)
  assert.match((await ok('list_directory')).text, NOT_READ)
  fs.rmdirSync(path)
  fs.writeFileSync(path, whole)
  assert.deepEqual(await found(), TRACKED)
})

test('an index that is closed to this user, or whose folder has gone, is reported', withGitOnUnix, async (t) => {
  const { outer, top } = repository(t, SOURCE, CLUTTER)
  const search = (options) =>
    inHost(`return (await new Toolkit().call('grep', { pattern: 'needle' })).text`, { cwd: top, ...options })
  fs.chmodSync(outer, 0o755)
  fs.chmodSync(join(top, '.git/index'), 0)
  assert.match(await search({ unprivileged: true }), /\.git\/index: permission denied/)
  fs.renameSync(join(top, '.git'), join(outer, 'moved'))
  plant(top, { '.git': 'gitdir: ../elsewhere\n' })
  assert.match(await search(), /index cannot be read: .*elsewhere does not exist/)
})

test('an index that is made to exhaust the stack or the memory does not end the host', withGit, async (t) => {
  const { git, top } = repository(t, SOURCE)
  const path = join(top, '.git/index')
  const number = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
  const search = (...parts) => {
    const body = Buffer.concat(parts)
    fs.writeFileSync(path, Buffer.concat([body, createHash('sha1').update(body).digest()]))
    return inHost(`return (await new Toolkit().call('grep', { pattern: 'needle' })).text`, { cwd: top })
  }
  git('update-index', '--index-version', '2')
  const nested = Buffer.from('a\0-1 1\n'.repeat(500_000))
  const entries = fs.readFileSync(path).subarray(0, -20)
  assert.match(await search(entries, Buffer.from('TREE'), number(nested.length), nested), /plan.ts:1/)

  // In version 4, each of these entries repeats the megabyte of the first one's path.
  const entry = (name) => Buffer.concat([Buffer.alloc(63), Buffer.from(`${name}\0`)])
  const repeats = Array(50_000).fill(entry('b'))
  const header = [Buffer.from('DIRC'), number(4), number(repeats.length + 1)]
  assert.match(await search(...header, entry('a'.repeat(1e6)), Buffer.concat(repeats)), NOT_READ)
})

test('while the index is rewritten in place, each answer is whole or says that it is not', withGit, async (t) => {
  const { top, open } = repository(t, SOURCE, CLUTTER)
  const path = join(top, '.git/index')
  const whole = fs.readFileSync(path)
  plant(top, { '.git/index.lock': 'half of the next one' })
  const { ok, found } = open()
  let isSearching = true
  const rewriting = (async () => {
    while (isSearching) await fs.promises.writeFile(path, whole)
  })()
  try {
    for (let round = 0; round < 200; round++) {
      const { text, data } = await ok('grep', { pattern: 'needle', output: 'files' })
      if (data.problems) assert.match(text, NOT_READ)
      else assert.equal(data.files.length, TRACKED.length)
    }
  } finally {
    isSearching = false
    await rewriting
  }
  assert.deepEqual(await found(), TRACKED)
})

test("a toolkit's commands exclude only the heavy names that hold no tracked file", withGitOnUnix, async (t) => {
  const { git, top, open, environment } = repository(t, { ...SOURCE, 'node_modules/p/dist/i.js': 'needle' }, CLUTTER)
  const command = 'grep -rl needle . | sort'
  const run = async (folder, cwd) => {
    const { data } = await open(folder, { exec: true, shell: 'sh' }).ok('run_command', { command, cwd })
    return data.stdout.trim().split('\n')
  }
  assert.deepEqual(await run('.'), ['./kept.log', './other.log', './src/build/plan.ts', './src/main.ts'])
  assert.deepEqual(await run('src'), ['./build/plan.ts', './main.ts'])
  assert.match(safeCommand(command), /--exclude-dir=build/)

  plant(top, { 'inner/vendor/a': 'needle' })
  const inner = gitIn(join(top, 'inner'), environment)
  inner('init', '--quiet')
  inner('add', '.')
  assert.deepEqual(await run('.', 'inner'), ['./vendor/a'])
  inner('commit', '--quiet', '--message', 'First')
  git('add', 'inner')
  assert.ok((await run('.')).includes('./inner/vendor/a'))

  fs.writeFileSync(join(top, '.git/index'), 'damaged')
  assert.ok((await run('.')).includes('./dist/main.js'))
})

test('a hard link to a denied file in a tracked heavy folder is denied', withGit, async (t) => {
  const { top, open } = repository(t, { 'build/plan.ts': 'needle', 'build/key.pem': 'needle' })
  fs.linkSync(join(top, 'build/key.pem'), join(top, 'copy'))
  const { fails, found } = open('.', { deny: ['*.pem'] })
  await fails('read_file', { path: 'copy' }, 'NOT_ALLOWED')
  assert.deepEqual(await found(), ['build/plan.ts'])
})

test('the note on a rewritten search names no folder that was searched', withGit, async (t) => {
  if (process.platform === 'win32') return t.skip('needs sh')
  const { ok } = repository(t, { 'dist/a': 'needle' }).open('.', { exec: true, shell: 'sh' })
  const [hit, note] = (await ok('run_command', { command: 'grep -rl needle .' })).text.split('\n')
  assert.equal(hit, './dist/a')
  assert.match(note, /rewritten/)
  assert.doesNotMatch(note, /dist/)
})
