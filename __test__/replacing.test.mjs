import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { handleToolCall, Workspace } from '../index.js'
import {
  eventually,
  host,
  inHost,
  inOwnMounts,
  kit,
  link,
  mounting,
  needsLinks,
  random,
  rootOnly,
  snapshot,
  tree,
  unixOnly,
  workspace,
} from './helpers.mjs'

const WRITERS = {
  'Workspace.write': (root, path) => new Workspace(root, { write: true }).write({ path, content: 'new' }),
  'Workspace.edit': (root, path) => new Workspace(root, { write: true }).edit({ path, old: 'older', new: 'new' }),
  'the drop-in': (workspace, path) =>
    handleToolCall('write_file', { path, content: 'new' }, { options: { workspace } }),
}

for (const [name, write] of Object.entries(WRITERS)) {
  test(`${name} keeps the mode, links and hard links, and leaves nothing behind`, unixOnly, async (t) => {
    const root = tree(t, { script: 'older', target: 'older', soft: link('target'), one: 'older' })
    fs.chmodSync(join(root, 'script'), 0o751)
    fs.linkSync(join(root, 'one'), join(root, 'two'))
    const reader = fs.openSync(join(root, 'script'))
    for (const path of ['script', 'soft', 'one']) await write(root, path)
    assert.deepEqual(snapshot(root), { one: 'new', script: 'new', soft: link('target'), target: 'new', two: 'new' })
    assert.equal(fs.statSync(join(root, 'script')).mode & 0o7777, 0o751)
    assert.equal(fs.readFileSync(reader, 'utf8'), 'older', 'an open file is replaced, not rewritten')
    fs.closeSync(reader)
  })

  test(`${name} writes through a hard link, and leaves nothing behind`, async (t) => {
    const root = tree(t, { one: 'older', plain: 'older' })
    fs.linkSync(join(root, 'one'), join(root, 'two'))
    for (const path of ['one', 'plain']) await write(root, path)
    assert.deepEqual(snapshot(root), { one: 'new', plain: 'new', two: 'new' })
  })

  test(`${name} keeps the owner`, rootOnly, async (t) => {
    const root = tree(t, { a: 'older' })
    fs.chownSync(join(root, 'a'), 1234, 5678)
    await write(root, 'a')
    const { uid, gid } = fs.statSync(join(root, 'a'))
    assert.deepEqual([uid, gid, snapshot(root).a], [1234, 5678, 'new'])
  })
}

test('a new file gets the mode that the umask gives', unixOnly, async (t) => {
  const cwd = tree(t)
  await inHost(`await new Workspace('.', { write: true }).write({ path: 'd/a', content: '' })`, {
    cwd,
    before: 'umask 027',
  })
  assert.deepEqual(snapshot(cwd, { modes: true }), { 'd/': '750:', 'd/a': '640:' })
})

test('a read-only file is refused, even to root', async (t) => {
  const { fails, root } = kit(t, { a: 'old' }, { readGuard: 'off' })
  fs.chmodSync(join(root, 'a'), 0o444)
  await fails('write_file', { path: 'a', content: '' }, 'NOT_ALLOWED', /read-only/)
  await fails('edit_file', { path: 'a', old: 'old', new: '' }, 'NOT_ALLOWED', /read-only/)
  assert.match(await WRITERS['the drop-in'](root, 'a'), /^\{"error":"EACCES/)
})

test("a user writes in place in a closed folder or to another's file, and only where allowed", rootOnly, async (t) => {
  const cwd = tree(t, { 'closed/a': 'old', shared: 'old', private: 'old', 'tree/a': '', 'tree/closed/b': '' })
  const modes = { '.': 0o777, 'closed/a': 0o666, shared: 0o666, tree: 0o777 }
  for (const [name, mode] of Object.entries(modes)) fs.chmodSync(join(cwd, name), mode)
  const code = `const ws = new Workspace('.', { write: true })
    const calls = [...['closed/a', 'shared', 'private'].map((path) => ws.write({ path, content: 'n' })), ws.delete({ path: 'tree', recursive: true })]
    return (await Promise.allSettled(calls)).map((result) => result.reason?.code ?? 'ok')`
  assert.deepEqual(await inHost(code, { cwd, unprivileged: true }), ['ok', 'ok', 'NOT_ALLOWED', 'NOT_ALLOWED'])
  assert.deepEqual(snapshot(cwd), { 'closed/a': 'n', private: 'old', shared: 'n', 'tree/a': '', 'tree/closed/b': '' })
  assert.equal(fs.statSync(join(cwd, 'shared')).uid, 0)
})

test('a file that is a bind mount is written in place', mounting, async (t) => {
  const cwd = tree(t, { source: 'old', 'ws/a': '' })
  const code = `await new Workspace('ws', { write: true }).edit({ path: 'a', old: 'old', new: 'newer' })`
  await inHost(code, { cwd, before: inOwnMounts('mount --bind source ws/a') })
  assert.deepEqual(snapshot(cwd), { source: 'newer', 'ws/a': '' })
})

const OVERFLOW = `fs.writeFileSync('plain', 'old'); fs.writeFileSync('one', 'old'); fs.linkSync('one', 'two')
  const ws = new Workspace('.', { write: true }), errors = []
  for (const path of ['plain', 'one', 'new/file']) await ws.write({ path, content: 'x'.repeat(2e6) }).catch((error) => errors.push(error.code))
  return [errors, fs.readdirSync('.').map((name) => name + ':' + fs.readFileSync(name))]`
const UNHARMED = [
  ['IO', 'IO', 'IO'],
  ['one:old', 'plain:old', 'two:old'],
]

test('a file-size limit leaves the old file whole', unixOnly, async (t) => {
  assert.deepEqual(await inHost(OVERFLOW, { cwd: tree(t), before: 'ulimit -f 100' }), UNHARMED)
})

test('a full disk leaves the old file whole', mounting, async (t) => {
  const before = inOwnMounts('mount -t tmpfs -o size=256k none disk && cd disk')
  assert.deepEqual(await inHost(OVERFLOW, { cwd: tree(t, { 'disk/': '' }), before }), UNHARMED)
})

test('a writer killed at any moment leaves the old content or the new', async (t) => {
  const versions = ['a'.repeat(3e6), 'b'.repeat(2e6)]
  const cwd = tree(t, { f: versions[0] })
  const code = `const ws = new Workspace('.', { write: true }), versions = ['a'.repeat(3e6), 'b'.repeat(2e6)]
    for (let round = 1; ; round++) { await ws.write({ path: 'f', content: versions[round % 2] }); console.log(round) }`
  const { int } = random(1)
  for (let round = 0; round < 25; round++) {
    const writer = host(code, { cwd })
    await eventually(() => writer.output.stdout)
    await sleep(int(40))
    writer.child.kill('SIGKILL')
    await writer.ended
    const files = snapshot(cwd)
    assert.ok(versions.includes(files.f), `round ${round}`)
    // On Linux, the temporary file has a name only between two system calls, and is whole by then.
    if (process.platform !== 'linux') continue
    for (const content of Object.values(files)) assert.ok(versions.includes(content), `round ${round}`)
  }
})

for (const [kind, options] of Object.entries({ soft: needsLinks, hard: {} })) {
  test(`parallel edits of one file all land, from any instance and through a ${kind} link`, options, async (t) => {
    const lines = Array.from({ length: 20 }, (_, index) => `<${index}>`)
    const names = ['a', kind]
    const { root, disk } = workspace(t, { a: lines.join('\n') })
    if (kind === 'hard') fs.linkSync(join(root, 'a'), join(root, kind))
    else fs.symlinkSync('a', join(root, kind))
    const edit = (line, index) =>
      new Workspace(root, { write: true }).edit({ path: names[index % 2], old: line, new: `${line}!` })
    await Promise.all(lines.map(edit))
    assert.equal(disk('a'), lines.map((line) => `${line}!`).join('\n'))
  })
}
