import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { Toolkit } from '../index.js'
import {
  eventually,
  host,
  inHost,
  isAlive,
  isWindows,
  kit,
  linuxOnly,
  needs,
  node,
  notInCmd,
  notInQemu,
  snapshot,
  top,
  tree,
  unixOnly,
} from './helpers.mjs'

function shell(t, files, options) {
  const made = kit(t, files, { exec: true, shell: isWindows ? undefined : 'sh', ...options })
  return { ...made, run: (command, more, call) => made.ok('run_command', { command, ...more }, call) }
}

test('commands need exec', (t) => kit(t).fails('run_command', { command: 'touch x' }, 'NOT_ALLOWED', /exec: true/))

test('a non-zero exit is a result that says so', async (t) => {
  const { text, data } = await shell(t).run(node(`print('out'); printError('err\\n'); process.exit(3)`))
  assert.equal(text, 'out\n[stderr]\nerr\n[Exit code 3]')
  assert.deepEqual(data, {
    stdout: 'out',
    stderr: 'err\n',
    exitCode: 3,
    signal: null,
    timedOut: false,
    truncated: false,
  })
})

test('it runs in the root, or a folder inside it', async (t) => {
  const { ok, fails, run, root } = shell(t, { 'd/': '', f: '' })
  const pwd = node('echo(process.cwd())')
  assert.equal((await run(pwd)).text, `${root}\n`)
  assert.equal((await ok('run_command', { cmd: pwd, workdir: 'd' })).text, `${join(root, 'd')}\n`)
  for (const [cwd, code] of [
    ['..', 'OUTSIDE_ROOT'],
    ['x', 'NOT_FOUND'],
    ['f', 'NOT_A_DIRECTORY'],
  ]) {
    await fails('run_command', { command: 'true', cwd }, code)
  }
  await fails('run_command', { command: 'touch x', timeout: 5 }, 'INVALID_ARGUMENT', /timeout_ms/)
  await fails('run_command', { command: 'touch x', dry_run: true }, 'INVALID_ARGUMENT', /dry_run/)
})

test('a command with a NUL is refused', (t) =>
  shell(t).fails('run_command', { command: 'touch x\0' }, 'INVALID_ARGUMENT', /NUL/))

test('a command that is too long for the system is refused', notInQemu('hides why a start failed'), (t) =>
  shell(t).fails('run_command', { command: `: ${'x'.repeat(3e6)}`, timeout_ms: 5000 }, 'TOO_LARGE', /script/),
)

test('the shell is $SHELL, else bash, and the description names it', linuxOnly, async () => {
  const code = `const toolkit = new Toolkit({ exec: true })
    return [detectShell(), toolkit.tools().find((tool) => tool.name === 'run_command').description.match(/shell is (\\w+)/)[1],
      (await toolkit.call('run_command', { command: 'echo $0' })).text]`
  const bash = [{ path: '/bin/bash', name: 'bash' }, 'bash', '/bin/bash\n']
  assert.deepEqual(await inHost(code, { env: { SHELL: '/bin/sh' } }), [
    { path: '/bin/sh', name: 'sh' },
    'sh',
    '/bin/sh\n',
  ])
  for (const env of [{}, { SHELL: '/no/such' }, { SHELL: '/bin/false' }])
    assert.deepEqual(await inHost(code, { env }), bash)
  assert.throws(() => new Toolkit({ shell: 'no-such-shell' }), { code: 'NOT_FOUND' })
})

test('env is merged over the environment of the moment, which inheritEnv leaves out', async (t) => {
  const env = { ADDED: 'a', HOME: undefined, PAGER: 'mine' }
  const [merged, bare] = [shell(t, {}, { env }), shell(t, {}, { env, inheritEnv: false })]
  process.env.LATE = 'late'
  t.after(() => delete process.env.LATE)
  const command = node(`echo(['ADDED', 'HOME', 'PAGER', 'LATE'].map((name) => process.env[name]).join('|'))`)
  assert.equal((await merged.run(command)).text, 'a||mine|late\n')
  assert.equal((await bare.run(command)).text, 'a||mine|\n')
  for (const bad of [{ 'A=B': '' }, { A: 1 }])
    assert.throws(() => new Toolkit({ env: bad }), { code: 'INVALID_ARGUMENT' })
})

test('nothing waits for an editor, a pager, input or a terminal', unixOnly, async (t) => {
  const { run } = shell(t, { a: '' }, { env: { GIT_CONFIG_GLOBAL: '/dev/null' } })
  await run(
    'git init -q . && git config user.name n && git config user.email e && git config core.editor "sleep 99" && git add a',
  )
  for (const command of ['git commit', 'read line < /dev/tty', 'read line']) {
    const { data } = await run(command, { timeout_ms: 30_000 })
    assert.ok(data.exitCode > 0 && !data.timedOut, command)
  }
  assert.equal((await run('cat')).text, '(no output)')
})

test('it returns when the shell exits, and close stops what that left behind', async (t) => {
  const { run, toolkit } = shell(t)
  const pid = (await run(node(`echo(background('stay()'))`))).text
  assert.equal((await run(node(`background('flood()', ['ignore', 2, 2]); echo('up')`))).data.stdout, 'up\n')
  assert.ok(isAlive(pid))
  await toolkit.close()
  assert.ok(!isAlive(pid))
})

test('a timeout keeps the output so far and leaves no orphan, even one that ignores TERM', linuxOnly, async (t) => {
  const starts = [
    'sleep 99',
    `sh -c 'trap "" TERM; while :; do sleep 1; done'`,
    'timeout 99 sleep 99',
    'setsid sleep 99',
  ]
  const command = `${starts.map((start) => `${start} & echo $!`).join('; ')}; echo one; sleep 99`
  const { text, data } = await shell(t).run(command, { timeout_ms: 1500 })
  assert.match(text, /one\n.*Timed out/s)
  assert.equal(data.timedOut, true)
  assert.deepEqual(data.stdout.split('\n').slice(0, 4).map(isAlive), [false, false, false, false])
})

test('a timeout keeps the output so far, and stops what the command started', async (t) => {
  const { text, data } = await shell(t).run(node(`echo(background('stay()')); stay()`), { timeout_ms: 3000 })
  assert.match(text, /^\d+\n.*Timed out/s)
  assert.deepEqual([data.timedOut, isAlive(data.stdout)], [true, false])
})

test('an abort stops the command and is ABORTED', async (t) => {
  const controller = new AbortController()
  let pid
  const onOutput = ({ text }) => {
    pid = text
    controller.abort()
  }
  const result = await shell(t).toolkit.call(
    'run_command',
    { command: node(`echo(background('stay()')); stay()`) },
    { signal: controller.signal, onOutput },
  )
  assert.equal(result.error.code, 'ABORTED')
  assert.ok(pid > 0 && !isAlive(pid))
})

test('a signal is named, and a child has the default ones', unixOnly, async (t) => {
  const { run } = shell(t)
  const { text, data } = await run('kill -TERM $$')
  assert.deepEqual([data.exitCode, data.signal], [null, 'SIGTERM'])
  assert.match(text, /SIGTERM/)
  assert.equal((await run('yes | head -1')).text, 'y\n')
})

test('long output keeps both ends, and no cut splits a character', async (t) => {
  const { run } = shell(t)
  const { text, data } = await run(
    node(`echo('FIRST'); print(seq(900_000)); echo('LAST'); printError('語'.repeat(180_000))`),
  )
  assert.match(data.stdout, /^FIRST\n1\n.*\n\.\.\. \[truncated\]\n.*900000\nLAST\n$/s)
  assert.match(data.stderr, /^語+\n\.\.\. \[truncated\]\n語+$/)
  assert.deepEqual(
    [data.stdout, data.stderr].map((kept) => Math.ceil(Buffer.byteLength(kept) / 1024)),
    [200, 80],
  )
  assert.ok(data.truncated && /middle of the output was cut/.test(text))
})

test('output is cleaned of colours and redraws', async (t) => {
  const command = node(String.raw`print('\x1b[31mred\x1b[0m\n10%'); sleep(100); print('\r50%\r100%\n')`)
  const { text, data } = await shell(t).run(command)
  assert.equal(data.stdout, 'red\n100%\n')
  assert.match(text, /dropped as a redraw/)
})

test('a byte that is not UTF-8 is replaced, after a redraw too', notInCmd, async (t) => {
  const { data } = await shell(t).run(node(String.raw`print(Buffer.from('50%\r100%\n\xff', 'latin1'))`))
  assert.equal(data.stdout, '100%\n\ufffd')
})

test('text survives a move of the cursor, and any escape sequence goes whole', async (t) => {
  const { run } = shell(t)
  for (const [printed, expected] of [
    [String.raw`test_login\x1b[40GFAILED\n`, `${'test_login'.padEnd(39)}FAILED\n`],
    [String.raw`name\x1b[3Cvalue\n`, 'name   value\n'],
    [String.raw`[    ] disk\x1b[2G OK\n`, '[ OK ] disk\n'],
    [String.raw`10%\x1b[2K\x1b[1G100%\n`, '100%\n'],
    [String.raw`working long text\x1b[2K\x1b[3Gok\n`, '  ok\n'],
    [String.raw`working long text\x1b[1Kok\n`, 'ok\n'],
    [String.raw`wait done\x1b[4G\x1b[1K\n`, '     done\n'],
    [String.raw`working long text\x1b[1G\x1b[0Kok\n`, 'ok\n'],
    [String.raw`id  name\x1b[1GID\n`, 'ID  name\n'],
    [String.raw`last state\x1b[2K\nnext\n`, 'last state\nnext\n'],
    [String.raw`\x1b]8;;http://example.com\x1b\\link\x1b]8;;\x1b\\\n`, 'link\n'],
    [String.raw`\x1b]0;never ended\nnext\n`, '\nnext\n'],
  ]) {
    assert.equal((await run(node(`print('${printed}')`))).data.stdout, expected)
  }
})

test('output streams while the command runs, whole and before the result', async (t) => {
  const { run, root } = shell(t)
  const streamed = { stdout: '', stderr: '' }
  const onOutput = ({ stream, text }) => {
    streamed[stream] += text
    fs.writeFileSync(join(root, 'heard'), '')
    throw new Error('a listener that fails')
  }
  const { data } = await run(node(`printError('ready\\n'); waitFor('heard'); print(seq(30_000))`), {}, { onOutput })
  assert.deepEqual(streamed, { stdout: data.stdout, stderr: 'ready\n' })
  assert.ok(data.stdout.endsWith('30000\n'))
})

test('endless output takes bounded memory, with a slow listener too', async () => {
  const command = node(`const chunk = 'y\\n'.repeat(50_000); for (let n = 0; n < 3000; n++) print(chunk); echo('END')`)
  const code = `const toolkit = new Toolkit({ exec: true }), pause = new Int32Array(new SharedArrayBuffer(4))
    await toolkit.call('run_command', { command: 'exit 0' })
    const before = process.resourceUsage().maxRSS
    let last
    const onOutput = ({ text }) => { last = text; Atomics.wait(pause, 0, 0, 20) }
    const { data } = await toolkit.call('run_command', { command: ${JSON.stringify(command)} }, { onOutput })
    return [data.truncated, last.endsWith('END\\n'), (process.resourceUsage().maxRSS - before) / 1024]`
  const [truncated, heardEnd, megabytes] = await inHost(code)
  assert.ok(truncated && heardEnd)
  assert.ok(megabytes < 20, `grew by ${megabytes} MB`)
})

for (const ending of ['SIGINT', 'SIGKILL', 'exit']) {
  test(`no command outlives a host that ends by ${ending}`, async (t) => {
    const cwd = tree(t)
    const args = (code) => JSON.stringify({ command: node(code) })
    const stubborn = (name) =>
      args(`ignoreTerm(); background("ignoreTerm(); write('${name}', String(process.pid)); stay()"); stay()`)
    const code = `const toolkit = new Toolkit({ exec: true })
      await toolkit.call('run_command', ${args(`write('left', String(background('stay()')))`)})
      await toolkit.call('start_process', ${stubborn('process')})
      toolkit.call('run_command', ${stubborn('command')})
      handleToolCall('run_command', ${stubborn('drop-in')})
      process.stdin.on('data', () => process.exit())`
    const { child, ended } = host(code, { cwd })
    const pids = await eventually(() => {
      const written = Object.values(snapshot(cwd)).filter(Boolean)
      return written.length === 4 && written
    })
    assert.ok(pids.every(isAlive))
    if (ending === 'exit') child.stdin.write('x')
    else child.kill(ending)
    await ended
    await eventually(() => !pids.some(isAlive))
  })
}

test('a descendant in a session of its own does not outlive a killed host', linuxOnly, async (t) => {
  const cwd = tree(t)
  const command = "setsid sh -c 'echo $$ > pid; exec sleep 99' & wait"
  const { child, ended } = host(`await new Toolkit({ exec: true }).call('run_command', { command: "${command}" })`, {
    cwd,
  })
  const pid = await eventually(() => snapshot(cwd).pid)
  child.kill('SIGKILL')
  await ended
  await eventually(() => !isAlive(pid))
})

test("commands leak no descriptor or zombie, and leave Node's own children alone", linuxOnly, async () => {
  const code = `const toolkit = new Toolkit({ exec: true, shell: 'sh' }), exec = require('node:util').promisify(require('node:child_process').exec)
    const round = () => Promise.all([toolkit.call('run_command', { command: 'exit 7' }).then((result) => result.data.exitCode), exec('exit 9').catch((error) => error.code)])
    const children = () => fs.readdirSync('/proc/self/task').flatMap((task) => fs.readFileSync('/proc/self/task/' + task + '/children', 'utf8').split(' ').filter(Boolean)).length
    const count = () => [fs.readdirSync('/proc/self/fd').length, children()]
    await round()
    const before = count(), codes = new Set()
    for (let index = 0; index < 200; index++) codes.add(String(await round()))
    return [[...codes], before, count()]`
  const [codes, before, after] = await inHost(code)
  assert.deepEqual([codes, after], [['7,9'], before])
})

test('open_url opens only web pages, and passes the URL as it is', linuxOnly, async (t) => {
  const bin = tree(t, { 'xdg-open': '#!/bin/sh\nprintf %s "$1" > "$0.url"' })
  fs.chmodSync(join(bin, 'xdg-open'), 0o755)
  const { ok, fails } = shell(t, {}, { env: { PATH: bin } })
  await ok('open_url', { url: ' https://example.test/?a&b=$(x) ' })
  assert.equal(snapshot(bin)['xdg-open.url'], 'https://example.test/?a&b=$(x)')
  await fails('open_url', { url: 'file:///x' }, 'INVALID_ARGUMENT')
  await shell(t, {}, { env: { PATH: join(bin, 'none') } }).fails(
    'open_url',
    { url: 'https://example.test' },
    'UNSUPPORTED',
  )
})

test('the CLI runs commands with --exec', () => {
  const args = [join(top, 'js/cli.js'), 'call', 'run_command', '{"command":"echo hi"}', '--exec']
  assert.equal(execFileSync(process.execPath, args, { encoding: 'utf8' }), 'hi\n')
})

test('close stops a leftover that made a group of its own', linuxOnly, async (t) => {
  const { run, toolkit } = shell(t)
  const pid = (await run('timeout 99 sleep 99 >/dev/null 2>&1 & echo $!; sleep 0.5')).text
  assert.ok(isAlive(pid))
  await toolkit.close()
  assert.ok(!isAlive(pid))
})

test('PowerShell gets a command as typed, and gives all its output and its exit code', needs('pwsh'), async (t) => {
  const { ok } = kit(t, {}, { exec: true, shell: 'pwsh' })
  const fail = `& '${process.execPath}' -e 'process.exit(7)'`
  for (const [command, stdout, exitCode] of [
    [`Write-Output "a ""b"" é" 'c$d' # note`, /^a "b" é\nc\$d\n$/, 0],
    [`[pscustomobject]@{ name = 'row' }; ${fail}`, /row/, 7],
    [`${fail}; echo after`, /after/, 0],
    [`Write-Output "it’s" 'a''b'`, /^it’s\na'b\n$/, 0],
    ['using namespace System.IO\n[Path]::GetExtension("a.b")', /^\.b\n$/, 0],
    ['param($a = 2) $a', /^2\n$/, 0],
    ['Get-Item nothing', /^$/, 1],
    ['echo a |', /^$/, 1],
  ]) {
    const { data } = await ok('run_command', { command })
    assert.match(data.stdout, stdout)
    assert.equal(data.exitCode, exitCode, command)
  }
})

test('a carriage return in binary output is not called a redraw', async (t) => {
  const { ok } = kit(t, { packed: Buffer.from('1f8b08000102ff0d0304fe0506fd0e0f', 'hex') }, { exec: true })
  assert.match(
    (await ok('run_command', { command: node(`print(read('packed'))`) })).text,
    /^\[Binary output is not shown.*\]\n$/,
  )
})
