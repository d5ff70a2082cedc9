// Searches ignore what git ignores.

import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { kit, link, needs, plant, random, unixOnly } from './helpers.mjs'
import { gitIn, repository, withEnvironment } from './repositories.mjs'

const withGit = needs('git')
const withGitOnUnix = { skip: withGit.skip || unixOnly.skip }

const needles = (...names) => Object.fromEntries(names.map((name) => [name, 'needle']))

test('a root below the top of a repository has the rules and the tracked files from above', withGit, async (t) => {
  const tracked = { '.gitignore': '*.log\n/packages/app/gen\n/top', 'packages/.gitignore': 'app/*.tmp\n!b.log' }
  const inApp = needles('a.log', 'a.tmp', 'b.log', 'excluded', 'gen/a', 'hidden', 'top')
  const { top, open } = repository(t, {
    ...tracked,
    ...needles('packages/app/build/a', 'packages/app/c.log', 'outside'),
  })
  plant(join(top, 'packages/app'), inApp)
  plant(top, { '.git/info/exclude': 'packages/*/excluded', '.ignore': 'hidden' })
  const { found, ok } = open('packages/app')
  assert.deepEqual(await found(), ['b.log', 'build/a', 'c.log', 'top'])
  assert.doesNotMatch(JSON.stringify(await ok('grep', { pattern: '.' })), /outside|packages/)
})

test('outer rules that ignore the root are dropped, and what is tracked still counts', withGit, async (t) => {
  const { top, open } = repository(t, { '.gitignore': '*', 'code/app/vendor/a': 'needle' })
  plant(join(top, 'code/app'), { '.gitignore': '*.log', ...needles('a.log', 'dist/a', 'src/a') })
  assert.deepEqual(await open('code/app').found(), ['src/a', 'vendor/a'])
})

test('outer rules stop at a nested repository, and .ignore files do not', withGit, async (t) => {
  const { top, environment, open } = repository(t, { '.gitignore': '*.log', '.ignore': '*.snap' }, needles('a.log'))
  const inner = plant(join(top, 'inner'), { '.gitignore': '*.tmp', ...needles('a.log', 'a.snap', 'a.tmp') })
  gitIn(inner, environment)('init', '--quiet')
  assert.deepEqual(await open().found(), ['inner/a.log'])
})

test('.ignore outranks .gitignore, with or without a repository, and hides no tracked file', withGit, async (t) => {
  const rules = { '.ignore': '*.snap\n!a.log', 'd/.gitignore': '*.log\n!*.snap' }
  const files = needles('d/a.log', 'd/a.snap', 'd/b.log')
  assert.deepEqual(
    await repository(t, { ...rules, ...needles('kept.snap') }, files)
      .open()
      .found(),
    ['d/a.log', 'kept.snap'],
  )
  const { ok, toolkit, root } = kit(t, { ...rules, ...files })
  await toolkit.warm()
  assert.equal((await ok('grep', { pattern: 'needle', output: 'files' })).text, 'd/a.log')
  fs.appendFileSync(join(root, '.ignore'), '\n!b.log')
  assert.equal((await ok('grep', { pattern: 'needle', output: 'files' })).text, 'd/a.log\nd/b.log')
})

test("the user's excludes file is found wherever git finds it", withGitOnUnix, async (t) => {
  const setting = '[core]\n\texcludesFile = ~/rules\n'
  const included = (header) => ({ '.gitconfig': `${header}\npath = more/config\n`, 'more/config': setting })
  const places = [
    { '.config/git/ignore': '*.log' },
    { '.gitconfig': setting },
    { '.config/git/config': setting },
    { '.gitconfig': link('dotfiles/config'), 'dotfiles/config': setting },
    { '.gitconfig': '\ufeff[CORE]\r\n  ExcludesFile = "~/ru\\\r\nles" ; why\r\n' },
    { '.gitconfig': '[core]\nexcludesfile = /dev/null\n', '.config/git/ignore': '*.log' },
    { '.gitconfig': '[core]\nexcludesfile =\n', '.config/git/ignore': '*.log' },
    { '.gitconfig': '[core "other"]\nexcludesfile = ~/rules\n' },
    included('[include]'),
    ...['gitdir:top/', 'gitdir:TOP/', 'gitdir/i:TOP/', 'gitdir:~/', 'gitdir:./', 'onbranch:ma*', 'onbranch:other'].map(
      (condition) => included(`[includeIf "${condition}"]`),
    ),
    ...['work', 'play'].map((name) => included(`[includeIf "hasconfig:remote.*.url:/srv/${name}/**"]`)),
  ]
  const counts = [0, 0]
  for (const files of places) {
    const { home, git, open } = repository(t, {}, needles('a.log'))
    git('remote', 'add', 'origin', '/srv/work/app')
    plant(home, { rules: '*.log', ...files })
    const expected = git('ls-files', '--others', '--exclude-standard').split('\n').filter(Boolean)
    assert.deepEqual(await open().found(), expected, JSON.stringify(files))
    counts[expected.length]++
  }
  assert.deepEqual(counts, [10, 8])
})

test("git's environment variables move its configuration", withGit, async (t) => {
  const { home, top, environment } = repository(t, {}, needles('a.log', 'b'))
  const rules = join(home, 'xdg/git/ignore').replaceAll('\\', '/')
  plant(home, { 'xdg/git/ignore': '*.log', config: `[core]\nexcludesFile = ${rules}` })
  const config = join(home, 'config')
  for (const [variables, expected] of [
    [{ XDG_CONFIG_HOME: join(home, 'xdg') }, 'b'],
    [{ GIT_CONFIG_GLOBAL: config }, 'b'],
    [{ GIT_CONFIG_SYSTEM: config, GIT_CONFIG_NOSYSTEM: undefined }, 'b'],
    [{ GIT_CONFIG_SYSTEM: config }, 'a.log\nb'],
  ]) {
    const { ok } = withEnvironment({ ...environment, ...variables }, () => kit(t, {}, { root: top }))
    assert.equal((await ok('glob', { pattern: '*' })).text, expected, JSON.stringify(variables))
  }
})

test('a configuration that makes no sense is reported without being quoted', withGit, async (t) => {
  for (const config of ['SECRET [', '[include]\npath = .gitconfig # SECRET']) {
    const { home, open } = repository(t, needles('a'))
    plant(home, { '.gitconfig': config })
    const { text } = await open().ok('grep', { pattern: 'needle' })
    assert.match(
      text,
      /^a:1:needle\n\[Not searched: What git's configuration .*\.gitconfig is (not valid|past the limit)/,
    )
    assert.doesNotMatch(text, /SECRET/)
  }
})

test('core.ignorecase applies to the rules and to what is tracked', withGit, async (t) => {
  const { git, top, open } = repository(t, { '.gitignore': '*.LOG', 'Kept.log': 'needle' }, needles('a.log'))
  fs.renameSync(join(top, 'Kept.log'), join(top, 'kept.log'))
  const { found } = open()
  git('config', 'core.ignorecase', 'false')
  assert.deepEqual(await found(), ['a.log', 'kept.log'])
  git('config', 'core.ignorecase', 'true')
  assert.deepEqual(await found(), ['kept.log'])
})

test('a worktree has its own index and configuration, and shares info/exclude', withGit, async (t) => {
  const { git, top, home, environment, open } = repository(t, needles('a'))
  git('commit', '--quiet', '--message', 'First')
  git('worktree', 'add', '--quiet', '../second')
  git('config', 'extensions.worktreeConfig', 'true')
  plant(top, { '.git/info/exclude': '*.log' })
  const second = plant(join(top, '../second'), needles('a.log', 'a.tmp', 'build/b'))
  plant(home, { rules: '*.tmp' })
  gitIn(second, environment)('add', 'build')
  gitIn(second, environment)('config', '--worktree', 'core.excludesFile', '~/rules')
  assert.deepEqual(await open('../second').found(), ['a', 'build/b'])
})

test('a linked worktree inside the root is skipped unless it is named', withGit, async (t) => {
  const { git, open } = repository(t, needles('a'))
  git('commit', '--quiet', '--message', 'First')
  git('worktree', 'add', '--quiet', 'trees/second')
  const { ok, found, files, toolkit } = open()
  for (const _ of ['without the index', 'with it']) {
    assert.equal((await ok('grep', { pattern: 'needle' })).text, 'a:1:needle')
    assert.match((await ok('list_directory', { depth: 3 })).text, /trees\/second\/ \(not entered\)$/)
    assert.match((await ok('grep', { pattern: 'absent' })).text, /Skipped: trees\/second\//)
    assert.deepEqual(await found({ path: 'trees/second' }), ['trees/second/a'])
    assert.deepEqual(await files({ pattern: 'trees/second/*' }), ['trees/second/a'])
    assert.deepEqual(await found({ include_ignored: true }), ['a', 'trees/second/a'])
    await toolkit.warm()
  }
  // Here it repeats nothing that is searched, so every result names it.
  git('worktree', 'add', '--quiet', '../others/third')
  const { data } = await open('../others').ok('grep', { pattern: 'needle' })
  assert.deepEqual(data.skipped, [{ path: 'third', reason: 'worktree' }])
})

test('naming a skipped folder lifts only the rule that hid it', async (t) => {
  const inside = ['a.js', 'a.log', '.env', 'node_modules/b', 'coverage/c']
  const names = ['out', 'dist', 'gen/deep'].flatMap((folder) => inside.map((name) => `${folder}/${name}`))
  const rules = { '.gitignore': 'out/\n*.log\n.env\ngen/**', '.venv/.gitignore': '*' }
  const { ok, toolkit } = kit(t, { ...rules, ...needles(...names, '.venv/lib/a.py', '.venv/lib/a.log') })
  const found = async (more) =>
    (await ok('grep', { pattern: 'needle', output: 'files', ...more })).data.files.map((file) => file.path)
  for (const _ of ['without the index', 'with it']) {
    for (const path of ['out', 'dist', 'gen/deep']) {
      assert.deepEqual(await found({ path }), [`${path}/a.js`])
      assert.deepEqual(await found({ glob: `${path}/**` }), [`${path}/a.js`])
      assert.deepEqual(await found({ path: `${path}/coverage` }), [`${path}/coverage/c`])
    }
    assert.deepEqual(await found({ path: '.venv' }), ['.venv/lib/a.py'])
    await toolkit.warm()
  }
})

for (const index of [true, { watch: false }, false]) {
  test(
    `a change to any file of rules outside the root shows at once, with index: ${JSON.stringify(index)}`,
    withGit,
    async (t) => {
      const names = ['a', 'b', 'c', 'd', 'e', 'f', 'g'].map((name) => `deep/${name}.x`)
      const { home, top, git, environment, open } = repository(t, {}, needles(...names.map((name) => `app/${name}`)))
      const { found, toolkit } = open('app', { index })
      plant(home, { other: 'a.x\ne.x', more: '[core]\nignorecase' })
      const steps = [
        [() => plant(home, { '.config/git/ignore': 'a.x' }), 1],
        [() => plant(top, { '.gitignore': 'b.x\nF.X' }), 2],
        [() => plant(top, { '.git/info/exclude': 'c.x' }), 3],
        [() => plant(top, { '.ignore': 'd.x' }), 4],
        [() => git('config', '--global', 'core.excludesFile', '~/other'), 5],
        [() => git('config', 'include.path', '~/more'), 6],
        [() => plant(home, { more: '[core]\nignorecase = no' }), 5],
        [() => gitIn(join(top, 'app'), environment)('init', '--quiet') || plant(home, { other: 'a.x' }), 1],
      ]
      for (const [change, hidden] of steps) {
        // What is older than the clock's tick is remembered.
        await sleep(70)
        await toolkit.warm()
        await found()
        change()
        assert.deepEqual(await found(), names.slice(hidden), String(change))
      }
    },
  )
}

// No two names differ only in case, since core.ignorecase says that they cannot.
const FOLDERS = ['a', 'b', 'C', 'build', 'vendor']
const FILES = ['e', 'ee', 'a.x', 'd.x', 'G.X', 'é f']
const RULES =
  `a /a b/ B c *.x *.X !a !*.x a/b **/e a/** !b/ e* /*.x [ad].x */e build !build/ vendor/* !e * !*/ é* /*/b/ ?.x`.split(
    ' ',
  )

/** Makes a random repository, and gives a function that changes it at random. */
function randomRepository(t, { int, pick, some }) {
  const made = repository(t, {}, {}, { init: int(4) ? [] : ['--object-format=sha256'] })
  const { top, home, git, environment } = made
  const folder = (least = 0) => some(least, 3, () => `${pick(FOLDERS)}/`).join('')
  const lines = () => some(1, 3, () => pick(RULES)).join('\n')
  const paths = some(40, 40, () => folder() + pick(FILES))
  plant(top, needles(...paths))

  // A nested repository is made before anything is added, so no path belongs to two.
  const nested = int(2) ? pick(paths.filter((path) => path.includes('/'))).replace(/[^/]+$/, '') : undefined
  if (nested) gitIn(join(top, nested), environment)('init', '--quiet')
  const gitFor = (path) => (nested && path.startsWith(nested) ? [nested, path.slice(nested.length)] : ['', path])
  const inOwner = (path, ...args) => {
    const [owner, rest] = gitFor(path)
    gitIn(join(top, owner), environment)('update-index', ...args, '--', rest)
  }
  const changes = [
    () => inOwner(pick(paths), '--add'),
    () => inOwner(pick(paths), '--add'),
    () => inOwner(pick(paths), '--add'),
    () => inOwner(pick(paths), '--force-remove'),
    () => plant(top, { [`${folder().split('/').slice(int(3)).join('/')}.gitignore`]: lines() }),
    () => plant(top, { '.gitignore': lines() }),
    () => plant(top, { [`${gitFor(pick(paths))[0]}.git/info/exclude`]: lines() }),
    () => plant(home, { '.config/git/ignore': pick(RULES) }),
    () => git('config', 'core.ignorecase', pick(['true', 'false'])),
    () => git('update-index', ...pick([['--split-index'], ['--no-split-index'], ['--index-version', '4']])),
  ]
  return { ...made, paths, gitFor, change: () => pick(changes)() }
}

/** What git lists in `folder`, with the content of each nested repository that it lists. */
function listedByGit(folder, environment) {
  const output = gitIn(folder, environment)('ls-files', '-z', '--cached', '--others', '--exclude-standard')
  const inside = (path) => listedByGit(join(folder, path), environment).map((name) => path + name)
  return output
    .split('\0')
    .filter(Boolean)
    .flatMap((path) => (path.endsWith('/') ? inside(path) : path))
}

test(
  'on random repositories, what is found is what git lists, but for the heavy folders that are reported',
  withGit,
  async (t) => {
    const first = Number(process.env.TOOLCRIB_SEED ?? 1)
    const seen = { files: 0, skipped: 0, lowerRoots: 0 }
    for (let seed = first; seed < first + Number(process.env.TOOLCRIB_ROUNDS ?? 30); seed++) {
      const dice = random(seed)
      const { top, git, environment, paths, change, open } = randomRepository(t, dice)
      for (let count = 0; count < 12; count++) change()
      const root = dice.int(2) ? '.' : dice.pick(paths.filter((path) => path.includes('/'))).split('/')[0]
      const [plain, indexed] = [false, dice.pick([true, { watch: false }])].map((index) => open(root, { index }))
      const everything = open(root, { heavyFolders: [] })

      for (let step = 0; step < 5; step++) {
        if (dice.int(2)) await indexed.toolkit.warm()
        change()
        const where = `seed ${seed}, step ${step}`
        const ask = ({ toolkit }) =>
          Promise.all([
            toolkit.call('glob', { pattern: '**' }, { id: 'glob' }),
            toolkit.call('grep', { pattern: 'needle', output: 'files' }, { id: 'grep' }),
            toolkit.call('grep', { pattern: 'absent' }, { id: 'none' }),
          ])
        const [globbed, grepped] = await ask(plain)
        assert.deepEqual(await ask(indexed), await ask(plain), where)
        if (isIgnoredRoot(git, root, top)) continue

        const listed = listedByGit(join(top, root), environment).sort()
        assert.deepEqual((await everything.files()).sort(), listed, where)
        const skipped = (globbed.data.skipped ?? []).map(({ path }) => `${path}/`)
        const expected = listed.filter((path) => !skipped.some((folder) => path.startsWith(folder)))
        assert.deepEqual(globbed.data.matches.toSorted(), expected, where)
        const withNeedle = expected.filter((path) => !path.endsWith('.gitignore'))
        assert.deepEqual(grepped.data.files.map((file) => file.path).sort(), withNeedle, where)
        const tracked = gitIn(join(top, root), environment)('ls-files', '-z').split('\0').filter(Boolean)
        assert.deepEqual(
          tracked.filter((path) => !expected.includes(path)),
          [],
          where,
        )
        seen.files += expected.length
        seen.skipped += skipped.length
        seen.lowerRoots += root !== '.'
      }
    }
    assert.ok(seen.files > 500 && seen.skipped > 50 && seen.lowerRoots > 10, JSON.stringify(seen))
  },
)

/** There the outer rules are dropped, on purpose, and git drops none. */
function isIgnoredRoot(git, root, top) {
  if (root === '.' || fs.existsSync(join(top, root, '.git'))) return false
  try {
    return git('check-ignore', '--no-index', root) !== ''
  } catch (error) {
    if (error.status === 1) return false
    throw error
  }
}

test('an extra root has its own repository and rules, and none of the main root’s', withGitOnUnix, async (t) => {
  const extra = repository(t, { '.gitignore': '*.log', ...needles('lib/build/a', 'lib/kept.log') })
  plant(extra.top, needles('lib/a.log', 'lib/a.tmp', 'lib/dist/a', 'lib/test/a'))
  const path = join(extra.top, 'lib')
  const { open } = repository(t, { '.gitignore': '*.tmp', ...needles('a') })
  const { found, ok, toolkit } = open('.', { extraRoots: [{ path }] })
  await toolkit.warm()
  const inExtra = (...names) => names.map((name) => `${path}/${name}`)
  assert.deepEqual(await found({ path, exclude: 'test/**' }), inExtra('a.tmp', 'build/a', 'kept.log'))
  assert.deepEqual(await found({ path: `${path}/build`, glob: 'build/*' }), inExtra('build/a'))
  const { data } = await ok('glob', { pattern: `${path}/**/a` })
  assert.deepEqual(data.matches, inExtra('build/a', 'test/a'))
  assert.deepEqual(data.skipped, [{ path: `${path}/dist`, reason: 'heavy' }])
})
