'use strict'

// A model's calls as a batch, and the loop of model and tools.

const { ToolError, checkOptions } = require('./error.js')
const { Sequence } = require('./sequence.js')
const { isAborted, onAbort } = require('./signal.js')
const { withTurn } = require('./turn.js')

/** @import { CallOptions, RunOptions, RunResult, Step, ToolCall, Toolkit, ToolResult } from '../index.js' */
/** @import { ToolkitBridge } from './bridge.js' */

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
 * @param {Pick<Toolkit, 'call'>} toolkit
 * @param {ToolCall[]} calls
 * @param {CallOptions} [options]
 */
async function callBatch(toolkit, calls, options) {
  const { signal } = checkOptions(options, 'callBatch', ['signal'])
  if (!Array.isArray(calls)) throw new ToolError('INVALID_ARGUMENT', 'callBatch takes a list of calls.')
  if (calls.length > MAX_CALLS) throw new ToolError('TOO_LARGE', `A batch has at most ${MAX_CALLS} calls. Split it.`)
  const sequence = new Sequence(toolkit)
  const shared = withTurn({ signal })
  /** @type {Promise<ToolResult>[]} */
  const results = []
  for (const call of calls) {
    const { id, name = '', args } = partsOf(call)
    results.push(sequence.call(name, args, { ...shared, id }))
    // After an abort, all the calls that were queued would start at the same moment.
    await sequence.ready()
  }
  return Promise.all(results)
}

/**
 * @param {{ toolkit: Pick<Toolkit, 'callBatch'>, bridge: ToolkitBridge, closed: AbortSignal }} owner
 * @param {Step} step
 * @param {RunOptions} [options]
 * @returns {Promise<RunResult>}
 */
async function run({ toolkit, bridge, closed }, step, options) {
  const { signal: given, maxToolSteps = 25 } = checkOptions(options, 'run', ['maxToolSteps', 'signal'])
  if (typeof step !== 'function') throw new ToolError('INVALID_ARGUMENT', 'run takes a function that asks the model.')
  if (!(Number.isInteger(maxToolSteps) || maxToolSteps === Infinity) || maxToolSteps < 1) {
    throw new ToolError('INVALID_ARGUMENT', 'maxToolSteps must be a whole number, 1 or more.')
  }
  const controller = new AbortController()
  const { signal } = controller
  const aborted = new Promise((resolve) => signal.addEventListener('abort', () => resolve(undefined)))
  const unwatchGiven = onAbort(given, () => controller.abort())
  const unwatchClosed = onAbort(closed, () => controller.abort())
  const mustStop = () => isAborted(given) || closed.aborted

  /** @type {ToolResult[]} */
  let results = []
  let text = ''
  let steps = 0
  try {
    bridge.query('beginRun')
    while (!mustStop()) {
      if (bridge.query('mustStopRun')) return { text, steps, stopped: 'runaway' }
      if (steps >= maxToolSteps) return { text, steps, stopped: 'max_steps' }
      /** @type {Awaited<ReturnType<Step>> | undefined} */
      const answer = await Promise.race([aborted, step(results, { signal })])
      if (mustStop()) break
      if (!answer?.calls?.length) return { text: answer?.text ?? '', steps, stopped: 'done' }
      text = answer.text || text
      results = await toolkit.callBatch(answer.calls, { signal })
      steps++
    }
  } catch (error) {
    if (!mustStop()) throw error
  } finally {
    unwatchGiven()
    unwatchClosed()
  }
  return { text, steps, stopped: 'aborted' }
}

module.exports = { callBatch, run }
