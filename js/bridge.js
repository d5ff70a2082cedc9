'use strict'

// The JavaScript half of the boundary: starts a native job, watches its signal, and pulls its messages until it ends.

const { encode } = require('./encode.js')
const { ToolError, checkOptions, describe, toToolError } = require('./error.js')
const { claimHeap, releaseHeap } = require('./heap.js')
const { addPiece, open } = require('./message.js')
const { NativeFace } = require('./native.js')
const { isAborted, onAbort } = require('./signal.js')

/** @import { NativeJob } from '../binding.js' */
/** @import { CallOptions, Output, SignalLike } from '../index.js' */
/** @import { Message, Pieces, Question } from './message.js' */

/**
 * @typedef {object} Extras
 * @property {SignalLike | null} [signal]
 * @property {boolean} [isJson] the arguments are JSON text already
 * @property {Record<string, unknown>} [context]
 * @property {(chunk: Output) => void} [onOutput] must not throw
 * @property {(question: Question, signal: AbortSignal) => Promise<object>} [onAsk] must not reject; the signal fires
 *   if the call ends before the answer
 */

/**
 * A worker that is told to end during a native call may run on, with each such call giving `undefined`. If that were a
 * failure, a caller that loops would get one after another without ever yielding, and the worker would never end.
 * @returns {Promise<never>}
 */
const untilWorkerEnds = () => new Promise(() => {})

/** How long an aborted call gets to stop and clean up, before it is answered without waiting where that is safe. */
const ABORT_GRACE_MS = 100

/** @param {NativeJob} job */
function abortJob(job) {
  job.cancel()
  setTimeout(() => job.abandon(), ABORT_GRACE_MS).unref()
}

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
   * @param {{ approves?: boolean, spawns?: boolean, parent?: Bridge }} [hooks]
   */
  constructor(kind, options, { parent, ...hooks } = {}) {
    const json = encode(options)
    const { SHELL, PATH, ComSpec } = process.env
    // Electron's executable would start the app again.
    const node = process.versions.electron ? undefined : process.execPath
    this.#kind = kind
    try {
      const host = JSON.stringify({ ...hooks, node, env: { SHELL, PATH, ComSpec } })
      this.#face = parent ? parent.#child(json) : new NativeFace(kind, json, host)
    } catch (error) {
      open(JSON.parse(describe(error)))
      throw error
    }
  }

  /**
   * @param {string} options
   * @returns {InstanceType<typeof NativeFace>}
   */
  #child(options) {
    return this.#face.child(options)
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
   * @param {{ abort: boolean, before?: () => Promise<void> }} how `before` is what else must end first
   */
  close({ abort, before }) {
    const finish = async () => {
      if (abort) for (const job of this.#running.keys()) abortJob(job)
      await Promise.allSettled(this.#running.values())
      await before?.()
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
    let context = extras.context
    let input = ''
    try {
      input = extras.isJson ? String(args) : encode(args)
    } catch (error) {
      // The addon decides whether this is the first thing to tell the caller.
      const { code, message } = toToolError(error)
      context = { ...context, refusal: { code, message } }
    }
    const wasAborted = isAborted(extras.signal)
    if (wasAborted) context = { ...context, aborted: true }
    if (this.#face.needsEnvironment(method)) {
      context = { ...context, env: { ...process.env }, streaming: extras.onOutput !== undefined }
    }
    const job = this.#face.start(method, input, context ? JSON.stringify(context) : '')
    if (job === undefined) return untilWorkerEnds()
    if (wasAborted) abortJob(job)
    const result = this.#follow(job, extras)
    this.#running.set(job, result)
    return result
  }

  /**
   * @param {NativeJob} job
   * @param {Extras} extras
   */
  async #follow(job, { signal, onOutput, onAsk }) {
    const unwatch = onAbort(signal, () => abortJob(job))
    let heapBytes = 0
    /** @type {Pieces | undefined} */
    let pieces
    /** @type {AbortController | undefined} */
    let asking
    try {
      for (;;) {
        const [json, body = ''] = await (job.next() ?? untilWorkerEnds())
        /** @type {Message} */
        const message = JSON.parse(json)
        if (message.output) onOutput?.({ stream: message.output, text: body })
        else if (message.piece !== undefined) {
          pieces ??= new Map()
          addPiece(pieces, message, body)
        } else if (message.ask?.heapBytes) {
          const isClaimed = claimHeap(message.ask.heapBytes)
          if (isClaimed) heapBytes += message.ask.heapBytes
          job.answer(JSON.stringify(isClaimed))
        } else if (message.ask) {
          asking = new AbortController()
          // Not awaited: the call must be able to end while the host is still thinking.
          onAsk?.(message.ask, asking.signal).then((answer) => {
            asking = undefined
            job.answer(JSON.stringify(answer))
          })
        } else return open(message, body, pieces)
      }
    } finally {
      this.#running.delete(job)
      releaseHeap(heapBytes)
      unwatch()
      asking?.abort()
    }
  }
}

module.exports = { Bridge }
