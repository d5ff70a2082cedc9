import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Toolkit, Workspace } from '../index.js'
import { bytes, inHost, kit, linuxOnly, plant, random, remove, rounds, tree, utf16 } from './helpers.mjs'

const WORDS = ['alpha', 'Bravo', 'kelvin', '\u212aelvin', 'ta\u017fks', 'café', 'CAFÉ', 'delta_x', 'omega']
const QUERIES = [
  ...WORDS.flatMap((pattern) => [{ pattern }, { pattern, ignore_case: true }]),
  ...[
    'tasks',
    'al.ha',
    'alpha|omega',
    '(?:Bra|del)(vo|ta)',
    '\\bomega$',
    'alpha(?! omega)',
    'ph',
    '\\w{7}',
    'alpha Bravo',
  ].map((pattern) => ({ pattern, ignore_case: true })),
  { pattern: 'alpha\\nomega', multiline: true },
]
const GLOBS = ['**', '**/*.txt', 'a/**', '*/*.log', 'dist/**', '**/b/*']
const RULES = ['*.log', 'b/', '/a', '!x.log', 'x.*', '']

function listing(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name)
    return entry.name === '.git' ? [] : entry.isDirectory() ? [`${path}/`, ...listing(path)] : path
  })
}

function overflow(root) {
  const queued =
    process.platform === 'linux' ? Number(fs.readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8')) : 0
  // Equal events in a row are merged, so two files take turns.
  const pair = ['flood0', 'flood1'].map((name) => fs.openSync(join(root, name), 'w'))
  for (let count = 0; count < Math.min(queued + 10, 70_000); count++) fs.writeSync(pair[count % 2], 'x', 0)
  for (const descriptor of pair) fs.closeSync(descriptor)
}

/** Changes a tree from outside, in one of the ways that real work does. */
function mutator({ int, pick, some }, root, outside) {
  let serial = 0
  const text = () => some(1, 3, () => pick(WORDS)).join(pick([' ', '\n', '\r\n']))
  const content = () =>
    pick([text, text, () => utf16(text()), () => bytes(`caf\xe9 ${pick(['alpha', 'omega'])}`), () => `\0${text()}`])()
  const folder = () => join(root, ...some(0, 2, () => pick(['a', 'b', 'c', 'dist'])))
  const fresh = () => join(folder(), pick(['x.txt', 'y.txt', 'x.log', 'z']))
  const existing = (isFolder) =>
    pick([...listing(root).filter((path) => path.endsWith('/') === isFolder), join(root, 'none')])
  const write = (path, data) => plant(dirname(path), { [basename(path)]: data })
  const move = (from, to) => {
    fs.mkdirSync(dirname(to), { recursive: true })
    fs.renameSync(from, to)
  }
  const changes = [
    () => write(fresh(), content()),
    () => write(fresh(), content()),
    () => write(fresh(), content()),
    () => fs.appendFileSync(existing(false), ` ${text()}`),
    () => {
      const path = existing(false)
      const { size } = fs.statSync(path)
      fs.utimesSync(path, 1, 1)
      fs.writeFileSync(path, pick(['alpha', 'omega', 'Bravo']).padEnd(size).slice(0, size))
      fs.utimesSync(path, 1, 1)
    },
    () => move(existing(false), fresh()),
    () => move(existing(true), folder()),
    () => move(existing(true), join(outside, `${serial++}`)),
    () => move(plant(join(outside, `${serial++}`), { 'b/x.txt': content(), z: content() }), folder()),
    () => remove(existing(int(3) === 0)),
    () => write(join(folder(), '.gitignore'), some(1, 2, () => pick(RULES)).join('\n')),
    () => write(join(root, '.git/info/exclude'), pick(RULES)),
    () => {
      // A link that is made later, in a folder that searches skip, is the watcher's stated limit.
      const twin = join(root, `twin${serial++}`)
      fs.linkSync(existing(false), twin)
      fs.appendFileSync(twin, ` ${text()}`)
    },
    () => {
      if (int(6) === 0) overflow(root)
      fs.appendFileSync(existing(false), ` ${text()}`)
    },
    () => {
      if (int(4) > 0) return
      pick([() => remove(root), () => move(root, join(outside, `${serial++}`))])()
      plant(root, { 'a/x.txt': content() })
    },
  ]
  return () => {
    try {
      pick(changes)()
    } catch (error) {
      // The names are random, so some changes make no sense.
      if (!error.syscall) throw error
    }
  }
}

for (const [mode, watch] of [
  ['watching', true],
  ['by stat sweep', false],
]) {
  test(`${mode}: right after any outside change, the answers are those with no index`, async (t) => {
    let found = 0
    for (let seed = 1; seed <= rounds(8); seed++) {
      const dice = random(seed)
      const outside = tree(t, { 'root/a/x.txt': 'alpha' })
      const root = join(outside, 'root')
      const change = mutator(dice, root, outside)
      for (let count = 0; count < 30; count++) change()
      // Odd seeds start with enough to read that the first changes fall during the build.
      if (seed % 2)
        for (let count = 0; count < rounds(300); count++)
          plant(root, { [`bulk/${count}`]: `${count} filler `.repeat(2000) })
      const pairs = [{ watch }, false].map((index) => [new Toolkit({ root, index }), new Workspace(root, { index })])
      const [[toolkit]] = pairs
      const building = toolkit.warm()
      for (let step = 0; step < 120; step++) {
        if (step % 12 === 11) await toolkit.warm()
        else if (step % 3 === 0) toolkit.warm().catch(() => {})
        change()
        const [query, pattern, path] = [dice.pick(QUERIES), dice.pick(GLOBS), dice.pick(['.', '.', '.', 'a'])]
        const ask = ([tools, ws]) =>
          Promise.all([
            tools.call('grep', { ...query, path, limit: 50 + step }, { id: 'grep' }),
            tools.call(
              'grep',
              { pattern: WORDS[step % WORDS.length], include_ignored: step % 5 === 0 },
              { id: 'word' },
            ),
            tools.call('glob', { pattern }, { id: 'glob' }),
            ws.search({ pattern: WORDS[step % WORDS.length] }),
            ws.glob({ pattern }),
          ])
        const indexed = await ask(pairs[0])
        assert.deepEqual(indexed, await ask(pairs[1]), `seed ${seed}, step ${step}`)
        found += indexed[0].data?.matches.length > 0
      }
      await building
      await Promise.all(pairs.flat().map((each) => each.close()))
    }
    assert.ok(found > rounds(300), `only ${found} searches found anything`)
  })

  test(`${mode}: a search reads only the files that may match, and any that changed`, linuxOnly, async (t) => {
    const files = Object.fromEntries(
      Array.from({ length: 100 }, (_, index) => [`d/${index}`, `word${index} `.repeat(10_000)]),
    )
    const code = `const toolkit = new Toolkit({ index: { watch: ${watch} } }), read = () => Number(/rchar: (\\d+)/.exec(fs.readFileSync('/proc/self/io', 'utf8'))[1])
      const search = async () => { const before = read(), { text } = await toolkit.call('grep', { pattern: 'needle_of_ours' }); return [text, Math.round((read() - before) / 1e6)] }
      const cold = await search()
      await toolkit.warm()
      const warm = await search()
      fs.appendFileSync('d/7', '\\nneedle_of_ours')
      return [cold, warm, await search()]`
    assert.deepEqual(await inHost(code, { cwd: tree(t, files) }), [
      ['No matches.', 7],
      ['No matches.', 0],
      ['d/7:2:needle_of_ours', 0],
    ])
  })

  test(`${mode}: a write through a hard link outside the tree is seen, and so is a same-size overwrite`, async (t) => {
    const outer = tree(t, { 'root/linked': 'before', 'root/plain': 'before' })
    fs.linkSync(join(outer, 'root/linked'), join(outer, 'twin'))
    fs.utimesSync(join(outer, 'root/plain'), 1, 1)
    const { ok, toolkit } = kit(t, {}, { root: join(outer, 'root'), index: { watch } })
    await sleep(100)
    await toolkit.warm()
    plant(outer, { twin: 'after!', 'root/plain': 'after!' })
    fs.utimesSync(join(outer, 'root/plain'), 1, 1)
    assert.equal((await ok('grep', { pattern: 'after', output: 'files' })).text, 'linked\nplain')
  })
}

test('toolkits on one root share an index, each with its own deny rules, and a small budget changes no answer', async (t) => {
  const files = Object.fromEntries(
    Array.from({ length: 300 }, (_, index) => [`${index % 30}/${index}`, `needle${index} ${'x'.repeat(index)}`]),
  )
  const root = tree(t, { ...files, secret: 'needle299' })
  for (const index of [true, { memoryBytes: 1 }, { memoryBytes: 30_000 }]) {
    const [open, guarded] = [[], ['secret']].map((deny) => kit(t, {}, { root, deny, index }))
    await guarded.toolkit.warm()
    assert.equal((await guarded.ok('grep', { pattern: 'needle299', output: 'files' })).text, '29/299')
    await guarded.toolkit.close()
    assert.equal((await open.ok('grep', { pattern: 'needle299', output: 'files' })).text, '29/299\nsecret')
  }
  assert.throws(() => new Toolkit({ root, index: { wacth: false } }), { code: 'INVALID_ARGUMENT' })
})

test(
  'it is built from the second wide search on, goes with the last close, and never holds the host',
  linuxOnly,
  async (t) => {
    const code = `const names = () => fs.readdirSync('/proc/self/task').map((id) => { try { return fs.readFileSync('/proc/self/task/' + id + '/comm', 'utf8') } catch {} })
    const count = async () => { await new Promise((done) => setTimeout(done, 300)); return names().filter((name) => name === 'toolcrib-index\\n').length }
    // While it builds, its helpers have its name.
    const builders = async (tries = 30) => { const now = await count(); return now > 1 && tries > 0 ? builders(tries - 1) : now }
    const [one, two, off] = [new Toolkit(), new Workspace(), new Toolkit({ index: false })], counts = []
    const grep = (toolkit) => toolkit.call('grep', { pattern: 'text' })
    for (const step of [() => grep(one), () => grep(off), () => off.warm(), () => grep(one), () => two.warm(), () => one.close(), () => two.close()]) {
      await step()
      counts.push(await builders())
    }
    await new Toolkit().warm()
    return counts`
    assert.deepEqual(await inHost(code, { cwd: tree(t, { a: 'text' }) }), [0, 0, 0, 1, 1, 1, 0])
  },
)
