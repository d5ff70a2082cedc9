// What a kill, a failed system call or another process can do to the user's files. `soak/faults.mjs` tries every system
// call on small trees; these are the cases that need size, two processes or a real full disk.

import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { injector } from './faults/injector.mjs'
import {
  host,
  inHost,
  inOwnMounts,
  isWindows,
  kit,
  linuxOnly,
  mounting,
  needs,
  needsSeccomp,
  snapshot,
  top,
  tree,
  unixOnly,
} from './helpers.mjs'

const numbered = (folder, count) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${folder}/${index}.txt`, `file ${index}\n`]))

const CONTROL = JSON.stringify(join(top, '__test__/faults/control.cjs'))

/** Like `inHost`, with `withFault` in scope. */
async function withFaults(t, code, cwd) {
  const { options, close } = injector(t)()
  return inHost(`const { withFault } = require(${CONTROL}); ${code}`, { ...options, cwd }).finally(close)
}

for (const [how, ending] of [
  ['is killed', "process.kill(process.pid, 'SIGKILL')"],
  ['exits', 'process.exit()'],
]) {
  test(`a host that ${how} while a move is being undone keeps every file`, async (t) => {
    const files = numbered('src', 500)
    const cwd = tree(t, files)
    const code = `const toolkit = new Toolkit({ write: true })
      const checkpoint = await toolkit.checkpoint()
      await toolkit.call('move_path', { from: 'src', to: 'lib' })
      toolkit.restore(checkpoint)
      while (!fs.existsSync('src'));
      ${ending}`
    await host(code, { cwd }).ended
    assert.deepEqual(snapshot(cwd), files)
  })
}

test('a move is undone by moving, so the files keep their identity and times', async (t) => {
  const { ok, toolkit, root } = kit(t, { 'src/a': 'a', b: 'b' })
  const identities = () => ['src', 'src/a', 'b'].map((path) => fs.statSync(join(root, path), { bigint: true }).ino)
  const before = identities()
  const modified = fs.statSync(join(root, 'b')).mtimeMs
  const checkpoint = await toolkit.checkpoint()
  await ok('move_path', { from: 'src', to: 'lib/src' })
  await ok('move_path', { from: 'b', to: 'c' })
  await toolkit.restore(checkpoint)
  assert.deepEqual(snapshot(root), { b: 'b', 'src/a': 'a' })
  assert.deepEqual(identities(), before)
  assert.equal(fs.statSync(join(root, 'b')).mtimeMs, modified)
})

test('restoring only the new name of a moved file moves it back', async (t) => {
  const { ok, toolkit, root } = kit(t, { a: 'the only copy' })
  const checkpoint = await toolkit.checkpoint()
  await ok('move_path', { from: 'a', to: 'b' })
  assert.deepEqual(await toolkit.restore(checkpoint, { paths: ['b'] }), ['a', 'b'])
  assert.deepEqual(snapshot(root), { a: 'the only copy' })
})

test('a restore on a full disk loses nothing, and finishes once there is room', mounting, async (t) => {
  const code = `const old = 'old\\n'.repeat(20_000)
    fs.mkdirSync('src')
    fs.writeFileSync('src/a', old)
    const toolkit = new Toolkit({ write: true, readGuard: 'off' })
    const checkpoint = await toolkit.checkpoint()
    await toolkit.call('move_path', { from: 'src', to: 'lib' })
    await toolkit.call('write_file', { path: 'lib/a', content: 'new' })
    try { fs.writeFileSync('filler', Buffer.alloc(1e6)) } catch {}
    const failure = await toolkit.restore(checkpoint).catch((error) => error.code)
    const meanwhile = fs.readFileSync('lib/a', 'utf8')
    fs.rmSync('filler')
    await toolkit.restore(checkpoint)
    return [failure, meanwhile, fs.readdirSync('.'), fs.readFileSync('src/a', 'utf8') === old]`
  const before = inOwnMounts('mount -t tmpfs -o size=256k none disk && cd disk')
  assert.deepEqual(await inHost(code, { cwd: tree(t, { 'disk/': '' }), before }), ['IO', 'new', ['src'], true])
})

test("no failed call makes the restore of a folder's mode delete its files", needsSeccomp, async (t) => {
  const files = numbered('d', 50)
  const cwd = tree(t, files)
  const code = `const toolkit = new Toolkit({ write: true }), codes = new Set()
    const checkpoint = await toolkit.checkpoint()
    for (let first = 1, count = 1; first <= count + 1; first++) {
      await toolkit.call('set_permissions', { path: 'd', mode: '700' })
      const outcome = await withFault({ error: 'EMFILE', first, last: first }, () => toolkit.restore(checkpoint))
      count = Math.max(count, outcome.count)
      codes.add(outcome.failure?.code ?? 'ok')
    }
    return [...codes].sort()`
  const mode = fs.statSync(join(cwd, 'd')).mode
  assert.deepEqual(await withFaults(t, code, cwd), ['IO', 'ok'])
  assert.deepEqual(snapshot(cwd), files)
  assert.equal(fs.statSync(join(cwd, 'd')).mode, mode)
})

for (const [what, prepare] of [
  ['a file', ''],
  ['a hard-linked file', "fs.linkSync(root + '/z', root + '/twin')"],
]) {
  test(`an edit to ${what} during a restore is kept until a restore is forced`, needsSeccomp, async (t) => {
    const code = `const runs = []
      for (let first = 1; ; first++) {
        const root = fs.mkdtempSync('run')
        for (const name of ['early', 'z']) fs.writeFileSync(root + '/' + name, 'old\\n')
        ${prepare}
        const read = () => fs.readFileSync(root + '/z', 'utf8')
        const toolkit = new Toolkit({ root, write: true, readGuard: 'off' })
        const checkpoint = await toolkit.checkpoint()
        for (const path of ['early', 'z']) await toolkit.call('write_file', { path, content: 'new\\n' })
        const fault = { only: 'early', first, last: first, appendTo: root + '/z' }
        const outcome = await withFault(fault, () => toolkit.restore(checkpoint))
        if (outcome.count < first) break
        const retry = await toolkit.restore(checkpoint).catch((error) => error.code)
        const afterRetry = read()
        await toolkit.restore(checkpoint, { force: true })
        runs.push({ message: outcome.failure?.message, retry, afterRetry, afterForce: read() })
      }
      return runs`
    const runs = await withFaults(t, code, tree(t))
    assert.ok(runs.some(({ message }) => /stopped partway/.test(message)))
    for (const { message, retry, afterRetry, afterForce } of runs) {
      assert.match(afterRetry, /by the user/)
      assert.deepEqual([retry, afterForce], ['STALE_READ', 'old\n'])
      if (message) assert.match(message, /force/)
    }
  })
}

test('an edit that makes a write fail is not undone by a restore', needsSeccomp, async (t) => {
  const code = `const contents = []
    for (let first = 1, count = 1; first <= count; first++) {
      const root = fs.mkdtempSync('run')
      fs.writeFileSync(root + '/file', 'old\\n')
      const toolkit = new Toolkit({ root, write: true, readGuard: 'off' })
      const checkpoint = await toolkit.checkpoint()
      const fault = { first, last: first, appendTo: root + '/file' }
      const outcome = await withFault(fault, () => toolkit.call('write_file', { path: 'file', content: 'new\\n' }))
      count = Math.max(count, outcome.count)
      if (outcome.value.error?.code !== 'STALE_READ') continue
      await toolkit.restore(checkpoint)
      contents.push(fs.readFileSync(root + '/file', 'utf8'))
    }
    return [...new Set(contents)]`
  assert.deepEqual(await withFaults(t, code, tree(t)), ['old\nby the user\n'])
})

const moving = (from, to) => `*** Update File: ${from}\n*** Move to: ${to}\n@@\n+more\n*** End of File\n`
const SWAP_AND_DELETE = `${moving('a', 't')}${moving('b', 'a')}${moving('t', 'b')}*** Delete File: z\n`

/** Code that defines `attempt(fault)`, which patches the files a, b and z in a new folder. */
const patchAttempt = (sections, prepare = '') => `async function attempt(fault) {
    const root = fs.mkdtempSync('run')
    for (const name of ['a', 'b', 'z']) fs.writeFileSync(root + '/' + name, '<' + name + '>\\n')
    ${prepare}
    const toolkit = new Toolkit({ root, write: true, readGuard: 'off', editStyle: 'patch' })
    const patch = ${JSON.stringify(`*** Begin Patch\n${sections}*** End Patch`)}
    const outcome = await withFault(fault, () => toolkit.call('apply_patch', { patch }))
    await toolkit.close()
    return outcome
  }`

function assertEveryRunKeeps(cwd, tags) {
  for (const run of fs.readdirSync(cwd)) {
    const files = snapshot(join(cwd, run))
    for (const tag of tags) assert.ok(Object.values(files).join().includes(tag), `${tag}: ${JSON.stringify(files)}`)
  }
}

test('a swap loses no file to a second fault or a kill while it is taken back', needsSeccomp, async (t) => {
  const cwd = tree(t)
  // The delete comes after the swap, and is the only call of renameat2.
  const findDelete = `${patchAttempt(SWAP_AND_DELETE)}
    await attempt({ first: Number.MAX_SAFE_INTEGER })
    let fault, outcome
    for (let first = 1; outcome?.failedCall !== 'renameat2'; first++) {
      fault = { error: 'ENOSPC', first, last: first }
      outcome = await attempt(fault)
      if (outcome.failedCall === '-') throw new Error('Nothing was set aside')
    }`
  const failing = `${findDelete}
    for (let first = fault.first + 1; first <= outcome.count; first++) {
      await attempt({ ...fault, second: { error: 'EIO', first } })
      await attempt({ ...fault, second: { error: 'EIO', first, last: first } })
    }
    return [fault, outcome.count]`
  const [fault, count] = await withFaults(t, failing, cwd)
  assertEveryRunKeeps(cwd, ['<a>', '<b>'])

  const prepareSpawn = injector(t)
  let kills = 0
  for (let first = fault.first + 1; first <= count; first += 3) {
    const killing = `const { withFault } = require(${CONTROL}); ${patchAttempt(SWAP_AND_DELETE)}
      await attempt({ first: Number.MAX_SAFE_INTEGER })
      await attempt(${JSON.stringify({ ...fault, second: { error: 'KILL', first } })})`
    const { options, close } = prepareSpawn()
    const { signal } = await host(killing, { ...options, cwd }).ended.finally(close)
    if (signal === 'SIGKILL') kills++
  }
  assert.ok(kills > 0)
  assertEveryRunKeeps(cwd, ['<a>', '<b>'])
})

test('a failed write in place does not take back the move that saved its old content', needsSeccomp, async (t) => {
  const cwd = tree(t)
  const code = `${patchAttempt(moving('b', 'c') + moving('a', 'b'), "fs.linkSync(root + '/b', root + '/twin')")}
    const { count } = await attempt({ first: Number.MAX_SAFE_INTEGER })
    for (let first = 1; first <= count; first++) await attempt({ error: 'EIO', first, last: first })`
  await withFaults(t, code, cwd)
  assertEveryRunKeeps(cwd, ['<a>', '<b>'])
})

test('a restore undoes a mode that shuts the owner out of a hard-linked file', unixOnly, async (t) => {
  const cwd = tree(t)
  fs.chmodSync(cwd, 0o777)
  const code = `fs.writeFileSync('a', 'old', { mode: 0o600 })
    fs.linkSync('a', 'b')
    const toolkit = new Toolkit({ write: true, readGuard: 'off' })
    const checkpoint = await toolkit.checkpoint()
    await toolkit.call('write_file', { path: 'b', content: 'new' })
    await toolkit.call('set_permissions', { path: 'a', mode: '200' })
    await toolkit.restore(checkpoint)`
  await inHost(code, { cwd, unprivileged: true })
  assert.deepEqual(snapshot(cwd, { modes: true }), { a: '600:old', b: '600:old' })
})

test('a restore undoes modes that shut their owner out', unixOnly, async (t) => {
  const cwd = tree(t)
  fs.chmodSync(cwd, 0o777)
  const code = `fs.mkdirSync('d')
    fs.writeFileSync('d/a', 'old')
    const modes = () => ['d', 'd/a'].map((path) => fs.statSync(path).mode).join()
    const before = modes()
    const toolkit = new Toolkit({ write: true, readGuard: 'off' })
    const checkpoint = await toolkit.checkpoint()
    await toolkit.call('write_file', { path: 'd/a', content: 'new' })
    for (const path of ['d/a', 'd']) await toolkit.call('set_permissions', { path, mode: '000' })
    await toolkit.restore(checkpoint)
    return modes() === before`
  assert.equal(await inHost(code, { cwd, unprivileged: true }), true)
  assert.deepEqual(snapshot(cwd), { 'd/a': 'old' })
})

for (const [how, names] of [
  ['one name', ['shared', 'shared']],
  ['two hard links', ['shared', 'other/twin']],
]) {
  test(`every edit that two processes report as done has landed, through ${how}`, async (t) => {
    const cwd = tree(t, { shared: 'line0=\nline1=\n', 'other/': '' })
    if (names[0] !== names[1]) fs.linkSync(join(cwd, names[0]), join(cwd, names[1]))
    const editor = (path, index) => `const toolkit = new Toolkit({ write: true })
      for (let done = 0; done < 300; ) {
        await toolkit.call('read_file', { path: '${path}' })
        const result = await toolkit.call('edit_file', { path: '${path}', old: 'line${index}=', new: 'line${index}=x' })
        if (result.ok) done++
        else if (!['STALE_READ', 'RUNAWAY'].includes(result.error.code)) return result.text
      }`
    const failures = await Promise.all(names.map((path, index) => inHost(editor(path, index), { cwd })))
    assert.deepEqual(failures, [null, null])
    const marks = 'x'.repeat(300)
    assert.equal(fs.readFileSync(join(cwd, 'shared'), 'utf8'), `line0=${marks}\nline1=${marks}\n`)
  })
}

const LOCK_EVERY_NAME = `import fcntl, os, sys
fcntl.lockf(os.open(sys.argv[1], os.O_RDONLY), fcntl.LOCK_SH)
print('locked', flush=True)
sys.stdin.read()`

const lockingWithPython = { skip: linuxOnly.skip || needs('python3').skip }

test(
  "an abort ends a restore's wait for another process, and the checkpoint still works",
  lockingWithPython,
  async (t) => {
    const { ok, toolkit, root } = kit(t, { a: 'old' }, { readGuard: 'off' })
    const checkpoint = await toolkit.checkpoint()
    await ok('write_file', { path: 'a', content: 'new' })
    const holder = spawn('python3', ['-c', LOCK_EVERY_NAME, root])
    t.after(() => holder.kill())
    await once(holder.stdout, 'data')

    await assert.rejects(toolkit.restore(checkpoint, { signal: AbortSignal.timeout(300) }), { code: 'ABORTED' })
    assert.deepEqual(snapshot(root), { a: 'new' })

    holder.stdin.end()
    assert.deepEqual(await toolkit.restore(checkpoint), ['a'])
    assert.deepEqual(snapshot(root), { a: 'old' })
  },
)

function replaceWithFolder(path) {
  fs.rmSync(path)
  fs.mkdirSync(path)
  fs.writeFileSync(join(path, 'inside'), 'precious')
}

const MEDDLING = {
  'is replaced by a folder': replaceWithFolder,
  // The only mode that Windows has is the read-only flag.
  'changes its mode': (path) => fs.chmodSync(path, isWindows ? 0o400 : 0o600),
  'is rewritten': (path) => fs.writeFileSync(path, 'something else\n'),
}

for (const [name, args] of [
  ['set_permissions', { path: 'a', mode: 'u+x' }],
  ['move_path', { from: 'a', to: 'b' }],
  ['delete_path', { path: 'a', recursive: true }],
  ['write_file', { path: 'a', content: 'new\n' }],
  ['edit_file', { path: 'a', old: 'old', new: 'new' }],
  ['apply_patch', { patch: '*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-old\n+new\n*** End Patch' }],
]) {
  for (const [what, meddle] of Object.entries(MEDDLING)) {
    test(`${name} is refused if its file ${what} while approval waits`, async (t) => {
      const root = tree(t, { a: 'old\n' })
      let meddled
      function approve() {
        meddle(join(root, 'a'))
        meddled = snapshot(root, { modes: true })
        return true
      }
      const editStyle = name === 'apply_patch' ? 'patch' : 'replace'
      const { toolkit } = kit(t, {}, { root, approve, editStyle, readGuard: 'off' })
      const result = await toolkit.call(name, args)
      assert.equal(result.error?.code, 'STALE_READ', result.text)
      assert.deepEqual(snapshot(root, { modes: true }), meddled)
    })
  }
}

test(
  'an ignore file that cannot be opened hides its folder for now, and is not remembered',
  needsSeccomp,
  async (t) => {
    const cwd = tree(t, { a: 'needle', 'app/.gitignore': '.env\n', 'app/.env': 'needle', 'app/b': 'needle' })
    const code = `const toolkit = new Toolkit()
    const grep = async () => (await toolkit.call('grep', { pattern: 'needle', output: 'files' })).data
    const { value: during } = await withFault({ error: 'EMFILE', only: '.gitignore' }, async () => {
      await toolkit.warm().catch(() => {})
      return grep()
    })
    const after = await grep()
    await toolkit.warm()
    return [during, after, await grep()]`
    const [during, ...later] = await withFaults(t, code, cwd)
    assert.deepEqual(during.files, [{ path: 'a', count: 1 }])
    assert.match(during.problems.join(), /app\/\.gitignore: too many files are open/)
    const files = ['a', 'app/b'].map((path) => ({ path, count: 1 }))
    assert.deepEqual(later, Array(2).fill({ pattern: 'needle', files }))
  },
)

test('an ignore file of 12,000 wildcard lines counts, from its first line to its last', async (t) => {
  const lines = Array.from({ length: 12_000 }, (_, index) => `**/*name${index}-*.[ch]`)
  const { ok } = kit(t, {
    '.gitignore': ['.env', ...lines, '!kept-name7-a.c'].join('\n'),
    '.env': 'needle',
    'd/name11999-a.c': 'needle',
    'name7-a.c': 'needle',
    'kept-name7-a.c': 'needle',
  })
  assert.equal((await ok('grep', { pattern: 'needle', output: 'files' })).text, 'kept-name7-a.c')
})

test('an ignore file past its limit is an error that names it', async (t) => {
  const { fails } = kit(t, { '.gitignore': `.env\n${'x\n'.repeat(2 ** 21)}`, '.env': 'needle' })
  await fails('grep', { pattern: 'needle' }, 'TOO_LARGE', /\.gitignore is over the limit of 4 MB/)
})

test('a refusal that fails on its way renews no read', needsSeccomp, async (t) => {
  const code = `const patch = '*** Begin Patch\\n*** Update File: a\\n+x\\n*** Update File: b\\n+x\\n*** End Patch'
    const outcomes = new Set()
    for (let first = 1, count = 1; first <= count + 1; first++) {
      const toolkit = new Toolkit({ write: true, readGuard: 'changed', editStyle: 'patch' })
      for (const path of ['a', 'b']) {
        fs.writeFileSync(path, 'old\\n')
        await toolkit.call('read_file', { path })
        fs.writeFileSync(path, 'theirs\\n')
      }
      const refusal = await withFault({ first, last: first }, () => toolkit.call('apply_patch', { patch }))
      count = Math.max(count, refusal.count)
      const { ok } = await toolkit.call('write_file', { path: 'a', content: 'mine' })
      outcomes.add(\`shown \${refusal.value.text.includes('+++ b/a')}, written \${ok}\`)
      await toolkit.close()
    }
    return [...outcomes].sort()`
  assert.deepEqual(await withFaults(t, code, tree(t, {})), ['shown false, written false', 'shown true, written true'])
})
