import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { safeCommand } from '../index.js'
import { kit, needs, random, snapshot, tree, unixOnly } from './helpers.mjs'

const FILES = Object.fromEntries(
  [
    'a',
    'b',
    'build',
    'src/a',
    'src/é x.js',
    'src/dist/a',
    'src/distant/b',
    'node_modules/a',
    'node_modules/p/q/b',
    '.git/a',
  ].map((name) => [name, 'needle\n-r\n']),
)
const hasRipgrep = !needs('rg').skip

for (const command of [
  'grep -r needle .',
  'grep -rnE "need(le)?" src a',
  'grep -e -r -R -- .',
  'grep needle . --recursive -l',
  "LC_ALL=C grep -d recurse --include='*.js' needle . 2>/dev/null | sort",
  'echo é; if true; then grep -rl needle *; fi # grep -r',
  'find .',
  'find . -name a -o -name b',
  'find . -name a -print -o -name b',
  'find . -maxdepth 2 -type f > /dev/stdout',
  'find . -mindepth 3',
  'find -L src . \\( -name a -o -name b \\) -exec echo {} \\;',
  'find . ! -name a -type f -exec ls {} + && find src -name "*.js"',
  '(cd src; find . -type f) | cat',
  'find . \\\n -name b',
  'rg needle',
  'rg --files --hidden . | cat',
  'rg -l -g "*.js" -g a needle .',
]) {
  const skip = unixOnly.skip || (command.startsWith('rg') && !hasRipgrep && 'needs ripgrep')
  test(`${JSON.stringify(command)} gives the same output, less the heavy folders`, { skip }, (t) => {
    const cwd = tree(t, FILES)
    const lines = (line) => {
      const { stdout, stderr } = spawnSync('sh', ['-c', `{ ${line}\n} | cat`], {
        cwd,
        encoding: 'utf8',
        stdio: ['ignore', 'pipe', 'pipe'],
      })
      assert.equal(stderr, '')
      return stdout.split('\n').sort()
    }
    const [original, rewritten] = [lines(command), lines(safeCommand(command))]
    assert.deepEqual(
      rewritten,
      original.filter((line) => !/(^|\/)(node_modules|\.git|dist)(\/|$)/.test(line)),
    )
    assert.notEqual(safeCommand(command), command)
    assert.ok(rewritten.length > 1)
  })
}

test('what is quoted, names a heavy folder, or cannot be understood is left alone', () => {
  for (const command of [
    'echo "grep -r x ." \'find .\'',
    'git commit -m "$(find . -name x)"',
    'cat <<EOF\nfind .\nEOF',
    'grep needle a',
    'grep -e -r a',
    'grep -- -r a',
    'git grep -r x',
    'ls | rg x',
    'grep -r x node_modules/p',
    'grep -r x node_mod*',
    'grep -r x d*',
    'find . -iname DIST',
    'rg x "./dist"',
    'cd node_modules && grep -r x .',
    'for d in src dist; do (cd $d; find .); done',
    'find . -name node_modules',
    'grep -r x "$DIR"',
    'find . -name x -delete',
    'find . 2>/dev/null -delete',
    'find . -depth',
    'find() { :; }; find .',
    'grep -r "unclosed',
    `${'$('.repeat(5000)}find .`,
    '',
    'find \ud800"',
  ]) {
    assert.equal(safeCommand(command), command)
  }
  assert.throws(() => safeCommand(5), { code: 'INVALID_ARGUMENT' })
})

test('any text comes back with nothing but exclusions added, and still parses', unixOnly, () => {
  const pieces = [
    'find .',
    'grep -r x',
    'rg y',
    ' -name a',
    ' -o',
    ';',
    ' | ',
    '\n',
    '"',
    "'",
    '\\',
    '(',
    ')',
    ' $x',
    ' é',
    ' >f',
    '#',
    '{ ',
    ' }',
    '`',
    ' &',
  ]
  const { pick, some } = random(5)
  const parses = (line) => spawnSync('bash', ['-n', '-c', line]).status === 0
  let rewritten = 0
  for (let round = 0; round < 1500; round++) {
    const command = some(1, 6, () => pick(pieces)).join('')
    const safe = safeCommand(command)
    const bare = (line) =>
      line.replace(/ --exclude-dir=[\w.-]+| '--glob=![^']+'| -not \\\( -path '[^']+' -type d -prune \\\)| \\[()]/g, '')
    assert.equal(bare(safe), bare(command))
    if (safe !== command && rewritten++ < 200) assert.equal(parses(safe), parses(command), JSON.stringify(command))
  }
  assert.ok(rewritten > 100)
})

test('a toolkit rewrites a search and says so, unless told not to', unixOnly, async (t) => {
  const run = async (options, cwd) =>
    (
      await kit(t, FILES, { exec: true, shell: 'sh', ...options }).ok('run_command', {
        command: 'grep -rl needle .',
        cwd,
      })
    ).text
  assert.match(await run(), /^(\.\/[^n][^\n]*\n)+\[The search was rewritten/)
  assert.match(await run({ safeCommands: false }), /\.\/node_modules\/a/)
  assert.doesNotMatch(await run({}, 'node_modules'), /rewritten/)
})

test('a search whose output or status is acted on is left alone', () => {
  for (const command of [
    'grep -rl old src | xargs sed -i s/old/new/',
    'grep -rl old src | sort | while read -r name; do rm "$name"; done',
    'grep -rl old src | tee list.txt',
    'grep -rl old src | ./scripts/sort',
    './scripts/grep -r old src',
    '. ./strict.sh; grep -r old src',
    'source strict.sh; grep -r old src; rm a',
    'grep -r old src; eval "$ON_RESULT"',
    'grep -rl old src | sort -o list.txt',
    'grep -rl old src > list.txt',
    '{ find . -type f; } > list.txt',
    '(find . -type f) | cpio -o',
    'grep -rq old src || echo CLEAN',
    'grep -r old src && echo FOUND',
    'grep -r old src | head && echo FOUND',
    'grep -rq old src',
    '! grep -r old src',
    'if grep -r old src; then echo FOUND; fi',
    'while rg old; do sleep 1; done',
    'grep -r old src; echo $?',
    'set -e; grep -r old src; touch done',
    "find . -name '*.pyc' -exec rm {} +",
    "find . -name '*.js' -exec sed -i s/a/b/ {} \\;",
    'find . -fprint list.txt',
    'search() { grep -r old src; }; search > list.txt',
  ]) {
    assert.equal(safeCommand(command), command)
  }
})

test('a command that acts on a search reaches the heavy folders', unixOnly, async (t) => {
  const files = { 'src/build/a.js': 'old\n', 'src/__pycache__/b.pyc': '' }
  const { ok, root } = kit(t, files, { exec: true, shell: 'sh' })
  const run = async (command) => (await ok('run_command', { command })).data.stdout
  assert.equal(await run('grep -rq old src || echo CLEAN'), '')
  await run('grep -rl old src | xargs sed -i.pyc s/old/new/')
  await run("find . -name '*.pyc' -exec rm {} +")
  assert.deepEqual(snapshot(root), { 'src/__pycache__/': '', 'src/build/a.js': 'new\n' })
})
