// The fault sweep. For each scenario it fails the first file system call, then the second, and so on to the last: with
// each error, once and from then on. Then it kills the process at each. The short form takes a seeded sample.

import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { describe, test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { injector } from '../faults/injector.mjs'
import { SCENARIOS } from '../faults/scenarios.mjs'
import { assertNothingLost, assertRecovers, look, openToolkit, reference } from '../faults/trial.mjs'
import { random, tree } from '../helpers.mjs'
import { seed, sized } from './yard.mjs'

const WORKER = fileURLToPath(new URL('../faults/worker.mjs', import.meta.url))
const ERRORS = ['ENOSPC', 'EMFILE', 'EIO']
const NEVER = { error: 'EIO', first: Number.MAX_SAFE_INTEGER }
const FAULTS_PER_PROCESS = 300
const totals = { points: 0, failures: 0, kills: 0 }

function sample(items, count, { int }) {
  if (count >= items.length) return items
  return Array.from({ length: count }, () => items[int(items.length)])
}

async function runWorker(t, prepareSpawn, name, faults, killedIn) {
  const folder = tree(t)
  const { options, close } = prepareSpawn()
  const child = spawn(process.execPath, [WORKER, JSON.stringify({ name, folder, faults, killedIn })], options)
  close()
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ])
  if (signal !== 'SIGKILL') assert.equal(code, 0, stderr)
  return { root: join(folder, '0'), wasKilled: signal === 'SIGKILL', counts: signal ? [] : JSON.parse(stdout) }
}

/** A new process must see what the killed one left as it really is. */
async function assertSeesTruly(scenario, root) {
  const toolkit = openToolkit({ options: { ...scenario.options, deny: [] } }, root)
  const { data } = await toolkit.call('grep', { pattern: '^<', output: 'files', include_ignored: true })
  await toolkit.close()
  const tagged = Object.entries(look(root)).filter(([, entry]) => /^\d+:</.test(entry))
  assert.deepEqual(data.files.map((file) => file.path).sort(), tagged.map(([path]) => path).sort())
}

/** A recovery makes up to about this many calls. */
const RECOVERY_CALLS = 400

function faultInRecovery({ int, pick }) {
  const first = 1 + int(RECOVERY_CALLS)
  return { error: pick([...ERRORS, 'KILL', 'KILL', 'KILL']), first, last: first }
}

async function sweep(t, name, scenario) {
  const prepareSpawn = injector(t)
  const generator = random(seed + name.length)
  const run = (faults, killedIn) => runWorker(t, prepareSpawn, name, faults, killedIn)
  // The first run of a process makes a few calls more, and a kill is always in a first run.
  const [count] = (await run([NEVER])).counts
  assert.ok(count > 0)
  const points = Array.from({ length: count + 5 }, (_, index) => index + 1)

  const allFaults = points.flatMap((first) =>
    ERRORS.flatMap((error) => [
      { error, first, last: first },
      { error, first },
    ]),
  )
  const faults = sample(allFaults, sized(Infinity, 30), generator)
  for (let start = 0; start < faults.length; start += FAULTS_PER_PROCESS) {
    const batch = faults.slice(start, start + FAULTS_PER_PROCESS)
    const { counts, wasKilled } = await run(batch)
    assert.ok(!wasKilled)
    totals.failures += batch.filter((fault, index) => fault.first <= counts[index]).length
  }

  const expected = await reference(scenario, tree(t))
  for (const first of sample(points, sized(Infinity, 4), generator)) {
    const { root, wasKilled } = await run([{ error: 'KILL', first }])
    try {
      assertNothingLost(scenario, expected, look(root))
      await assertSeesTruly(scenario, root)
      if (scenario.lasts) {
        await run([faultInRecovery(generator)], root)
        await assertRecovers(scenario, expected, root)
      }
    } catch (cause) {
      throw new Error(`After a kill at system call ${first}`, { cause })
    }
    totals.kills += Number(wasKilled)
  }
  totals.points += count
}

describe('no fault loses a file or becomes an answer', { concurrency: 2 }, () => {
  for (const [name, scenario] of SCENARIOS) test(name, (t) => sweep(t, name, scenario))
})

test('the sweep reached its faults', (t) => {
  t.diagnostic(
    `${SCENARIOS.size} scenarios, ${totals.points} fault points: ${totals.failures} runs with failed calls, ${totals.kills} kills`,
  )
  assert.ok(totals.failures > 0 && totals.kills > 0)
})
