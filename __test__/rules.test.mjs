import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { Toolkit } from '../index.js'
import { kit, link, needs, needsLinks, random, snapshot, unixOnly, windowsOnly } from './helpers.mjs'

const rule = (action) => (tool, match) => ({ tool, match, action })
const [allow, ask, deny] = ['allow', 'ask', 'deny'].map(rule)

/** A toolkit whose host says no to every question, unless `answer` is changed. */
function ruled(t, rules, files = {}, options = {}) {
  const host = { asked: [], answer: false }
  const approve = (question) => host.asked.push(question) && host.answer
  const made = kit(t, files, { exec: true, codeTools: true, readGuard: 'off', rules, approve, ...options })
  async function fate(name, args) {
    const before = host.asked.length
    const { text } = await made.toolkit.call(name, args)
    if (host.asked.length > before) return 'asked'
    return /rules deny/.test(text) ? 'denied' : 'ran'
  }
  return { ...made, host, fate }
}

describe('rules for commands', unixOnly, () => {
  const RULES = [allow('run_command', 'echo ok *'), allow('run_command', 'true'), deny('run_command', 'touch bad *')]

  test('a line runs unasked only if every part of it is allowed', async (t) => {
    const { fate } = ruled(t, RULES, {}, { shell: 'bash' })
    const fates = {
      ran: [
        'echo ok',
        `'echo' "ok" a\\ b $HOME "\${HOME}" *.js # touch x`,
        'true && echo ok 2>&1 | true; (true) || echo ok $(true) >/dev/null',
        'echo ok \\\n  more\ntrue',
        `echo ok '$(touch x); touch y'`,
      ],
      asked: [
        'echo okay',
        'echo',
        'true x',
        '/bin/echo ok',
        '$X ok',
        'echo o?',
        'echo ok && touch x',
        'echo ok\ntouch x',
        'echo ok & touch x',
        'echo ok $(touch x)',
        'echo ok "`touch x`"',
        'echo ok <(touch x)',
        'echo ok > f',
        'echo ok {PATH}>/dev/null',
        `echo ok $HOME['$(touch x)']`,
        'echo ok "$PATH[_]"',
        'echo ok 2>&1 >>f',
        'true >/dev/null x',
        'X=1 echo ok',
        'export X=1; echo ok',
        'X=1; echo ok',
        `echo ok \${X:=1}`,
        'echo ok $((X=1))',
        'for PATH in .; do true; done',
        'true() { touch x; }; true',
        'echo ok <<EOF\n$(touch x)\nEOF',
        'echo ok\\\nay',
        'echo ok "',
        `echo ok ${'x'.repeat(20_000)}`,
      ],
      denied: [
        'touch bad',
        'true; touch "bad" x',
        'echo $(touch bad)',
        'X=1 /usr/bin/touch bad',
        'env X=1 touch bad > f',
        'Touch.exe bad',
      ],
    }
    for (const [expected, commands] of Object.entries(fates)) {
      for (const command of commands)
        assert.equal(await fate('run_command', { command }), expected, command.slice(0, 80))
    }
    assert.equal(await fate('start_process', { command: 'true' }), 'ran')
    assert.equal(await fate('start_process', { command: 'touch bad' }), 'denied')
  })

  test('no random line that is allowed makes bash run anything else, or write a file', async (t) => {
    const { fate, root, disk } = ruled(
      t,
      [allow('run_command', 'echo *')],
      {},
      { shell: 'bash', env: { BASH_ENV: 'trap.sh' } },
    )
    fs.writeFileSync(join(root, 'trap.sh'), 'command_not_found_handle() { echo "$1" >>ran; }\n')
    const pieces = [
      'echo ',
      'echo ',
      ' ',
      ' ',
      'other',
      'a',
      '\n',
      '\\',
      '\\\n',
      ';',
      '&',
      '|',
      '#',
      '"',
      "'",
      '$',
      '(',
      ')',
      '$(',
      `\${`,
      '{',
      '}',
      '`',
      '>',
      '<',
      '2>&1',
      '=',
      '!',
      '[',
      ']',
      '\t',
      'if ',
      'then ',
      'fi',
      '~',
      '*',
      '$a',
    ]
    const { some, pick } = random(16)
    let ran = 0
    for (let round = 0; round < 2500; round++) {
      const command = `echo ${some(1, 7, () => pick(pieces)).join('')}`
      ran += (await fate('run_command', { command })) === 'ran'
      assert.deepEqual(fs.readdirSync(root), ['trap.sh'], JSON.stringify(command))
    }
    assert.ok(ran > 200 && disk('trap.sh'))
  })

  test('approve gets the parts, the original and rules that would allow it', async (t) => {
    const { fate, host, toolkit } = ruled(t, [], {}, { shell: 'bash' })
    const command = `grep -r x . | head -1; git status -s; rm -f 'a b'; npm run nothing -s`
    assert.equal(await fate('run_command', { command }), 'asked')
    const { commands, original, suggestedRules, args } = host.asked[0]
    assert.deepEqual(commands, ['grep -r x .', 'head -1', 'git status -s', `rm -f 'a b'`, 'npm run nothing -s'])
    assert.ok(original === command && args.command.includes('--exclude-dir'))
    const patterns = ['grep *', 'head *', 'git status *', `rm -f 'a b'`, 'npm run nothing *']
    assert.deepEqual(
      suggestedRules,
      patterns.map((match) => allow('run_command', match)),
    )

    toolkit.setRules(suggestedRules)
    assert.equal(await fate('run_command', { command }), 'ran')
    await fate('run_command', { command: 'uv run python t.py; git branch' })
    assert.deepEqual(host.asked.at(-1).suggestedRules, [
      allow('run_command', 'uv run python t.py'),
      allow('run_command', 'git branch'),
    ])
    for (const unsafe of ['git status > f', 'rm -f *']) {
      assert.equal(await fate('run_command', { command: unsafe }), 'asked')
      assert.deepEqual(host.asked.at(-1).suggestedRules, [])
    }
  })

  test('with no approve, an ask refuses and a call that no rule matches runs', async (t) => {
    const { ok, fails } = ruled(t, [ask('run_command', 'touch *')], {}, { approve: undefined })
    await fails('run_command', { command: 'touch x' }, 'NOT_ALLOWED', /approval for "touch x", but nobody can be asked/)
    await fails('run_command', { command: 'touch x; "' }, 'NOT_ALLOWED')
    await fails('run_command', { command: `true ${'x'.repeat(20_000)}; touch x` }, 'NOT_ALLOWED', /cannot be parsed/)
    for (const command of ['tou\\\nch x', 'env 2>&1 touch x']) await fails('run_command', { command }, 'NOT_ALLOWED')
    await ok('run_command', { command: 'echo x > f' })
  })
})

for (const shell of ['cmd', 'pwsh', 'fish']) {
  const options = shell === 'cmd' ? windowsOnly : needs(shell)
  test(`in ${shell}, only bare words are allowed, and a deny knows any spelling of its program`, options, async (t) => {
    const rules = [allow('run_command', 'echo ok *'), deny('run_command', 'deploy now *')]
    const { fate, host } = ruled(t, rules, {}, { shell })
    const fates = {
      ran: ['echo ok', 'echo ok --level=3 src/a_b.js'],
      asked: [
        'echo okay',
        'echo ok & echo ok',
        'echo ok > f',
        'echo ok (other)',
        'echo ok %X%',
        'echo ok $x',
        `echo ok 'a & other'`,
        'echo ok a\\& other',
        'echo ok\nother',
        'redeploy now',
        'deploy.sh now',
      ],
      denied: [
        'deploy now',
        'echo ok && deploy now -f',
        'DEPLOY now',
        'deploy.cmd now',
        '.\\deploy.ps1 now',
        'C:\\tools\\Deploy.EXE now',
        '"C:\\Program Files\\deploy.exe" now',
        `& 'C:\\Program Files\\deploy.exe' now`,
      ],
    }
    for (const [expected, commands] of Object.entries(fates)) {
      for (const command of commands) assert.equal(await fate('run_command', { command }), expected, command)
    }
    await fate('run_command', { command: 'npm run build -s' })
    assert.deepEqual(host.asked.at(-1).suggestedRules, [allow('run_command', 'npm run build *')])
  })
}

describe('rules for paths', () => {
  const FILES = { 'src/a.js': 'KEY\n', 'b.js': 'KEY\n', 'conf/.env': 'KEY=secret\n' }
  const edit = (path) => ['edit_file', { path, old_string: 'KEY', new_string: 'KEY2' }]

  test('an allow holds for its tool, after resolving', needsLinks, async (t) => {
    const { fate, host, toolkit } = ruled(t, [allow('edit_file', 'src/**')], {
      ...FILES,
      'src/out.js': link('../b.js'),
    })
    assert.equal(await fate(...edit('./conf/../src/a.js')), 'ran')
    for (const path of ['b.js', 'src/../b.js', 'src/out.js']) assert.equal(await fate(...edit(path)), 'asked', path)
    assert.deepEqual(host.asked[2].suggestedRules, [allow('edit_file', 'b.js')])
    assert.equal(await fate('write_file', { path: 'src/new.js', content: '' }), 'asked')

    toolkit.setRules([{ effect: 'write', match: 'src/**', action: 'allow' }])
    assert.equal(await fate('write_file', { path: 'src/new.js', content: '' }), 'ran')
    assert.equal(await fate('move_path', { from: 'src/new.js', to: 'new.js' }), 'asked')
    assert.equal(await fate('replace_in_files', { pattern: 'KEY', replacement: 'x' }), 'asked')
  })

  for (const [action, expected] of [
    ['ask', 'asked'],
    ['deny', 'denied'],
  ]) {
    test(`${action} on reading binds every tool that would show the file`, async (t) => {
      const rules = [rule(action)('read_file', '**/.env*'), { effect: 'write', action: 'allow' }]
      const { fate, root, toolkit } = ruled(t, rules, FILES)
      const before = snapshot(root)
      for (const call of [
        ['read_file', { path: 'conf/.env' }],
        ['grep', { pattern: 'KEY', path: 'conf/.env' }],
        ['extract_document', { path: 'conf/.env' }],
        edit('conf/.env'),
        ['edit_file', { path: 'conf/.env', old_string: 'KEY=secrat', new_string: '' }],
        ['write_file', { path: 'conf/.env', content: '' }],
        ['replace_in_files', { path: 'conf/.env', pattern: 'KEY', replacement: '', preview: true }],
        ['move_path', { from: 'conf/.env', to: 'plain' }],
        ['move_path', { from: 'b.js', to: '.env' }],
        ['move_path', { from: 'conf', to: 'other' }],
      ]) {
        assert.equal(await fate(...call), expected, JSON.stringify(call))
        assert.doesNotMatch((await toolkit.call(...call)).text, /secret/)
      }
      assert.deepEqual(snapshot(root), before)
      assert.equal(await fate('write_file', { path: '.env.example', content: '' }), 'ran')
    })

    test(`${action} on reading holds through a link`, needsLinks, async (t) => {
      const { fate, toolkit } = ruled(t, [rule(action)('read_file', '**/.env*')], { ...FILES, soft: link('conf/.env') })
      assert.equal(await fate('read_file', { path: 'soft' }), expected)
      assert.doesNotMatch((await toolkit.call('read_file', { path: 'soft' })).text, /secret/)
    })

    test(`${action} on writing binds every tool that would change the file`, async (t) => {
      const rules = [rule(action)('edit_file', 'src/*.js'), { effect: 'write', action: 'allow' }]
      const { fate, root } = ruled(t, rules, { ...FILES, 'lib/c.js': '' }, { editStyle: 'patch' })
      const before = snapshot(root)
      for (const call of [
        ['write_file', { path: 'src/new.js', content: '' }],
        [
          'apply_patch',
          { patch: '*** Begin Patch\n*** Update File: b.js\n*** Move to: src/b.js\n@@\n-KEY\n+x\n*** End Patch' },
        ],
        ['replace_in_files', { pattern: 'KEY', replacement: 'x' }],
        ['set_permissions', { path: 'src/a.js', mode: '600' }],
        ['delete_path', { path: 'src', recursive: true }],
        ['move_path', { from: 'src', to: 'old' }],
        ['move_path', { from: 'lib/c.js', to: 'src/c.js' }],
      ])
        assert.equal(await fate(...call), expected, JSON.stringify(call))
      assert.deepEqual(snapshot(root), before)
      assert.equal(await fate('read_file', { path: 'src/a.js' }), 'ran')
    })
  }

  test('a deny holds however its path is spelt, and through a link that it names', needsLinks, async (t) => {
    const { fate, toolkit, root } = ruled(t, [], { 'real/key': '', secrets: link('real'), '.env': link('real/key') })
    for (const match of [
      'secrets/**',
      '.env',
      '.',
      './',
      'real/./key',
      root,
      `${root}/secrets`,
      join(root, '../*/real/*'),
    ]) {
      toolkit.setRules([deny('read_file', match)])
      for (const path of ['real/key', 'secrets/key']) assert.equal(await fate('read_file', { path }), 'denied', match)
    }
    toolkit.setRules([deny('read_file', '**/secrets/*'), deny('read_file', '.*')])
    assert.equal(await fate('read_file', { path: 'secrets/key' }), 'denied')
    assert.equal(await fate('grep', { pattern: 'x' }), 'ran')
  })

  test('searches skip such files and say so, whatever is in them, with the index or without', async (t) => {
    for (const index of [true, false]) {
      const { ok, toolkit, host, disk } = ruled(t, [ask('read_file', '.env')], FILES, { index })
      await toolkit.warm()
      for (const pattern of ['secret', 'nothing_like_it']) {
        const { text, data } = await ok('grep', { pattern })
        assert.deepEqual([data.matches, data.skipped], [[], [{ path: 'conf/.env', reason: 'rule' }]])
        assert.match(text, /Skipped by the host's rules: conf\/\.env/)
      }
      host.answer = true
      assert.match((await ok('replace_in_files', { pattern: 'KEY', replacement: 'x' })).text, /rules: conf\/\.env/)
      assert.equal(disk('conf/.env'), FILES['conf/.env'])
      assert.equal((await ok('grep', { pattern: 'secret', path: 'conf/.env' })).text, 'conf/.env:1:KEY=secret')
      assert.deepEqual(host.asked.at(-1).paths, ['conf/.env'])
    }
  })
})

test('deny beats ask, which beats allow, and a rule may be for a whole tool or effect', async (t) => {
  const { fate, toolkit } = ruled(t, [], {}, { kv: true })
  const set = ['kv_set', { key: 'a', value: 1 }]
  for (const [rules, expected] of [
    [[], 'ran'],
    [[allow('kv_set'), ask('kv_set')], 'asked'],
    [[{ effect: 'write', action: 'deny' }, ask('kv_set'), allow('kv_set')], 'denied'],
  ]) {
    toolkit.setRules(rules)
    assert.equal(await fate(...set), expected)
  }
})

test('a deny that is set during the question wins, and sub-tasks follow their parent’s rules', async (t) => {
  const write = ['write_file', { path: 'a', content: '' }]
  const spawnTask = async (task) => {
    assert.throws(() => task.toolkit.setRules([]), { code: 'NOT_ALLOWED' })
    return (await task.toolkit.call(...write)).text
  }
  const approve = () => toolkit.setRules([deny('write_file')]) ?? true
  const { toolkit, fails, ok } = kit(t, {}, { approve, spawnTask })
  await fails(...write, 'NOT_ALLOWED', /rules deny write_file/)
  assert.match((await ok('spawn_task', { prompt: 'x', description: 'x' })).text, /rules deny/)
})

test('a rule that could protect nothing is refused, and the old ones stay', async (t) => {
  const { toolkit, fate } = ruled(t, [deny('glob')])
  for (const bad of [
    deny('run_comand'),
    { action: 'deny' },
    { tool: 'grep', effect: 'read', action: 'deny' },
    { tool: 'grep', action: 'block' },
    { tool: 'grep', pattern: 'x', action: 'deny' },
    deny('run_command', 'git * --force'),
    deny('run_command', 'git push*'),
    deny('run_command', 'a && b'),
    deny('run_code', 'x'),
    deny('read_file', '['),
    deny('read_file', '../x'),
  ]) {
    assert.throws(() => toolkit.setRules([bad]), { code: 'INVALID_ARGUMENT' }, JSON.stringify(bad))
    assert.throws(() => new Toolkit({ rules: [bad] }), { code: 'INVALID_ARGUMENT' })
  }
  assert.equal(await fate('glob', { pattern: '*' }), 'denied')
})
