// The example backend, behind a stand-in for Electron's IPC that copies every message as the real one does.

import assert from 'node:assert/strict'
import { EventEmitter, once } from 'node:events'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { attachBackend } from '../examples/electron/backend.mjs'
import { atEnd, eventually, inHost, isAlive, node, snapshot, tree, unixOnly } from './helpers.mjs'

function app(t, files, options) {
  const [root, handlers, page] = [options?.root ?? tree(t, files), new Map(), new EventEmitter()]
  const contents = {
    isDestroyed: () => false,
    send: (channel, message) => page.emit(channel, structuredClone(message)),
  }
  const ipcMain = {
    handle: (channel, handler) => handlers.set(channel, handler),
    removeHandler: (name) => handlers.delete(name),
  }
  const backend = attachBackend(ipcMain, contents, { root, write: true, exec: true, ...options })
  atEnd(t, () => backend.close())
  const invoke = async (channel, request, sender = contents) =>
    structuredClone(await handlers.get(channel)({ sender }, structuredClone(request)))
  let calls = 0
  const call = async (name, args, id = `c${calls++}`) => (await invoke('agent:call', { id, name, args })).value
  const approveAll = () => page.on('agent:approval', ({ id }) => invoke('agent:answer', { id, answer: true }))
  return { root, page, invoke, call, approveAll, backend, handlers }
}

test('file:read gives at most 500 KB at a time, and errors with their codes', async (t) => {
  const big = 'a line of text é\n'.repeat(40_000)
  const { invoke } = app(t, { 'big.txt': big, '.env': 'KEY=1' }, { deny: ['.env'] })
  const { value: first } = await invoke('file:read', { path: 'big.txt' })
  assert.ok(first.truncated && Buffer.byteLength(first.content) <= 500 * 1024)
  const { value: rest } = await invoke('file:read', { path: 'big.txt', offset: first.nextOffset })
  assert.equal(first.content + rest.content, big)
  const code = async (...request) => (await invoke('file:read', ...request)).error.code
  assert.equal(await code({ path: '../x' }), 'OUTSIDE_ROOT')
  assert.equal(await code({ path: '.env' }), 'NOT_ALLOWED')
  assert.equal(await code(undefined), 'INVALID_ARGUMENT')
  assert.equal(await code({ path: 'big.txt' }, 'another page'), 'NOT_ALLOWED')
})

test('the page sees the diff and decides, and an abort withdraws the question', async (t) => {
  const { root, page, invoke, call } = app(t)
  const ask = async (id) => {
    const [asked, result] = [once(page, 'agent:approval'), call('write_file', { path: 'a', content: 'new\n' }, id)]
    assert.match((await asked)[0].diff, /^\+new$/m)
    return { result }
  }
  const refused = await ask('refused')
  await invoke('agent:answer', { id: 'refused', answer: 'Not that file.' })
  assert.match((await refused.result).text, /Not that file/)

  const [aborted, withdrawn] = [await ask('aborted'), once(page, 'agent:withdrawn')]
  await invoke('agent:abort', { id: 'aborted' })
  assert.deepEqual([(await aborted.result).error.code, await withdrawn], ['ABORTED', [{ id: 'aborted' }]])
  assert.deepEqual(snapshot(root), {})

  const allowed = await ask('allowed')
  await invoke('agent:answer', { id: 'allowed', answer: true })
  assert.ok((await allowed.result).ok)
  assert.deepEqual(snapshot(root), { a: 'new\n' })
})

test('output streams to the page, and closing the window stops the command', async (t) => {
  const { page, call, approveAll, backend, handlers } = app(t)
  approveAll()
  const [output, result] = [
    once(page, 'agent:output'),
    call('run_command', { command: node(`echo(process.pid); stay()`) }, 'run'),
  ]
  const [{ id, stream, text: pid }] = await output
  assert.deepEqual([id, stream, isAlive(pid)], ['run', 'stdout', true])
  await backend.close()
  assert.deepEqual([(await result).error.code, handlers.size], ['ABORTED', 0])
  await eventually(() => !isAlive(pid))
})

test("the review pane shows a turn's diffs and undoes them, but not over the user's own edit", async (t) => {
  const { root, invoke, call, approveAll } = app(t, { a: 'one\n' })
  approveAll()
  const { value: checkpoint } = await invoke('review:begin')
  await call('read_file', { path: 'a' })
  await call('edit_file', { path: 'a', old_string: 'one', new_string: 'two' })
  await call('write_file', { path: 'b', content: 'made\n' })
  const { value: changes } = await invoke('review:changes', { checkpoint })
  assert.equal(changes.map(({ path, kind }) => `${kind} ${path}`).join(), 'modified a,added b')
  assert.match(changes[0].diff, /^-one\n\+two$/m)
  assert.deepEqual(await invoke('review:original', { checkpoint, path: 'a' }), { value: 'one\n' })

  fs.writeFileSync(join(root, 'b'), 'mine\n')
  assert.equal((await invoke('review:undo', { checkpoint })).error.code, 'STALE_READ')
  assert.deepEqual(await invoke('review:undo', { checkpoint, paths: ['a'] }), { value: ['a'] })
  await invoke('review:keep', { checkpoint })
  assert.deepEqual(snapshot(root), { a: 'one\n', b: 'mine\n' })
})

test("Electron's executable runs snippets only when the host names it", async (t) => {
  const code = `process.versions.electron = '40.0.0'; process.env.PATH = process.cwd()
    const run = (options) => new Code('js', options).run({ code: 'return process.env.ELECTRON_RUN_AS_NODE' })
    const js = { path: process.execPath, env: { ELECTRON_RUN_AS_NODE: '1' } }
    return [await run().catch((error) => error.code), (await run({ runtimes: { js } })).result]`
  assert.deepEqual(await inHost(code, { cwd: tree(t) }), ['UNSUPPORTED', '1'])
})

test('always allow turns a question into a rule', async (t) => {
  const { page, call, invoke } = app(t)
  let questions = 0
  page.on('agent:approval', ({ id }) => invoke('agent:answer', { id, answer: true, always: ++questions === 1 }))
  for (const command of ['echo a', 'echo b', 'node -v', 'node -v'])
    assert.ok((await call('run_command', { command })).ok)
  assert.equal(questions, 3)
})

test('a pane shows a terminal, and takes a person’s keys and size', unixOnly, async (t) => {
  const { page, call, invoke, approveAll } = app(t)
  approveAll()
  const { id } = (await call('start_process', { command: 'read line; stty size', terminal: true })).data
  let shown = ''
  page.on('terminal:data', ({ data }) => {
    shown += Buffer.from(data)
    invoke('terminal:shown', { id })
  })
  const ended = once(page, 'terminal:exit')
  await invoke('terminal:open', { id })
  await invoke('terminal:resize', { id, columns: 90, rows: 20 })
  await invoke('terminal:type', { id, data: 'hi\r' })
  assert.deepEqual([await ended, shown], [[{ id, exitCode: 0, signal: null }], 'hi\r\n20 90\r\n'])
})

test('after a restart, the page can undo what a command did before it', async (t) => {
  const options = { root: tree(t, { a: 'kept' }), preset: 'coding', stateDir: tree(t), conversationId: 'one' }
  const first = app(t, {}, options)
  first.approveAll()
  await first.invoke('review:begin')
  await first.call('run_command', { command: node(`rm('a')`) })
  await first.backend.close()

  const { invoke } = app(t, {}, options)
  const [{ id }] = (await invoke('review:list')).value
  await invoke('review:undo', { checkpoint: id })
  assert.deepEqual(snapshot(options.root), { a: 'kept' })
})

test("commands find programs on the login shell's PATH", unixOnly, async (t) => {
  const home = tree(t, { 'bin/mine': '#!/bin/sh\necho found' })
  fs.writeFileSync(join(home, 'shell'), `#!/bin/sh\nprintf Welcome; PATH=${home}/bin; shift 2; exec /bin/sh "$@"`)
  for (const name of ['shell', 'bin/mine']) fs.chmodSync(join(home, name), 0o755)
  const { SHELL = '' } = process.env
  atEnd(t, () => Object.assign(process.env, { SHELL }))
  process.env.SHELL = join(home, 'shell')
  const { call, approveAll } = app(t, {}, { loginShell: true, preset: 'coding' })
  approveAll()
  assert.equal((await call('run_command', { command: 'mine' })).data.stdout, 'found\n')
})
