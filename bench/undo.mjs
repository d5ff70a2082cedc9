// Checkpoints that cover commands, on the Linux tree, beside a shadow git repository: a git folder elsewhere whose work
// tree is the root, with `git add -A` and `git write-tree` as its snapshot.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { appendFileSync, lstatSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Toolkit } from '../index.js'
import { compare, figure, isolated, linuxTree, median, race, round, scratch, time } from './measure.mjs'

const root = linuxTree()
const PROBE = 'toolcrib-bench-probe.txt'
const probe = join(root, PROBE)
process.once('exit', () => rmSync(probe, { force: true }))

/** @param {string} folder */
function megabytesIn(folder) {
  let blocks = 0
  for (const name of readdirSync(folder, { recursive: true })) blocks += lstatSync(join(folder, String(name))).blocks
  return (blocks * 512) / 2 ** 20
}

/** @param {import('../index.js').ToolkitOptions} [options] */
const open = (options) => new Toolkit({ root, exec: true, undoCommands: true, conversationId: 'bench', ...options })

/**
 * @param {Toolkit} toolkit
 * @param {number} [changes] how many files it must report
 */
async function command(toolkit, changes) {
  const result = await toolkit.call('run_command', { command: `echo more >> ${PROBE}` })
  assert.ok(result.ok)
  assert.equal(result.data.changes?.length, changes)
}

const gitDir = scratch()
const git = (/** @type {string[]} */ ...args) =>
  execFileSync('git', ['--git-dir', gitDir, '--work-tree', root, ...args], { stdio: 'pipe', maxBuffer: 2 ** 26 })
function snapshot() {
  git('add', '-A')
  git('write-tree')
}
const change = () => appendFileSync(probe, 'more\n')

writeFileSync(probe, '')
// Both find the files in the page cache.
execFileSync('sh', ['-c', 'find . -type f -exec cat {} + > /dev/null'], { cwd: root })
git('init', '-q')
const stateDir = scratch()
let toolkit = open({ stateDir })
const first = { toolcrib: await time(() => toolkit.checkpoint()), 'shadow git': await time(snapshot) }
compare('The first checkpoint', first, { 'shadow git': 3 })
const [ours, theirs] = [megabytesIn(stateDir), megabytesIn(gitDir)]
console.log(`    on disk: ${round(ours)} MB, and ${round(theirs)} MB for git, ${round(theirs / ours)}× ours`)
// The system is still writing git's objects out.
execFileSync('sync')

const plain = new Toolkit({ root, exec: true })
const later = await race(
  {
    checkpoint: () => Promise.resolve(change()).then(() => toolkit.checkpoint()),
    covered: () => command(toolkit, 1),
    plain: () => command(plain),
    git: () => Promise.resolve(change()).then(snapshot),
  },
  { rounds: 31 },
)
compare('A later checkpoint, after one change', { toolcrib: later.checkpoint, git: later.git }, { git: 30 })
compare('What a command costs more', { toolcrib: later.covered - later.plain, git: later.git }, { git: 30 })
await toolkit.close()

toolkit = open({ stateDir, index: { watch: false } })
await toolkit.checkpoint()
const swept = await race({ sweep: () => toolkit.checkpoint(), git: snapshot })
compare('A later checkpoint, by stat sweep', swept)
await toolkit.close()

const reopenings = []
for (let count = 0; count < 5; count++) {
  toolkit = open({ stateDir })
  reopenings.push(await time(() => toolkit.checkpoint()))
  await toolkit.close()
}
figure('Reopening, up to the next checkpoint', median(reopenings), 'ms')
figure('    against one stat sweep', median(reopenings) / swept.sweep, 'times')

const memory = isolated(`
  const toolkit = new (load().Toolkit)({ root: ${JSON.stringify(root)}, undoCommands: true })
  const start = rss()
  await toolkit.checkpoint()
  const peak = process.resourceUsage().maxRSS / 1024 - start
  await toolkit.warm()
  const both = rss() - start
  await toolkit.close()
  return { peak, both }`)
figure('Memory at the peak of a baseline', memory.peak, 'MB')
figure('Memory with the index too', memory.both, 'MB', 150)

/** @param {string} folder */
async function costsOf(folder) {
  const firsts = []
  let size = 0
  for (let count = 0; count < 3; count++) {
    const stateDir = scratch()
    toolkit = open({ root: folder, stateDir })
    firsts.push(await time(() => toolkit.checkpoint()))
    await toolkit.close()
    size = megabytesIn(stateDir)
    rmSync(stateDir, { recursive: true })
  }
  return { first: median(firsts), size }
}

// That folder has a tenth of the tree's bytes.
const [small, large] = [await costsOf(join(root, 'drivers/net')), await costsOf(root)]
figure('Growth of the first checkpoint from drivers/net', large.first / small.first, 'times', 12)
figure('    and of its size', large.size / small.size, 'times', 12)
