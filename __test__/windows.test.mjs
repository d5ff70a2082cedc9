import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { handleToolCall } from '../index.js'
import { atEnd, eventually, host, isAlive, kit, plant, remove, snapshot, tree, windowsOnly } from './helpers.mjs'

const node = `"${process.execPath}"`
const cmd = (t, files, options) => kit(t, files, { exec: true, shell: 'cmd', ...options })
const family = {
  'family.js': `const child = require('node:child_process').spawn(process.execPath, ['-e', 'setInterval(() => {}, 999)'], { detached: true })
    require('node:fs').writeFileSync('pids', process.pid + ' ' + child.pid)
    console.log('up'); setInterval(() => {}, 999)`,
}
const pidsIn = (root) =>
  eventually(() =>
    snapshot(root)
      .pids?.match(/^(\d+) (\d+)$/)
      ?.slice(1),
  )

test('either separator and either case of the drive reach a file, and results have /', windowsOnly, async (t) => {
  const { ok, fails, root } = kit(t, { 'Src/Main.ts': 'x' })
  for (const path of [
    'Src\\Main.ts',
    'src/main.TS',
    join(root, 'Src/Main.ts'),
    join(root, 'Src/Main.ts').toLowerCase(),
  ])
    assert.equal((await ok('read_file', { path })).data.path, 'Src/Main.ts')
  assert.equal((await ok('grep', { pattern: 'x', path: '.\\Src' })).text, 'Src/Main.ts:1:x')
  for (const path of ['..\\a', 'Q:\\a', `${root}2\\a`]) await fails('write_file', { path, content: '' }, 'OUTSIDE_ROOT')
})

test('a name that Windows would take for something else is refused', windowsOnly, async (t) => {
  const { fails } = kit(t, { a: 'x' }, { readGuard: 'off' })
  for (const path of ['NUL', 'd/com1.txt', 'a.txt:stream', 'a.', 'a?'])
    await fails('write_file', { path, content: '' }, 'INVALID_ARGUMENT', /On Windows/)
})

test('another case gets past neither deny, the read guard nor the rule for .git', windowsOnly, async (t) => {
  const { ok, fails, root } = kit(t, { '.env': 'key', 'a.txt': 'one', '.git/config': '' }, { deny: ['.env', 'k\\*'] })
  await fails('read_file', { path: '.ENV' }, 'NOT_ALLOWED')
  for (const path of ['K/new', '.GIT/config']) await fails('write_file', { path, content: '' }, 'NOT_ALLOWED')
  await ok('read_file', { path: 'A.TXT' })
  await ok('edit_file', { path: 'a.txt', old: 'one', new: 'two' })
  await fails('edit_file', { path: 'A.txt', old: 'two', new: 'three' }, 'STALE_READ')
  assert.equal(snapshot(root)['a.txt'], 'two')
})

test('a read-only file is refused until its flag is cleared', windowsOnly, async (t) => {
  const { ok, fails, disk } = kit(t, { a: 'old' }, { readGuard: 'off' })
  await ok('set_permissions', { path: 'a', mode: '444' })
  await fails('write_file', { path: 'a', content: 'new' }, 'NOT_ALLOWED', /read-only/)
  await ok('set_permissions', { path: 'a', mode: '644' })
  await ok('write_file', { path: 'a', content: 'new' })
  assert.equal(disk('a'), 'new')
})

test('a file that another program holds open is still written', windowsOnly, async (t) => {
  const { ok, root } = kit(t, { a: 'older' }, { readGuard: 'off' })
  const descriptor = fs.openSync(join(root, 'a'))
  await ok('write_file', { path: 'a', content: 'new' }).finally(() => fs.closeSync(descriptor))
  assert.deepEqual(snapshot(root), { a: 'new' })
})

test('cmd gets a command as typed, and gives its streams and exit code', windowsOnly, async (t) => {
  const script = "console.log(process.argv.slice(2).join('|')); console.error('é'); process.exitCode = 3"
  const { ok, root } = cmd(t, { 'd/say.js': script })
  const { data } = await ok('run_command', { command: `${node} say.js "a b" "c&d"`, cwd: 'd' })
  assert.deepEqual([data.stdout, data.stderr, data.exitCode], ['a b|c&d\n', 'é\n', 3])
  assert.equal(await handleToolCall('run_command', { command: 'echo hi' }, { options: { workspace: root } }), 'hi\r\n')
})

test('an abort ends all that a command started', windowsOnly, async (t) => {
  const [{ toolkit, root }, controller] = [cmd(t, family), new AbortController()]
  const call = toolkit.call('run_command', { command: `${node} family.js` }, { signal: controller.signal })
  const pids = await pidsIn(root)
  assert.ok(pids.every(isAlive))
  controller.abort()
  assert.equal((await call).error.code, 'ABORTED')
  await eventually(() => !pids.some(isAlive))
})

test('a background process is awaited, fed and stopped', windowsOnly, async (t) => {
  const { ok, toolkit } = cmd(t, { 'echo.js': "console.log('up'); process.stdin.pipe(process.stdout)" })
  const { id } = (await ok('start_process', { command: `${node} echo.js` })).data
  assert.equal((await ok('read_process', { id, until: 'up' })).data.matched, true)
  await ok('write_process', { id, input: 'hello\n' })
  assert.match((await ok('read_process', { id, until: 'hello' })).data.output, /hello/)
  await ok('stop_process', { id })
  assert.equal(toolkit.processes()[0].running, false)
})

test('no command outlives a host that is killed', windowsOnly, async (t) => {
  const cwd = tree(t, family)
  const command = JSON.stringify(`${node} family.js`)
  const { child, ended } = host(
    `await new Toolkit({ exec: true, shell: 'cmd' }).call('run_command', { command: ${command} })`,
    { cwd },
  )
  const pids = await pidsIn(cwd)
  child.kill('SIGKILL')
  await ended
  await eventually(() => !pids.some(isAlive))
})

/** Opens a file as a virus scanner does, so that nobody can read, rename or delete it. Gives a function that lets go. */
function hold(path) {
  const UV_FS_O_EXLOCK = 0x10000000
  const descriptor = fs.openSync(path, fs.constants.O_RDONLY | UV_FS_O_EXLOCK)
  return () => fs.closeSync(descriptor)
}

const holdFor = (ms, path) => sleep(ms).then(hold(path))
const whileHeld = (path, work) => {
  const release = hold(path)
  return work().finally(release)
}

test('a write, a move and a delete wait for a program that holds the file for a moment', windowsOnly, async (t) => {
  const { ok, root } = kit(t, { a: 'old', b: 'b', c: 'c' }, { readGuard: 'off' })
  const { ino } = fs.statSync(join(root, 'a'))
  for (const [name, tool, args] of [
    ['a', 'write_file', { path: 'a', content: 'new' }],
    ['b', 'move_path', { from: 'b', to: 'moved' }],
    ['c', 'delete_path', { path: 'c' }],
  ]) {
    await Promise.all([holdFor(150, join(root, name)), ok(tool, args)])
  }
  assert.deepEqual(snapshot(root), { a: 'new', moved: 'b' })
  assert.notEqual(fs.statSync(join(root, 'a')).ino, ino, 'It was written in place')
})

test('a file that stays held is named by a search, which goes on', windowsOnly, async (t) => {
  const { ok, root } = kit(t, { a: 'hit', b: 'hit' })
  const { text } = await whileHeld(join(root, 'a'), () => ok('grep', { pattern: 'hit' }))
  assert.match(text, /^b:1:hit\n\[Not searched: a: .*another program/)
  assert.equal((await ok('grep', { pattern: 'hit' })).text, 'a:1:hit\nb:1:hit')
})

test('a change to a file that stays held fails, says why, and leaves every file as it was', windowsOnly, async (t) => {
  const files = { a: 'a\n', 'd/held': 'held\n' }
  const { toolkit, root } = kit(t, files, { readGuard: 'off', editStyle: 'patch' })
  const patch = '*** Begin Patch\n*** Update File: a\n-a\n+A\n*** Delete File: d/held\n*** End Patch'
  for (const [tool, args] of [
    ['write_file', { path: 'd/held', content: 'new' }],
    ['move_path', { from: 'd/held', to: 'moved' }],
    ['delete_path', { path: 'd/held' }],
    ['apply_patch', { patch }],
  ]) {
    const { error, text } = await whileHeld(join(root, 'd/held'), () => toolkit.call(tool, args))
    assert.equal(error?.code, 'IO', `${tool}: ${text}`)
    assert.match(text, /another program/, tool)
    assert.deepEqual(snapshot(root), files, tool)
  }
})

test('a restore that meets a held file loses nothing, and works once it is free', windowsOnly, async (t) => {
  const files = { a: 'old', b: 'old' }
  const { ok, toolkit, root } = kit(t, files, { readGuard: 'off' })
  const checkpoint = await toolkit.checkpoint()
  for (const path of ['a', 'b']) await ok('write_file', { path, content: 'new' })
  await whileHeld(join(root, 'b'), () => assert.rejects(toolkit.restore(checkpoint), { code: 'IO' }))
  assert.deepEqual(snapshot(root), { a: 'new', b: 'new' })
  await toolkit.restore(checkpoint)
  assert.deepEqual(snapshot(root), files)
})

test('a replaced file stays hidden', windowsOnly, async (t) => {
  const { ok } = cmd(t, { 'a.txt': 'old' }, { readGuard: 'off' })
  await ok('run_command', { command: 'attrib +h a.txt' })
  await ok('write_file', { path: 'a.txt', content: 'new' })
  assert.match((await ok('run_command', { command: 'attrib a.txt' })).text, /^[A-Z ]*H /)
})

test("cmd's own output and a program's UTF-8 are both read", windowsOnly, async (t) => {
  const { ok } = cmd(t, { 'say.js': "console.log('ü 語')" })
  assert.equal((await ok('run_command', { command: `echo é& ${node} say.js` })).text, 'é\nü 語\n')
})

const share = process.env.TOOLCRIB_TEST_SHARE
test('a root on a share is listed, searched and changed', {
  skip: !share && 'needs TOOLCRIB_TEST_SHARE',
}, async (t) => {
  const root = plant(fs.mkdtempSync(join(share, 'toolcrib-test-')), { 'd/a': 'one' })
  atEnd(t, () => remove(root))
  const { ok, fails, toolkit } = cmd(t, {}, { root })
  const checkpoint = await toolkit.checkpoint()
  assert.equal((await ok('grep', { pattern: 'one' })).text, 'd/a:1:one')
  await ok('read_file', { path: join(root, 'd/a') })
  await ok('edit_file', { path: 'd/a', old: 'one', new: 'two' })
  await ok('move_path', { from: 'd/a', to: 'e/b' })
  await ok('delete_path', { path: 'd' })
  assert.deepEqual(snapshot(root), { 'e/b': 'two' })
  await fails('run_command', { command: 'del /q *' }, 'IO', /cannot work in a folder on a network share/)
  await toolkit.restore(checkpoint)
  assert.deepEqual(snapshot(root), { 'd/a': 'one' })
})

test('what a program on a terminal writes to its console arrives', windowsOnly, async (t) => {
  const script = String.raw`fs.writeSync(fs.openSync('\\\\.\\CONOUT$', 'r+'), 'hello\r\n')`
  const { ok } = cmd(t, { 'say.js': `const fs = require('node:fs'); ${script}` })
  const { id } = (await ok('start_process', { command: `${node} say.js`, terminal: true })).data
  assert.match((await ok('read_process', { id, until_exit: true })).data.output, /hello/)
})
