import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { test } from 'node:test'
import { snapshot, top, tree } from './helpers.mjs'

const cli = (args, options) =>
  spawnSync(process.execPath, [join(top, 'js/cli.js'), ...args], { encoding: 'utf8', ...options })

test('tools lists what is switched on', () => {
  assert.match(cli(['tools']).stdout, /^read_file\(path, /)
  assert.doesNotMatch(cli(['tools']).stdout, /^write_file/m)
  assert.ok(JSON.parse(cli(['tools', '--write', '--json']).stdout).some((tool) => tool.name === 'write_file'))
})

test('call prints the text, and edits with no read guard', (t) => {
  const root = tree(t, { a: 'one\n' })
  assert.equal(cli(['call', 'grep', '{"pattern":"one"}'], { cwd: root }).stdout, 'a:1:one\n')
  const edit = cli(['call', 'edit_file', '-', '--root', root, '--write', '--json'], {
    input: '{"path":"a","old":"one","new":"two"}',
  })
  assert.deepEqual([edit.status, JSON.parse(edit.stdout).data.replacements, snapshot(root)], [0, 1, { a: 'two\n' }])
})

test('a failed call exits with 1, and a wrong command line with 2', (t) => {
  const cwd = tree(t)
  const refused = cli(['call', 'write_file', '{"path":"a","content":""}'], { cwd })
  assert.deepEqual([refused.status, refused.stdout], [1, ''])
  assert.match(refused.stderr, /^NOT_ALLOWED: .*--write/)
  assert.equal(JSON.parse(cli(['call', 'glob', '{oops', '--json']).stdout).error.code, 'INVALID_ARGUMENT')
  for (const args of [[], ['call'], ['tools', '--nope'], ['tools', '--root', join(cwd, 'missing')]])
    assert.equal(cli(args).status, 2)
  assert.match(cli(['--help']).stdout, /^Usage/)
})

test('--preset sets the defaults for a coding agent', (t) => {
  const cwd = tree(t, { a: 'one\n' })
  assert.equal(cli(['call', 'read_file', '{"path":"a"}', '--preset', 'coding'], { cwd }).stdout, '1\tone\n')
  assert.equal(cli(['tools', '--preset', 'cooking']).status, 2)
})
