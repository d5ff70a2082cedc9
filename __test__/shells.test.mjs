// What carries over between commands, what becomes of a slow one, and the differences between shells.

import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { inHost, isAlive, isWindows, kit, link, needs, node, plant, tree, unixOnly } from './helpers.mjs'

// A shell would inherit these from whoever runs the tests, and they would look like variables that had leaked.
for (const variable of Object.keys(process.env)) {
  if (variable === 'A' || variable.startsWith('TOOLCRIB_')) delete process.env[variable]
}

function shell(t, files, options) {
  const made = kit(t, files, {
    exec: true,
    preset: 'coding',
    undoCommands: false,
    shell: isWindows ? undefined : 'bash',
    ...options,
  })
  const run = (command, more) => made.ok('run_command', { command, ...more })
  return { ...made, run, out: async (command, more) => (await run(command, more)).data.stdout.trim() }
}

for (const name of ['bash', 'zsh', 'sh']) {
  describe(`state in ${name}`, { skip: unixOnly.skip || needs(name).skip }, () => {
    test('the folder and exported variables carry over, and nothing else', async (t) => {
      const files = { 'my api/f': 'inner', f: 'outer', activate: 'export PATH="/venv/bin:$PATH" VENV=1\n' }
      const { run, out, ok, root } = shell(t, files, { shell: name, env: { GONE: '1' } })
      const moved = await run(`. ./activate; cd 'my api'; export ODD='é "a"\nb=c'; LOCAL=1; unset GONE`)
      assert.match(moved.text, /\[Commands now run in my api\. File tools still/)
      assert.equal(moved.data.cwd, 'my api')
      assert.equal(await out(`cat f; echo " $VENV \${PATH%%:*} [$LOCAL$GONE] $ODD"`), 'inner 1 /venv/bin [] é "a"\nb=c')
      assert.equal((await ok('read_file', { path: 'f' })).data.content, 'outer')
      assert.equal((await run('true')).text, '(no output)')

      assert.equal(await out('pwd', { cwd: '.' }), root)
      const { id } = (await ok('start_process', { command: 'cat f; echo $VENV' })).data
      assert.equal((await ok('read_process', { id, until_exit: true })).data.output, 'inner1\n')
      assert.match((await run('cd ..')).text, /now run in the project root/)
    })

    test('state and exit code survive exit, traps, options and descriptors of the command’s own', async (t) => {
      const { run, out, disk } = shell(t, {}, { shell: name })
      for (const [index, [command, exitCode, stderr]] of [
        ['exit 3', 3],
        ['set -eu; false; echo no', 1],
        ['trap "echo bye >&2" EXIT; (exit 4)', 4, /^bye\n$/],
        ['set -a; exec 3>lock 9>lock; true | (exit 5) # note', 5],
        ['set -x; true', 0, /^\+.* true\n$/],
        ['PATH=/nowhere; PATH=/bin:/usr/bin; cat <<EOF | cat >/dev/null\nx\nEOF', 0],
      ].entries()) {
        const { data } = await run(`export STEP=${index}; ${command}`)
        assert.equal(data.exitCode, exitCode, command)
        assert.match(data.stderr, stderr ?? /^$/, command)
        assert.equal(await out('echo $STEP'), `${index}`, command)
      }
      assert.deepEqual([disk('lock'), await out('env | grep -ic "^_*toolcrib_"')], ['', '0'])
    })

    test('pgrep does not find our own shell', needs('pgrep'), async (t) => {
      for (const shellState of [true, false]) {
        const { out } = shell(t, {}, { shell: name, shellState })
        assert.equal(await out(`pgrep -f no-such-${process.pid}-${name}; echo $?`), '1')
      }
    })
  })
}

describe('shell state', unixOnly, () => {
  test('the folder is always under a root, and one that has gone stops the next command', async (t) => {
    const outside = tree(t)
    const { run, out, fails, root } = shell(t, { 'a/f': '', 'hidden/f': '', out: link(outside) }, { deny: ['hidden'] })
    await run('cd a')
    assert.equal(await out('cd -'), root)
    await run('cd a')
    for (const folder of ['/', '../out', '../hidden'])
      assert.match((await run(`cd ${folder}`)).text, /still run in a\./)
    fs.rmSync(join(root, 'a'), { recursive: true })
    await fails('run_command', { command: 'touch here' }, 'NOT_FOUND', /a, is gone, so nothing was run/)
    assert.equal(await out('pwd'), root)
  })

  test('approve sees it, snippets do not get it, and a sub-task gets a copy', async (t) => {
    const asked = []
    const spawnTask = async ({ toolkit }) =>
      (await toolkit.call('run_command', { command: 'echo $A; export A=2; cd ..' })).data.stdout
    const { run, out, ok, root } = shell(
      t,
      { 'api/f': '' },
      { spawnTask, approve: ({ args }) => Boolean(asked.push(args)) },
    )
    await run('cd api; export A=1 PATH=/nowhere:$PATH')
    assert.match((await ok('spawn_task', { prompt: 'x', description: 'x' })).text, /^1/)
    assert.equal(await out('echo $A $PWD'), `1 ${root}/api`)
    assert.deepEqual(asked.at(-1), {
      command: 'echo $A $PWD',
      cwd: 'api',
      env: { A: '1', PATH: `/nowhere:${process.env.PATH}` },
    })
    const code = 'return [process.env.A ?? null, process.env.PATH.includes("/nowhere")]'
    assert.deepEqual((await ok('run_code', { language: 'js', code })).data.result, [null, false])
  })

  test('a large environment carries over, and without the option nothing does', async (t) => {
    const { run, out } = shell(t, {})
    await run('export BIG=$(head -c 100000 /dev/zero | tr "\\0" x)')
    assert.equal(await out(`echo \${#BIG}`), '100000')
    const plain = shell(t, { 'a/f': '' }, { shellState: false })
    await plain.run('cd a; export A=1')
    assert.equal(await plain.out('echo "$A$PWD"'), plain.root)
  })
})

describe('a command that outlives its timeout', () => {
  const slow = isWindows
    ? node(`echo(process.pid); waitFor('go'); echo('end'); process.exit(7)`)
    : 'echo $$; until [ -e go ]; do sleep 0.02; done; echo end; cd /; exit 7'
  // Long enough for the command to start and print.
  const timeout_ms = isWindows ? 3000 : 500

  test('becomes a process, and loses no output', async (t) => {
    const { run, ok, root } = shell(t, {})
    const { data, text } = await run(slow, { timeout_ms })
    assert.deepEqual([data.processId, data.exitCode, data.timedOut], ['p1', null, true])
    assert.match(text, new RegExp(String.raw`^\d+\n\[Still running after ${timeout_ms / 1000} s, now as process p1\.`))
    plant(root, { go: '' })
    const rest = (await ok('read_process', { id: 'p1', until_exit: true })).data
    assert.deepEqual([rest.output, rest.exitCode], ['end\n', 7])
  })

  test('still reports a failure in its pipeline, and says that its cd is lost', unixOnly, async (t) => {
    const { run, ok, root } = shell(t, {})
    const { text } = await run('cd .; (until [ -e go ]; do sleep 0.02; done; exit 2) | tail', { timeout_ms: 100 })
    assert.match(text, /do not carry over/)
    plant(root, { go: '' })
    assert.match((await ok('read_process', { id: 'p1', until_exit: true })).text, /Command 1 of the pipeline failed/)
  })

  test('can be interrupted, ends with the toolkit, and is stopped if there is no room', async (t) => {
    const { run, ok, toolkit } = shell(t, {}, { limits: { processes: 1 } })
    await run(node('stay()'), { timeout_ms: 100 })
    const crowded = await run(slow, { timeout_ms })
    assert.match(crowded.text, /was stopped.*could not be kept running: 1 processes/s)
    assert.equal(isAlive(crowded.data.stdout), false)
    assert.equal((await ok('write_process', { id: 'p1', keys: ['ctrl-c'], until_exit: true })).data.running, false)
    const last = await run(slow, { timeout_ms })
    await toolkit.close()
    assert.equal(isAlive(last.data.stdout), false)
  })
})

for (const name of ['bash', 'zsh']) {
  test(`a failure early in a pipeline gets a note in ${name}`, {
    skip: unixOnly.skip || needs(name).skip,
  }, async (t) => {
    const { run } = shell(t, {}, { shell: name, shellState: false })
    const { text, data } = await run('true | (echo x; exit 3) | tail -1')
    assert.deepEqual([text, data.exitCode], ['x\n[Command 2 of the pipeline failed with exit code 3.]', 0])
    assert.equal((await run('yes | head -1')).text, 'y\n')
    assert.equal((await run('echo a | cat; echo b \\')).data.exitCode, 0)
  })
}

test('zsh takes a glob that matches nothing as a word', needs('zsh'), async (t) => {
  const { out } = shell(t, { 'a/b.go': 'x\n' }, { shell: 'zsh', preset: undefined })
  assert.equal(await out('grep -r --include=*.go x .; echo ==='), './a/b.go:x\n===')
})

test('the preset does not use fish unless it is asked to', needs('fish'), async () => {
  const outputs = await inHost(
    `const run = async (options) => (await new Toolkit({ exec: true, undoCommands: false, ...options }).call('run_command', { command: 'for n in 1 2; do echo $n; done' })).data.stdout
    return [await run({ preset: 'coding' }), await run({}), await run({ preset: 'coding', shell: 'fish' })]`,
    { env: { ...process.env, SHELL: 'fish' } },
  )
  assert.deepEqual(outputs, ['1\n2\n', '', ''])
})

test('loginShell takes PATH from the login shell once, and says so if it cannot', unixOnly, async (t) => {
  const home = tree(t, {
    '.bash_profile': 'echo welcome; echo >>"$HOME/logins"; PATH="$HOME/bin:$PATH"\n',
    'bin/mine': '#!/bin/sh\necho found\n',
    'stuck/.bash_profile': 'sleep 600\n',
  })
  fs.chmodSync(join(home, 'bin/mine'), 0o755)
  const texts = (HOME) =>
    inHost(
      `const toolkit = new Toolkit({ exec: true, loginShell: true })
      return Promise.all([1, 2].map(async () => (await toolkit.call('run_command', { command: 'mine' })).text))`,
      { env: { HOME, SHELL: '/bin/bash', PATH: '/usr/bin:/bin' } },
    )
  assert.deepEqual(await texts(home), ['found\n', 'found\n'])
  assert.equal(fs.readFileSync(join(home, 'logins'), 'utf8'), '\n')
  assert.match((await texts(join(home, 'stuck')))[1], /not found.*login shell did not give its PATH/s)
})
