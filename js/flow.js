'use strict'

// A model's calls as a batch, and the loop of model and tools.

const { ToolError, checkOptions } = require('./error.js')
const { isAborted, onAbort } = require('./signal.js')

/** @import { CallOptions, RunOptions, RunResult, Step, ToolCall, Toolkit, ToolResult } from '../index.js' */

/** The first is the third identical failure, so this stops a run at the fifth. */
const MAX_RUNAWAYS = 3
/** Every result is kept, so a sparse array could otherwise fill the heap. */
const MAX_CALLS = 100_000

/**
 * Model APIs call them `input` or `arguments`. Running such a call with none would give an answer to another question.
 * @param {(ToolCall & { input?: object, arguments?: string }) | null} call
 * @returns {Partial<ToolCall>} empty if it cannot be read, which makes it a call to an unknown tool
 */
function partsOf(call) {
  try {
    return { id: call?.id, name: call?.name, args: call?.args ?? call?.input ?? call?.arguments }
  } catch {
    return {}
  }
}

/**
 * Calls run one at a time and in order. Sub-tasks do not wait for each other, only for the other calls before them.
 * @param {Pick<Toolkit, 'call'>} toolkit
 * @param {ToolCall[]} calls
 * @param {CallOptions} [options]
 */
async function callBatch(toolkit, calls, options) {
  const { signal } = checkOptions(options, 'callBatch', ['signal'])
  if (!Array.isArray(calls)) throw new ToolError('INVALID_ARGUMENT', 'callBatch takes a list of calls.')
  if (calls.length > MAX_CALLS) throw new ToolError('TOO_LARGE', `A batch has at most ${MAX_CALLS} calls. Split it.`)
  /** @type {Promise<ToolResult>[]} */
  const results = []
  for (const call of calls) {
    const { id, name = '', args } = partsOf(call)
    const result = toolkit.call(name, args, { id, signal })
    results.push(result)
    if (typeof name !== 'string' || name.trim() !== 'spawn_task') await result
  }
  return Promise.all(results)
}

/**
 * @param {Pick<Toolkit, 'callBatch'>} toolkit
 * @param {Step} step
 * @param {RunOptions} [options]
 * @returns {Promise<RunResult>}
 */
async function run(toolkit, step, options) {
  const { signal: given, maxToolSteps = 25 } = checkOptions(options, 'run', ['maxToolSteps', 'signal'])
  if (typeof step !== 'function') throw new ToolError('INVALID_ARGUMENT', 'run takes a function that asks the model.')
  if (!(Number.isInteger(maxToolSteps) || maxToolSteps === Infinity) || maxToolSteps < 1) {
    throw new ToolError('INVALID_ARGUMENT', 'maxToolSteps must be a whole number, 1 or more.')
  }
  const controller = new AbortController()
  const { signal } = controller
  const aborted = new Promise((resolve) => signal.addEventListener('abort', () => resolve(undefined)))
  const unwatch = onAbort(given, () => controller.abort())

  /** @type {ToolResult[]} */
  let results = []
  let [text, steps, runaways] = ['', 0, 0]
  try {
    while (!isAborted(given)) {
      if (runaways >= MAX_RUNAWAYS) return { text, steps, stopped: 'runaway' }
      if (steps >= maxToolSteps) return { text, steps, stopped: 'max_steps' }
      /** @type {Awaited<ReturnType<Step>> | undefined} */
      const answer = await Promise.race([aborted, step(results, { signal })])
      if (isAborted(given)) break
      if (!answer?.calls?.length) return { text: answer?.text ?? '', steps, stopped: 'done' }
      text = answer.text || text
      results = await toolkit.callBatch(answer.calls, { signal })
      steps++
      for (const result of results) runaways = !result.ok && result.error.code === 'RUNAWAY' ? runaways + 1 : 0
    }
  } catch (error) {
    if (!isAborted(given)) throw error
  } finally {
    unwatch()
  }
  return { text, steps, stopped: 'aborted' }
}

module.exports = { callBatch, run }
