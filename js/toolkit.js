'use strict'

const { Bridge, closeOnDispose } = require('./bridge.js')
const { ToolError, checkOptions, toToolError } = require('./error.js')

/** @import * as api from '../index.js' */

let calls = 0

class Toolkit {
  #bridge

  /** @param {api.ToolkitOptions} [options] */
  constructor(options) {
    this.#bridge = new Bridge('Toolkit', checkOptions(options, 'Toolkit'))
  }

  /** @type {api.Toolkit['tools']} */
  tools(options) {
    return this.#bridge.query('tools', options)
  }

  /**
   * @param {string} name
   * @param {object | string} [args]
   * @param {api.ToolCallOptions} [options]
   * @returns {Promise<api.ToolResult>}
   */
  async call(name, args, options) {
    const call = { id: `call_${++calls}`, name: typeof name === 'string' ? name : '' }
    try {
      call.id = String(options?.id ?? call.id)
      const { signal } = checkOptions(options, 'call', ['id', 'signal', 'onOutput'])
      const extras = { signal, isJson: typeof args === 'string' }
      const outcome = await this.#bridge.call(`tool:${call.name.slice(0, 200)}`, args, extras)
      return { ...call, ok: true, .../** @type {{ text: string, data: unknown }} */ (outcome) }
    } catch (thrown) {
      const { code, message } = toToolError(thrown)
      return { ...call, ok: false, text: message, error: { code, message } }
    }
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
  changes(checkpoint, options) {
    return this.#bridge.method('changes', { checkpoint }, options)
  }

  /** @type {api.Toolkit['original']} */
  original(checkpoint, path, options) {
    return this.#bridge.method('original', { checkpoint, path }, options)
  }

  /** @type {api.Toolkit['restore']} */
  async restore(checkpoint, options) {
    const { signal, ...rest } = checkOptions(options, 'restore', ['paths', 'force', 'signal'])
    // A blank would be read as "no choice made", which restores everything.
    if (rest.paths != null && !Array.isArray(rest.paths))
      throw new ToolError('INVALID_ARGUMENT', 'paths must be a list.')
    return this.#bridge.method('restore', { ...rest, checkpoint }, { signal })
  }

  /** @type {api.Toolkit['dropCheckpoint']} */
  async dropCheckpoint(checkpoint, options) {
    await this.#bridge.method('dropCheckpoint', { checkpoint }, options)
  }

  close() {
    return this.#bridge.close({ abort: true })
  }
}
closeOnDispose(Toolkit)

module.exports = { Toolkit }
