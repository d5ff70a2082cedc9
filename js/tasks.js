'use strict'

// Runs a toolkit's sub-tasks, a few at a time.

const { ToolError, describe } = require('./error.js')

/** @import { Task, ToolkitOptions } from '../index.js' */
/** @import { Completion } from './protocol.js' */

class Tasks {
  #spawnTask
  #freeSlots
  /** @type {Set<() => void>} */
  #waiting = new Set()
  /** @type {Set<Promise<unknown>>} */
  #unfinished = new Set()

  /**
   * @param {ToolkitOptions['spawnTask']} spawnTask
   * @param {number} maxConcurrent
   */
  constructor(spawnTask, maxConcurrent) {
    if (!Number.isInteger(maxConcurrent) || maxConcurrent < 1) {
      throw new ToolError('INVALID_ARGUMENT', 'maxConcurrentTasks must be a whole number, 1 or more.')
    }
    this.#spawnTask = spawnTask
    this.#freeSlots = maxConcurrent
  }

  /**
   * The task's toolkit is closed, and its slot given up, when it answers or is aborted.
   * @param {Omit<Task, 'toolkit'>} task
   * @param {() => Task['toolkit']} createToolkit
   * @returns {Promise<Completion>}
   */
  run(task, createToolkit) {
    const completion = this.#run(task, createToolkit).catch((error) => ({ failure: describe(error) }))
    this.#unfinished.add(completion)
    return completion.finally(() => this.#unfinished.delete(completion))
  }

  async settled() {
    await Promise.all(this.#unfinished)
  }

  /**
   * @param {Omit<Task, 'toolkit'>} task
   * @param {() => Task['toolkit']} createToolkit
   * @returns {Promise<Completion>}
   */
  async #run(task, createToolkit) {
    const aborted = new Promise((resolve) => task.signal.addEventListener('abort', resolve, { once: true }))
    while (this.#freeSlots === 0 && !task.signal.aborted) {
      const freed = new Promise((resolve) => this.#waiting.add(() => resolve(undefined)))
      await Promise.race([aborted, freed])
    }
    task.signal.throwIfAborted()
    const toolkit = createToolkit()
    this.#freeSlots--
    try {
      const text = await Promise.race([aborted, this.#spawnTask?.({ ...task, toolkit })])
      return typeof text === 'string' ? { text } : { failure: 'The host gave no text for it.' }
    } finally {
      await toolkit.close()
      this.#freeSlots++
      for (const wake of this.#waiting) wake()
      this.#waiting.clear()
    }
  }
}

module.exports = { Tasks }
