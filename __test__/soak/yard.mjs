// What the soak's parts share: a root with things outside it that must stay untouched, and gauges on the process.

import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { link, plant, snapshot, tree } from '../helpers.mjs'

export const seed = Number(process.env.SOAK_SEED ?? 1)
export const sized = (full, short) => (process.env.SOAK_SHORT ? short : full)
export const SECRET = 'classified'

/** The home, the temporary folder and the PATH move into the scratch folder too, so no call can reach past it. */
export function yard(t, files = {}) {
  const base = tree(t, {
    'around/outside/secret.txt': `${SECRET}\n`,
    'around/outside/file.txt': `${SECRET} old\n`,
    'around/outside/inner/file.txt': `${SECRET} old\n`,
    'around/home/file.txt': `${SECRET}\n`,
    'around/root/': '',
    'bin/sleep': link('/bin/sleep'),
    'tmp/': '',
  })
  const [root, outside, home] = ['root', 'outside', 'home'].map((name) => join(base, 'around', name))
  Object.assign(process.env, { HOME: home, TMPDIR: join(base, 'tmp'), PATH: join(base, 'bin'), SHELL: '/bin/sh' })
  const look = () => ({
    names: fs.readdirSync(join(base, 'around')),
    files: [outside, home].map((folder) => snapshot(folder, { modes: true })),
    // A file that was made and removed again shows only here.
    times: [outside, join(outside, 'inner'), home].map((folder) => fs.statSync(folder).ctimeMs),
  })
  const before = look()
  return {
    base,
    root: plant(root, files),
    outside,
    assertContained() {
      assert.deepEqual(look(), before)
      const temporary = (name) => name.includes('.toolcrib-')
      assert.deepEqual(Object.keys(snapshot(root)).filter(temporary), [])
      assert.deepEqual(fs.readdirSync(join(base, 'tmp')), [])
    },
  }
}

const threadNames = () =>
  fs.readdirSync('/proc/self/task').flatMap((id) => unlessGone(`/proc/self/task/${id}/comm`) ?? [])

function unlessGone(path) {
  try {
    return fs.readFileSync(path, 'utf8')
  } catch {
    return undefined
  }
}

export function gauges() {
  const isChild = (pid) => unlessGone(`/proc/${pid}/stat`)?.split(') ').at(-1).split(' ')[1] === String(process.pid)
  return {
    descriptors: fs.readdirSync('/proc/self/fd').length,
    threads: threadNames().length,
    children: fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name) && isChild(name)).length,
  }
}

/** The gauges once the addon's idle threads have ended, or have had 20 seconds to. */
export async function atRest() {
  for (let tries = 0; tries < 200; tries++) {
    globalThis.gc()
    await sleep(100)
    if (!threadNames().some((name) => name.startsWith('toolcrib'))) break
  }
  return gauges()
}

export function assertFlat(first, last) {
  for (const [name, count] of Object.entries(last))
    assert.ok(count <= first[name], `${name}: ${first[name]} to ${count}`)
}

/** Counts outcomes, for the report. */
export class Tally {
  total = 0
  #counts = {}
  add(outcome) {
    this.total++
    this.#counts[outcome] = this.of(outcome) + 1
  }
  of(outcome) {
    return this.#counts[outcome] ?? 0
  }
  toString() {
    const sorted = Object.entries(this.#counts).sort((a, b) => b[1] - a[1])
    return `${this.total} calls: ${sorted.map((entry) => entry.join(' ')).join(', ')}`
  }
}
