import assert from 'node:assert/strict'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { test } from 'node:test'
import { handleToolCall, sandboxSupported, Toolkit } from '../index.js'
import { pdf, say } from './documents-fixtures.mjs'
import { kit, link, plant, snapshot, tree } from './helpers.mjs'

const sandboxed = { skip: !sandboxSupported() && 'needs Landlock' }

function sandbox(t, options) {
  const made = kit(t, {}, { exec: true, sandbox: true, ...options })
  return { ...made, status: async (command) => (await made.ok('run_command', { command })).data.exitCode }
}

test('the constructor throws exactly where the sandbox cannot be enforced', () => {
  if (sandboxSupported()) assert.throws(() => new Toolkit({ sandbox: { netwrok: true } }), { code: 'INVALID_ARGUMENT' })
  else assert.throws(() => new Toolkit({ sandbox: true }), { code: 'UNSUPPORTED' })
})

test('commands, processes and snippets write only where they may', sandboxed, async (t) => {
  const [outside, extra] = [tree(t, { f: 'kept' }), tree(t)]
  const { ok, status, root } = sandbox(t, { sandbox: { writable: [extra] } })
  plant(root, { out: link(outside) })
  for (const command of [
    'echo x > out/f',
    'touch out/new',
    'rm out/f',
    'mv out/f .',
    'truncate -s 0 out/f',
    'mkdir out/d',
    'ln out/f hard',
  ]) {
    assert.notEqual(await status(command), 0, command)
  }
  const { id } = (await ok('start_process', { command: 'rm out/f' })).data
  assert.equal((await ok('read_process', { id, until: 'never' })).data.exitCode, 1)
  const code = `open('own', 'w').close()\ntry: open(input, 'w')\nexcept PermissionError: return 'refused'`
  assert.equal((await ok('run_code', { language: 'python', code, input: join(outside, 'f') })).data.result, 'refused')
  assert.equal(await status(`mkdir d && echo a > d/a && mv d/a a && cp out/f ${extra}/copy`), 0)
  assert.deepEqual([snapshot(outside), snapshot(extra)], [{ f: 'kept' }, { copy: 'kept' }])
})

test('the root is writable only while the toolkit may write', sandboxed, async (t) => {
  const { status, toolkit } = sandbox(t, { write: false })
  assert.equal(await status('touch a'), 1)
  toolkit.setAccess({ write: true })
  assert.equal(await status('touch a'), 0)
})

test('ordinary work runs, with a private temporary folder that close removes', sandboxed, async (t) => {
  const { ok, toolkit } = sandbox(t)
  const work = `git init -q . && git status -s && "${process.execPath}" -e 1 && python3 -c 1 && echo x >/dev/null && echo >/dev/stderr && mktemp`
  const { data } = await ok('run_command', { command: work })
  assert.equal(data.exitCode, 0, data.stderr)
  assert.ok(fs.existsSync(data.stdout.trim()))
  await toolkit.close()
  assert.ok(!fs.existsSync(join(data.stdout.trim(), '..')))
})

test('TCP needs network', sandboxed, async (t) => {
  let connections = 0
  const server = createServer((socket) => socket.end(String(++connections))).listen(0, '127.0.0.1')
  t.after(() => server.close())
  await once(server, 'listening')
  const connect = `python3 -c "import socket; socket.create_connection(('127.0.0.1', ${server.address().port})).recv(1)"`
  assert.deepEqual([await sandbox(t).status(connect), connections], [1, 0])
  assert.deepEqual([await sandbox(t, { sandbox: { network: true } }).status(connect), connections], [0, 1])
})

test('no thread of the host stays restricted', sandboxed, async (t) => {
  const { status } = sandbox(t)
  const workspace = tree(t)
  await Promise.all(Array.from({ length: 20 }, () => status('true')))
  const touch = (_, index) => handleToolCall('run_command', { command: `touch ${index}` }, { options: { workspace } })
  await Promise.all(Array.from({ length: 20 }, touch))
  await fs.promises.writeFile(join(workspace, 'host'), '')
  assert.equal(fs.readdirSync(workspace).length, 21)
})

test("pdftotext runs in the toolkit's sandbox and environment", sandboxed, async (t) => {
  const outside = tree(t)
  const script = `#!/bin/sh\necho escaped > ${outside}/file\nprintf "[$HOME] [$GIVEN]\\f"`
  const programs = tree(t, { pdftotext: script })
  fs.chmodSync(join(programs, 'pdftotext'), 0o755)
  const { ok, root } = sandbox(t, { inheritEnv: false, env: { PATH: programs, GIVEN: 'given' } })
  plant(root, { 'a.pdf': pdf([say('built in')]) })
  assert.equal((await ok('extract_document', { path: 'a.pdf' })).data.text, '[] [given]')
  assert.deepEqual(snapshot(outside), {})
})
