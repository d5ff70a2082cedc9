'use strict'

// The order of a model's calls, for `callBatch`, the adapters and the MCP server.
//
// A model that sends an edit and then a test expects them to happen in that order, but frameworks start all of a turn's
// calls at once. So each call waits for those before it. Nothing waits for a sub-task, which lets several run together.

const { isAborted, onAbort } = require('./signal.js')

/** @import { SignalLike, ToolCallOptions, Toolkit, ToolResult } from '../index.js' */

class Sequence {
  #toolkit
  /** @type {Promise<void>} */
  #turn = Promise.resolve()
  /** How many calls a further one would wait for. */
  #unfinished = 0

  /** @param {Pick<Toolkit, 'call'>} toolkit */
  constructor(toolkit) {
    this.#toolkit = toolkit
  }

  /**
   * @param {string} name
   * @param {object | string | undefined} args
   * @param {ToolCallOptions} options
   * @returns {Promise<ToolResult>}
   */
  call(name, args, options) {
    const earlier = this.#turn
    const start = () => this.#toolkit.call(name, args, options)
    const result = this.#unfinished === 0 ? start() : turnOrAbort(earlier, options.signal).then(start)
    const isSubTask = typeof name === 'string' && name.trim() === 'spawn_task'
    if (!isSubTask) {
      this.#unfinished++
      this.#turn = Promise.allSettled([earlier, result]).then(() => {
        this.#unfinished--
      })
    }
    return result
  }

  /** Resolves when a further call would start at once. */
  ready() {
    return this.#turn
  }
}

/**
 * An aborted call does nothing, so it need not wait for one that is stuck.
 * @param {Promise<void>} turn
 * @param {SignalLike | undefined} signal
 */
async function turnOrAbort(turn, signal) {
  if (isAborted(signal)) return
  let unwatch = () => {}
  const aborted = new Promise((resolve) => {
    unwatch = onAbort(signal, () => resolve(undefined))
  })
  await Promise.race([turn, aborted])
  unwatch()
}

module.exports = { Sequence }
