'use strict'

// The host's callbacks. One that throws, rejects or never answers cannot wedge a call or get it approved.

const { ToolError, describe } = require('./error.js')

/** @import { Approval, Task, ToolkitOptions } from '../index.js' */

/**
 * Tells a listener something, and takes no notice of what it does.
 * @template T
 * @param {((event: T) => unknown) | undefined} listener
 * @param {T} event
 */
function notify(listener, event) {
  try {
    const result = listener?.(event)
    if (result !== undefined) Promise.resolve(result).catch(() => {})
  } catch {
    // A listener's failure is not the call's.
  }
}

/**
 * @param {ToolkitOptions['approve']} approve
 * @param {Approval} call
 */
async function verdict(approve, call) {
  try {
    const answer = await approve?.(call)
    return { approved: answer === true, reason: typeof answer === 'string' && answer !== '' ? answer : undefined }
  } catch (error) {
    return { approved: false, reason: `Asking for approval failed: ${describe(error)}` }
  }
}

/** Runs sub-tasks, a few at a time. */
class Tasks {
  #spawnTask
  #free
  /** @type {Set<() => void>} */
  #waiting = new Set()
  /** @type {Set<Promise<unknown>>} */
  #unfinished = new Set()

  /**
   * @param {ToolkitOptions['spawnTask']} spawnTask
   * @param {number} most
   */
  constructor(spawnTask, most) {
    if (!Number.isInteger(most) || most < 1) {
      throw new ToolError('INVALID_ARGUMENT', 'maxConcurrentTasks must be a whole number, 1 or more.')
    }
    this.#spawnTask = spawnTask
    this.#free = most
  }

  /**
   * The task's toolkit is closed, and its turn given up, when it answers or is aborted.
   * @param {Omit<Task, 'toolkit'>} task
   * @param {() => Task['toolkit']} equip
   */
  run(task, equip) {
    const answer = this.#run(task, equip).catch((error) => ({ failure: describe(error) }))
    this.#unfinished.add(answer)
    return answer.finally(() => this.#unfinished.delete(answer))
  }

  async settled() {
    await Promise.all(this.#unfinished)
  }

  /**
   * @param {Omit<Task, 'toolkit'>} task
   * @param {() => Task['toolkit']} equip
   */
  async #run(task, equip) {
    const aborted = new Promise((resolve) => task.signal.addEventListener('abort', resolve, { once: true }))
    while (this.#free === 0 && !task.signal.aborted) {
      await Promise.race([aborted, new Promise((resolve) => this.#waiting.add(() => resolve(undefined)))])
    }
    task.signal.throwIfAborted()
    const toolkit = equip()
    this.#free--
    try {
      const text = await Promise.race([aborted, this.#spawnTask?.({ ...task, toolkit })])
      return typeof text === 'string' ? { text } : { failure: 'The host gave no text for it.' }
    } finally {
      await toolkit.close()
      this.#free++
      for (const wake of this.#waiting) wake()
      this.#waiting.clear()
    }
  }
}

module.exports = { Tasks, notify, verdict }
