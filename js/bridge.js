'use strict'

// The JavaScript half of the boundary: starts a native job, watches its signal, and pulls its messages until it ends.

const { NativeFace } = require('../binding.js')
const { encode } = require('./encode.js')
const { ToolError, checkOptions, describe, toToolError } = require('./error.js')
const { isAborted, onAbort } = require('./signal.js')

/** @import { NativeJob } from '../binding.js' */
/** @import { CallOptions, ErrorCode, SignalLike } from '../index.js' */

/**
 * @typedef {object} Message
 * @property {unknown} [value]
 * @property {string[]} [slots] the dotted paths in `value` whose strings the body goes in front of
 * @property {{ code: ErrorCode, message: string }} [error]
 *
 * @typedef {object} Extras
 * @property {SignalLike | null} [signal]
 * @property {boolean} [isJson] the arguments are JSON text already
 * @property {Record<string, unknown>} [context]
 */

class Bridge {
  #face
  #kind
  /** @type {Map<NativeJob, Promise<unknown>>} */
  #running = new Map()
  /** @type {Promise<void> | undefined} */
  #closing

  /**
   * @param {string} kind
   * @param {unknown} options
   */
  constructor(kind, options) {
    const json = encode(options)
    this.#kind = kind
    try {
      this.#face = new NativeFace(kind, json)
    } catch (error) {
      open(JSON.parse(describe(error)))
      throw error
    }
  }

  get isBusy() {
    return this.#running.size > 0
  }

  /**
   * @template T
   * @param {string} method
   * @param {unknown} [input]
   * @returns {T}
   */
  query(method, input) {
    return /** @type {T} */ (open(JSON.parse(this.#face.query(method, encode(input)))))
  }

  /**
   * A method of a public class, whose only option is `signal`.
   * @template T
   * @param {string} method
   * @param {unknown} args
   * @param {CallOptions} [options]
   * @returns {Promise<T>}
   */
  async method(method, args, options) {
    return /** @type {T} */ (await this.call(method, args, checkOptions(options, method, ['signal'])))
  }

  /**
   * @param {string} method
   * @param {unknown} args
   * @param {Extras} [extras]
   * @returns {Promise<unknown>}
   */
  call(method, args, extras = {}) {
    if (this.#closing) {
      return Promise.reject(new ToolError('NOT_ALLOWED', `This ${this.#kind} is closed. Create a new one.`))
    }
    return this.#start(method, args, extras)
  }

  /**
   * Refuses new calls, and waits for those under way.
   * @param {{ abort: boolean }} how
   */
  close({ abort }) {
    const finish = async () => {
      if (abort) for (const job of this.#running.keys()) job.cancel()
      await Promise.allSettled(this.#running.values())
      await this.#start('close', undefined, {})
    }
    this.#closing ??= finish()
    return this.#closing
  }

  /**
   * @param {string} method
   * @param {unknown} args
   * @param {Extras} extras
   */
  #start(method, args, extras) {
    /** @type {Record<string, unknown>} */
    const context = { ...extras.context }
    let input = ''
    try {
      input = extras.isJson ? String(args) : encode(args)
    } catch (error) {
      // The addon decides whether this is the first thing to tell the caller.
      const { code, message } = toToolError(error)
      context.refusal = { code, message }
    }
    if (isAborted(extras.signal)) context.aborted = true
    if (this.#face.needsEnvironment(method)) context.env = { ...process.env }
    const job = this.#face.start(method, input, JSON.stringify(context))
    const result = this.#follow(job, extras)
    this.#running.set(job, result)
    return result
  }

  /**
   * @param {NativeJob} job
   * @param {Extras} extras
   */
  async #follow(job, extras) {
    const next = job.next()
    let unwatch = () => {}
    try {
      unwatch = onAbort(extras.signal, () => job.cancel())
    } catch {
      // Whatever this is, it cannot be listened to; the call is already under way and must still be seen to its end.
    }
    try {
      const [json, body] = await next
      return open(JSON.parse(json), body)
    } finally {
      this.#running.delete(job)
      unwatch()
    }
  }
}

/**
 * @param {Message} message
 * @param {string} [body]
 */
function open(message, body) {
  if (message.error) throw new ToolError(message.error.code, message.error.message)
  for (const slot of message.slots ?? []) {
    const keys = `value.${slot}`.split('.').filter(Boolean)
    const last = keys.pop() ?? ''
    /** @type {Record<string, unknown>} */
    let owner = message
    for (const key of keys) owner = /** @type {Record<string, unknown>} */ (owner[key])
    owner[last] = `${body}${owner[last]}`
  }
  return message.value
}

/**
 * Lets `await using` close instances of a class. Node has had the symbol since 20.4.
 * @param {{ prototype: { close(): Promise<void> } }} type
 */
function closeOnDispose({ prototype }) {
  const symbol = Symbol.asyncDispose ?? Symbol.for('nodejs.asyncDispose')
  Object.defineProperty(prototype, symbol, { value: prototype.close, writable: true, configurable: true })
}

module.exports = { Bridge, closeOnDispose }
