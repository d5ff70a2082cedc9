// How every benchmark measures and reports: contenders take turns in one run, and the figure is the median.

import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const top = fileURLToPath(new URL('..', import.meta.url))

/**
 * Peers are installed only in this folder, so they are loaded by a name that the type checker does not follow.
 * @param {string} name
 */
export const peer = (name) => import(name)

/** @param {number[]} values */
export const median = (values, share = 0.5) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)]

/** @param {() => unknown} work */
export async function time(work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/**
 * Milliseconds for each call of each contender. The first round warms up and is not counted.
 * @template {string} Name
 * @param {Record<Name, (round: number) => unknown>} contenders
 * @param {{ rounds?: number, repeat?: number, share?: number }} [options] `repeat` calls are timed together
 */
export async function race(contenders, { rounds = 9, repeat = 1, share = 0.5 } = {}) {
  const names = /** @type {Name[]} */ (Object.keys(contenders))
  /** @type {number[][]} */
  const samples = names.map(() => [])
  for (let round = 0; round <= rounds; round++) {
    for (const turn of names.keys()) {
      const index = (turn + round) % names.length
      const elapsed = await time(async () => {
        for (let call = 0; call < repeat; call++) await contenders[names[index]](round)
      })
      if (round > 0) samples[index].push(elapsed / repeat)
    }
  }
  const medians = names.map((name, index) => [name, median(samples[index], share)])
  return /** @type {Record<Name, number>} */ (Object.fromEntries(medians))
}

/**
 * The longest time, in milliseconds, for which the event loop did not turn during `work`.
 * @param {() => unknown} work
 */
export async function longestStall(work) {
  let [last, longest] = [performance.now(), 0]
  const tick = () => {
    const now = performance.now()
    ;[last, longest] = [now, Math.max(longest, now - last)]
  }
  const timer = setInterval(tick, 1)
  await work()
  clearInterval(timer)
  tick()
  return longest
}

/**
 * What `code` returns in a fresh process, where `load()` gives the package and `rss()` is in MB.
 * @param {string} code
 * @param {string[]} [flags]
 */
export function isolated(code, flags = []) {
  const script = `const rss = () => process.memoryUsage.rss() / 2 ** 20, load = () => require(${JSON.stringify(top)})
    ;(async () => { ${code} })().then((result) => console.log(JSON.stringify(result)))`
  return JSON.parse(execFileSync(process.execPath, [...flags, '-e', script], { encoding: 'utf8' }))
}

/** The clock ticks for which a hypervisor has kept this machine's cores from it. */
function stolenTicks() {
  const [allCores] = readFileSync('/proc/stat', 'utf8').split('\n')
  const STEAL_COLUMN = 8
  return Number(allCores.split(/ +/)[STEAL_COLUMN])
}

/**
 * The median of each number that `code` returns from `isolated`. A hypervisor's pause looks like a stall, so of fifteen
 * runs only the five that lost the least time to it count.
 * @param {string} code
 * @returns {number[]}
 */
export function undisturbed(code) {
  const runs = Array.from({ length: 15 }, () => {
    const before = stolenTicks()
    /** @type {number[]} */
    const figures = isolated(code)
    return { figures, stolen: stolenTicks() - before }
  })
  const calmest = runs.toSorted((a, b) => a.stolen - b.stolen).slice(0, 5)
  return calmest[0].figures.map((_, column) => median(calmest.map((run) => run.figures[column])))
}

/** @param {number} value */
export const round = (value) => Number(value.toPrecision(3))

/**
 * Prints our time beside each peer's.
 * @param {string} work
 * @param {Record<string, number>} times the first is ours
 * @param {Record<string, number>} [targets] how many times faster than a peer we mean to be
 */
export function compare(work, times, targets = {}) {
  const [[us, ours], ...peers] = Object.entries(times)
  console.log(`${work}\n    ${us}: ${round(ours)} ms`)
  for (const [name, theirs] of peers) {
    const ratio = theirs / ours
    const verdict = name in targets ? ` (target ${targets[name]}×: ${ratio >= targets[name] ? 'met' : 'MISSED'})` : ''
    console.log(`    ${name}: ${round(theirs)} ms, ${round(ratio)}× ours${verdict}`)
  }
}

/**
 * @param {string} what
 * @param {number} value
 * @param {string} unit
 * @param {number} [most] the target
 */
export function figure(what, value, unit, most) {
  const verdict = most === undefined ? '' : ` (target at most ${most}: ${value <= most ? 'met' : 'MISSED'})`
  console.log(`${what}: ${round(value)} ${unit}${verdict}`)
}

/** A folder that is removed when the process ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-bench-'))
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** `TOOLCRIB_TREE`, or Debian's Linux 6.1 source, unpacked once. */
export function linuxTree() {
  if (process.env.TOOLCRIB_TREE) return process.env.TOOLCRIB_TREE
  const [archive, cache] = ['/usr/src/linux-source-6.1.tar.xz', join(tmpdir(), 'toolcrib-linux')]
  const tree = join(cache, 'linux-source-6.1')
  if (existsSync(join(cache, 'ready'))) return tree
  if (!existsSync(archive)) throw new Error("Install Debian's linux-source-6.1, or set TOOLCRIB_TREE to a Linux tree.")
  mkdirSync(cache, { recursive: true })
  execFileSync('tar', ['-xf', archive, '-C', cache])
  // Debian's packaging ignores everything at the top.
  const rules = join(tree, '.gitignore')
  writeFileSync(rules, readFileSync(rules, 'utf8').replace(/^(\/\*|!\/debian\/)$/gm, ''))
  writeFileSync(join(cache, 'ready'), '')
  return tree
}
