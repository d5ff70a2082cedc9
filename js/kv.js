'use strict'

const { Bridge } = require('./bridge.js')
const { encode } = require('./encode.js')
const { ToolError, checkOptions } = require('./error.js')

/** @import * as api from '../index.js' */
/** @import { KvMethod } from './protocol.js' */

class KV {
  #bridge

  /**
   * @param {string} [path]
   * @param {api.KVOptions} [options]
   */
  constructor(path, options) {
    this.#bridge = new Bridge('KV', { ...checkOptions(options, 'KV', ['name', 'namespace']), path })
  }

  /** @type {api.KV['get']} */
  get(args, options) {
    return this.#call('get', args, options)
  }

  /** @type {api.KV['set']} */
  set(args, options) {
    return this.#call('set', args, options)
  }

  /** @type {api.KV['delete']} */
  delete(args, options) {
    return this.#call('delete', args, options)
  }

  /** @type {api.KV['list']} */
  list(args, options) {
    return this.#call('list', args, options)
  }

  /** @type {api.KV['incr']} */
  incr(args, options) {
    return this.#call('incr', args, options)
  }

  close() {
    return this.#bridge.close({ abort: false })
  }

  [Symbol.asyncDispose]() {
    return this.close()
  }

  /**
   * Values cross as JSON text, which the addon stores without reading.
   * @template T
   * @param {KvMethod} method
   * @param {object | undefined} args
   * @param {api.CallOptions} [options]
   * @returns {Promise<T>}
   */
  async #call(method, args, options) {
    /** @type {Record<string, unknown>} */
    const sent = { ...checkOptions(args, method) }
    for (const name of ['value', 'default']) {
      if (sent[name] !== undefined) sent[name] = encode(sent[name], { exact: true })
    }
    // All lone surrogates would be stored as the same character.
    if (typeof sent.key === 'string' && /\p{Surrogate}/u.test(sent.key)) {
      throw new ToolError('INVALID_ARGUMENT', 'key holds half of a character. Use well-formed text.')
    }
    return this.#bridge.method(method, sent, options)
  }
}

module.exports = { KV }
