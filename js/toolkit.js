'use strict'

const { Bridge } = require('./bridge.js')
const { ToolError, checkOptions, toToolError } = require('./error.js')
const flow = require('./flow.js')
const { Tasks, notify, verdict } = require('./hooks.js')

/** @import * as api from '../index.js' */
/** @import { Question } from './message.js' */

let calls = 0

/** @param {api.ToolCallOptions} [options] */
function givenId(options) {
  try {
    const id = options?.id
    return typeof id === 'string' || typeof id === 'number' ? `${id}` : undefined
  } catch {
    // A call never rejects, not even for options that cannot be read.
    return undefined
  }
}

/**
 * A blank would be read as "no choice made", which means every file.
 * @param {unknown} paths
 */
function checkPaths(paths) {
  if (paths != null && !Array.isArray(paths)) throw new ToolError('INVALID_ARGUMENT', 'paths must be a list.')
}

/** What a sub-task's toolkit is made from. Only this module can make one. */
class Lineage {
  /**
   * @param {InstanceType<typeof Bridge>} parent
   * @param {string} parentId
   * @param {api.Task['type']} type
   */
  constructor(parent, parentId, type) {
    this.parent = parent
    this.parentId = parentId
    this.type = type
  }
}

class Toolkit {
  #bridge
  #approve
  #onEvent
  #tasks
  /** @type {{ parentId?: string }} */
  #origin = {}

  /**
   * @param {api.ToolkitOptions} [options]
   * @param {unknown} [lineage]
   */
  constructor(options, lineage) {
    const { approve, onEvent, spawnTask, maxConcurrentTasks, env, ...rest } = checkOptions(options, 'Toolkit')
    for (const [name, hook] of Object.entries({ approve, onEvent, spawnTask })) {
      if (hook !== undefined && typeof hook !== 'function') {
        throw new ToolError('INVALID_ARGUMENT', `${name} must be a function.`)
      }
    }
    const stray = Object.entries(rest).find(([, value]) => typeof value === 'function')
    if (stray) {
      throw new ToolError(
        'INVALID_ARGUMENT',
        `Toolkit has no hook ${stray[0]}. It takes approve, onEvent and spawnTask.`,
      )
    }
    this.#approve = approve
    this.#onEvent = onEvent
    this.#tasks = new Tasks(spawnTask, maxConcurrentTasks ?? 3)
    if (lineage instanceof Lineage) {
      this.#origin = { parentId: lineage.parentId }
      this.#bridge = new Bridge('Toolkit', lineage.type, { parent: lineage.parent })
    } else {
      // JSON would drop the names that are to be removed.
      const variables = Object.entries(checkOptions(env, 'env')).map(([name, value]) => [name, value ?? null])
      const hooks = { approves: approve !== undefined, spawns: spawnTask !== undefined }
      this.#bridge = new Bridge('Toolkit', { ...rest, env: Object.fromEntries(variables) }, hooks)
    }
  }

  /** @type {api.Toolkit['tools']} */
  tools(options) {
    return this.#bridge.query('tools', options)
  }

  /** @type {api.Toolkit['menu']} */
  menu() {
    return this.#bridge.query('menu')
  }

  /**
   * @template {string} Name
   * @param {Name} toolName
   * @param {object | string} [args]
   * @param {api.ToolCallOptions} [options]
   * @returns {Promise<api.ToolResultOf<Name>>}
   */
  async call(toolName, args, options) {
    const id = givenId(options) ?? `call_${++calls}`
    const name = typeof toolName === 'string' ? toolName : ''
    const onEvent = this.#onEvent
    const about = onEvent && { id, ...this.#origin, name }
    if (about) notify(onEvent, { ...about, type: 'start', args })

    /** @type {api.ToolResultOf<Name>} */
    let result
    try {
      const { signal, onOutput: listener } = checkOptions(options, 'call', ['id', 'signal', 'onOutput'])
      const onOutput = (/** @type {api.Output} */ chunk) => {
        if (about) notify(onEvent, { ...about, type: 'output', ...chunk })
        notify(listener, chunk)
      }
      const outcome = await this.#bridge.call(`tool:${name.slice(0, 200)}`, args, {
        signal,
        isJson: typeof args === 'string',
        onOutput: listener || about ? onOutput : undefined,
        onAsk: (question, signal) => this.#answer(id, question, signal),
      })
      result = /** @type {api.ToolResultOf<Name>} */ (Object.assign({ id, name, ok: true }, outcome))
    } catch (thrown) {
      const { code, message } = toToolError(thrown)
      result = { id, name, ok: false, text: message, error: { code, message } }
    }
    if (about) notify(onEvent, { ...about, type: 'end', result })
    return result
  }

  /**
   * @param {string} id
   * @param {Question} question
   * @param {AbortSignal} signal
   * @returns {Promise<object>}
   */
  async #answer(id, { approve, task }, signal) {
    if (approve) return verdict(this.#approve, { id, ...this.#origin, ...approve, signal })
    if (!task) return {}
    const hooks = { approve: this.#approve, onEvent: this.#onEvent }
    return this.#tasks.run({ ...task, signal }, () => new Toolkit(hooks, new Lineage(this.#bridge, id, task.type)))
  }

  /** @type {api.Toolkit['callBatch']} */
  callBatch(calls, options) {
    return flow.callBatch(this, calls, options)
  }

  /** @type {api.Toolkit['run']} */
  run(step, options) {
    return flow.run(this, step, options)
  }

  /** @type {api.Toolkit['processes']} */
  processes() {
    return this.#bridge.query('processes')
  }

  /** @type {api.Toolkit['stopProcess']} */
  async stopProcess(id, options) {
    await this.#bridge.method('stopProcess', { id }, options)
  }

  /** @type {api.Toolkit['setAccess']} */
  setAccess(access) {
    this.#bridge.query('setAccess', access)
  }

  /** @type {api.Toolkit['markRead']} */
  async markRead(path, options) {
    await this.#bridge.method('markRead', { path }, options)
  }

  forgetReads() {
    this.#bridge.query('forgetReads')
  }

  /** @type {api.Toolkit['checkpoint']} */
  checkpoint(options) {
    return this.#bridge.method('checkpoint', undefined, options)
  }

  /** @type {api.Toolkit['changes']} */
  async changes(checkpoint, options) {
    const { signal, paths } = checkOptions(options, 'changes', ['paths', 'signal'])
    checkPaths(paths)
    return this.#bridge.method('changes', { checkpoint, paths }, { signal })
  }

  /** @type {api.Toolkit['original']} */
  original(checkpoint, path, options) {
    return this.#bridge.method('original', { checkpoint, path }, options)
  }

  /** @type {api.Toolkit['restore']} */
  async restore(checkpoint, options) {
    const { signal, ...rest } = checkOptions(options, 'restore', ['paths', 'force', 'signal'])
    checkPaths(rest.paths)
    return this.#bridge.method('restore', { ...rest, checkpoint }, { signal })
  }

  /** @type {api.Toolkit['dropCheckpoint']} */
  async dropCheckpoint(checkpoint, options) {
    await this.#bridge.method('dropCheckpoint', { checkpoint }, options)
  }

  /** @type {api.Toolkit['warm']} */
  async warm(options) {
    await this.#bridge.method('warm', undefined, options)
  }

  async close() {
    await this.#bridge.close({ abort: true, before: () => this.#tasks.settled() })
  }

  [Symbol.asyncDispose]() {
    return this.close()
  }
}

module.exports = { Toolkit }
