// The process in which faults happen. Its argument is the JSON of { name, folder, faults }, and it runs the scenario once
// for each fault, in a numbered folder of its own. It prints how many system calls each run made. With `killedIn`, the
// faults hit the recovery from a kill in that root instead.

import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { withFault } from './control.cjs'
import { SCENARIOS } from './scenarios.mjs'
import { assertSound, openToolkit, reference, setUp } from './trial.mjs'

const { name, folder, faults, killedIn } = JSON.parse(process.argv[2])
const scenario = SCENARIOS.get(name)
if (killedIn) {
  const toolkit = openToolkit(scenario, killedIn)
  const outcome = await withFault(faults[0], () => toolkit.checkpoints())
  if (outcome.failure) assert.equal(outcome.failure.code, 'IO', outcome.failure.message)
  await toolkit.close()
  console.log(JSON.stringify([outcome.count]))
  process.exit()
}
const isKill = faults[0].error === 'KILL'
const expected = isKill ? undefined : await reference(scenario, join(folder, 'reference'))

const counts = []
for (const [index, fault] of faults.entries()) {
  const root = join(folder, String(index))
  const run = await setUp(scenario, root)
  const outcome = await withFault(fault, run.operate)
  try {
    if (!isKill) await assertSound(scenario, expected, run, root, outcome, fault.last === undefined)
  } catch (error) {
    console.error(`${JSON.stringify(fault)} at ${outcome.failedCall}: ${outcome.failure?.message ?? 'succeeded'}`)
    throw error
  }
  await run.toolkit.close()
  if (!isKill) fs.rmSync(root, { recursive: true })
  counts.push(outcome.count)
}
console.log(JSON.stringify(counts))
