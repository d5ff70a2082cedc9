// Search with the index, on the Linux tree. It redraws docs/performance.svg, and rewrites 5,000 files as they are.
// At the end it makes the tree a git repository for a while, unless it is one already.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Toolkit } from '../index.js'
import { chart } from './chart.mjs'
import { compare, figure, isolated, linuxTree, median, race, time, top } from './measure.mjs'
import { CAP, fff, filesOf, ourGlob, ourGrep, piNatives, ripgrep, ripgrepHost } from './peers.mjs'

const ROUNDS = 41
const root = linuxTree()
const files = filesOf(root)
const rg = ripgrepHost()

/**
 * Identifiers of six characters or more, from files spread evenly through the tree.
 * @param {string[]} paths
 */
function identifiers(paths) {
  const sources = paths.filter((path) => path.endsWith('.c'))
  return Array.from({ length: ROUNDS + 1 }, (_, index) => {
    const text = readFileSync(join(root, sources[Math.floor(((index + 0.5) * sources.length) / (ROUNDS + 1))]), 'utf8')
    const found = [...new Set(text.replace(/\/\*.*?\*\//gs, '').match(/\b[A-Za-z_]\w{5,}\b/g))]
    return { pattern: found[(index * 7919) % found.length] }
  })
}

/**
 * In a fresh process: the first search, the build, and resident memory with the index and after closing.
 * @param {string} folder
 * @returns {number[]}
 */
const lifeOf = (folder) =>
  isolated(`const toolkit = new (load().Toolkit)({ root: ${JSON.stringify(folder)} }), before = rss()
    const time = async (work) => { const start = performance.now(); await work(); return performance.now() - start }
    const times = [await time(() => toolkit.call('grep', { pattern: 'kvm_vcpu_halt' })), await time(() => toolkit.warm())]
    const built = rss() - before
    await toolkit.close()
    return [...times, built, rss() - before]`)

/** Makes the tree a repository that tracks every file, as the kernel's own does, until the process ends. */
function trackEverything() {
  const gitFolder = join(root, '.git')
  if (existsSync(gitFolder)) return
  const entries = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory())
  process.once('exit', () => rmSync(gitFolder, { recursive: true, force: true }))
  process.once('SIGINT', () => process.exit(130))
  execFileSync('git', ['init', '--quiet', '--object-format=sha1'], { cwd: root })
  // A search needs only the names, so no content is stored.
  const lines = entries.map(
    (entry) => `100644 ${'1'.repeat(40)}\t${relative(root, join(entry.parentPath, entry.name))}\n`,
  )
  execFileSync('git', ['update-index', '--index-info'], { cwd: root, input: lines.sort().join('') })
}

// Whatever ran before may have pushed the tree out of the page cache.
await rg.search(root, { pattern: 'kvm_vcpu_halt' })
const [first, build, built, closed] = lifeOf(root)
figure('First search', first, 'ms')
figure('Building the index', build, 'ms')
figure('Resident memory with the index', built, 'MB', 110)
figure('    after close()', closed, 'MB')

// The first index fills the budget that a process's indexes share, so each of the others gets one of the same size.
const memoryBytes = 100 * 2 ** 20
const indexed = new Toolkit({ root })
const sweeping = new Toolkit({ root, index: { watch: false, memoryBytes } })
const plain = new Toolkit({ root, index: false })
await indexed.warm()
await sweeping.warm()
const [finder, pi] = [await fff(root), piNatives(root)]
const queries = identifiers(files)

/** @type {Record<string, (query: import('./peers.mjs').Query) => Promise<string[]> | string[]>} */
const searchers = {
  toolcrib: (query) => ourGrep(indexed, query),
  'toolcrib, stat sweep': (query) => ourGrep(sweeping, query),
  'toolcrib, no index': (query) => ourGrep(plain, query),
  fff: finder.grep,
  'pi-natives': pi,
  ripgrep: (query) => rg.search(root, query),
}
/** @type {Record<string, { time: number, found: string[] }[]>} */
const runs = Object.fromEntries(Object.keys(searchers).map((name) => [name, []]))
const recording = Object.entries(searchers).map(([name, search]) => [
  name,
  async (/** @type {number} */ round) => {
    const [start, found] = [performance.now(), await search(queries[round])]
    runs[name].push({ time: performance.now() - start, found })
  },
])
const times = await race(Object.fromEntries(recording), { rounds: ROUNDS })
for (const [name, all] of Object.entries(runs)) {
  // Past the cap, a searcher that keeps no order may stop at other matches.
  const agrees = all.map(({ found }, round) => {
    const ours = runs.toolcrib[round].found
    return ours.length === CAP && !name.startsWith('toolcrib')
      ? found.length >= CAP
      : `${found.toSorted()}` === `${ours.toSorted()}`
  })
  if (name.startsWith('toolcrib') || name === 'ripgrep') assert.ok(agrees.every(Boolean), `${name} disagrees`)
  else
    console.log(`${name} gives the same matches for ${agrees.filter(Boolean).length} of ${agrees.length} identifiers`)
}
compare(`grep, warm, median of ${ROUNDS} identifiers`, times, { ripgrep: 100, fff: 2 })
for (const name of ['toolcrib', 'fff'])
  figure(
    `    ${name}, 90th percentile`,
    median(
      runs[name].map((run) => run.time),
      0.9,
    ),
    'ms',
  )
compare('The same by stat sweep', { toolcrib: times['toolcrib, stat sweep'], ripgrep: times.ripgrep }, { ripgrep: 5 })
writeFileSync(join(top, 'docs/performance.svg'), chart('grep on the Linux tree: median time, logarithmic scale', times))

const pattern = '**/*.rs'
assert.deepEqual((await ourGlob(indexed, pattern)).sort(), finder.glob(pattern).sort())
const globs = {
  toolcrib: () => ourGlob(indexed, pattern),
  fff: () => finder.glob(pattern),
  'toolcrib, stat sweep': () => ourGlob(sweeping, pattern),
}
compare(`glob ${pattern}, warm`, await race(globs, { rounds: 41 }), { fff: 1 })
finder.close()

for (const query of [{ pattern: 'qZ' }, { pattern: '[A-Z]{3}[0-9]{9}[a-z]' }]) {
  assert.deepEqual(await ourGrep(indexed, query), await ourGrep(plain, query))
  const contenders = { toolcrib: () => ourGrep(indexed, query), 'no index': () => ourGrep(plain, query) }
  compare(`grep ${query.pattern}, which no filter helps`, await race(contenders, { rounds: 5 }), { 'no index': 1 })
}

const folder = 'drivers/net'
const part = files.filter((path) => path.startsWith(`${folder}/`))
const [, smallBuild, smallBuilt] = lifeOf(join(root, folder))
const small = new Toolkit({ root: join(root, folder), index: { memoryBytes } })
await small.warm()
const smallQueries = identifiers(part)
const growth = await race(
  { small: (round) => ourGrep(small, smallQueries[round]), large: (round) => ourGrep(indexed, smallQueries[round]) },
  { rounds: ROUNDS },
)
const bytes = (/** @type {string[]} */ paths) => paths.reduce((sum, path) => sum + statSync(join(root, path)).size, 0)
figure(`Growth from ${folder}: files`, files.length / part.length, 'times')
figure('    bytes', bytes(files) / bytes(part), 'times')
figure('    build', build / smallBuild, 'times', 12)
figure('    memory', built / smallBuilt, 'times', 12)
figure('    grep', growth.large / growth.small, 'times', 12)

const rare = { pattern: 'kvm_vcpu_halt' }
for (const path of files.filter((_, index) => index % 15 === 0).slice(0, 5000))
  writeFileSync(join(root, path), readFileSync(join(root, path)))
figure('grep right after 5,000 files are rewritten', await time(() => ourGrep(indexed, rare)), 'ms')
await sleep(2000)
figure('    two seconds later', await time(() => ourGrep(indexed, rare)), 'ms')

trackEverything()
await Promise.all([indexed, sweeping, small].map((toolkit) => toolkit.close()))
const [firstInGit, , builtInGit, closedInGit] = lifeOf(root)
figure('As a git repository: first search', firstInGit, 'ms')
figure('    resident memory with the index', builtInGit, 'MB', 110)
figure('    after close()', closedInGit, 'MB')
const tracking = new Toolkit({ root })
await tracking.warm()
const inHeavyFolder = await ourGrep(tracking, { pattern: '\\bfixdep\\b' })
assert.ok(inHeavyFolder.some((match) => match.startsWith('tools/build/fixdep.c:')))
for (const query of queries) assert.deepEqual(await ourGrep(tracking, query), await ourGrep(plain, query))
/**
 * ripgrep still leaves out the heavy folders and the ignored files, so it searches a little less than we do.
 * @param {typeof ripgrep} search
 */
const raceInGit = (search) =>
  race(
    { toolcrib: (round) => ourGrep(tracking, queries[round]), ripgrep: (round) => search(root, queries[round]) },
    { rounds: ROUNDS },
  )
const inGit = await raceInGit(rg.search)
compare(`grep in a git repository, warm, median of ${ROUNDS} identifiers`, inGit, { ripgrep: 100 })
rg.close()
const afterFork = await raceInGit(ripgrep)
compare('The same, when this process spawns ripgrep between our searches', afterFork)
const gitIndex = join(root, '.git/index')
if (existsSync(gitIndex)) {
  utimesSync(gitIndex, statSync(gitIndex).atime, statSync(gitIndex).mtime)
  figure("    right after git's index changes", await time(() => ourGrep(tracking, rare)), 'ms')
}
