'use strict'

// The JavaScript half of the boundary: one native face, and the jobs that are running on it.

const { encode } = require('./encode.js')
const { ToolError, checkOptions, describe, fromErrorInfo, toToolError } = require('./error.js')
const { abortJob, followJob, untilWorkerEnds } = require('./job.js')
const { ResultBuilder, readMessage } = require('./message.js')
const { NativeFace } = require('./native.js')
const { isAborted } = require('./signal.js')

/** @import { FaceKind, NativeJob } from '../binding.js' */
/** @import { CallOptions } from '../index.js' */
/** @import { Listeners } from './job.js' */
/** @import * as protocol from './protocol.js' */

/**
 * What each kind of face can be asked.
 * @typedef {object} Faces
 * @property {{ method: protocol.CodeMethod, query: never }} Code
 * @property {{ method: protocol.CoreToolsMethod, query: protocol.CoreToolsQuery }} CoreTools
 * @property {{ method: protocol.DocumentsMethod, query: never }} Documents
 * @property {{ method: protocol.KvMethod, query: never }} KV
 * @property {{ method: never, query: protocol.SystemQuery }} System
 * @property {{ method: protocol.ToolkitMethod, query: protocol.ToolkitQuery }} Toolkit
 * @property {{ method: protocol.WorkspaceMethod, query: never }} Workspace
 */

/**
 * @typedef {Listeners & { isJson?: boolean, context?: protocol.CallContext }} Extras
 *   `isJson` says that the arguments are JSON text already
 */

/** What finding a shell and finding git's configuration need. */
const HOST_VARIABLES = [
  'SHELL',
  'PATH',
  'ComSpec',
  'HOME',
  'USERPROFILE',
  'XDG_CONFIG_HOME',
  'GIT_CONFIG_GLOBAL',
  'GIT_CONFIG_SYSTEM',
  'GIT_CONFIG_NOSYSTEM',
]

/**
 * The addon throws an error with its JSON as the message.
 * @template T
 * @param {() => T} callAddon
 */
function withToolErrors(callAddon) {
  try {
    return callAddon()
  } catch (thrown) {
    const message = describe(thrown)
    throw message.startsWith('{') ? fromErrorInfo(JSON.parse(message)) : thrown
  }
}

/**
 * @param {protocol.HostInfo} hooks
 * @returns {protocol.HostInfo}
 */
function describeHost(hooks) {
  const env = Object.fromEntries(HOST_VARIABLES.map((name) => [name, process.env[name]]))
  // Electron's executable would start the app again.
  const node = process.versions.electron ? undefined : process.execPath
  return { ...hooks, node, env }
}

/** @template {keyof Faces} Kind */
class Bridge {
  /** @type {InstanceType<typeof NativeFace>} */
  #face
  #kind
  /** @type {Map<NativeJob, Promise<unknown>>} */
  #running = new Map()
  /** @type {Promise<void> | undefined} */
  #closing

  /**
   * @param {Kind} kind
   * @param {unknown} options
   * @param {protocol.HostInfo & { parent?: Bridge<Kind> }} [host] which hooks it has, or whose sub-task this is
   */
  constructor(kind, options, { parent, ...hooks } = {}) {
    const json = encode(options)
    this.#kind = kind
    this.#face = withToolErrors(() => {
      if (parent) return parent.#face.child(json)
      return new NativeFace(/** @type {FaceKind} */ (kind), json, JSON.stringify(describeHost(hooks)))
    })
  }

  /**
   * @template T
   * @param {Faces[Kind]['query']} query
   * @param {unknown} [input]
   * @returns {T}
   */
  query(query, input) {
    const parts = this.#face.query(JSON.stringify(query), encode(input))
    return /** @type {T} */ (new ResultBuilder().finish(readMessage(parts)))
  }

  /**
   * A method of a public class, whose only option is `signal`.
   * @template T
   * @param {Faces[Kind]['method'] & string} method
   * @param {unknown} args
   * @param {CallOptions} [options]
   * @returns {Promise<T>}
   */
  async method(method, args, options) {
    return /** @type {T} */ (await this.call(method, args, checkOptions(options, method, ['signal'])))
  }

  /**
   * @param {Faces[Kind]['method']} method
   * @param {unknown} args
   * @param {Extras} [extras]
   * @returns {Promise<unknown>}
   */
  call(method, args, extras = {}) {
    if (this.#closing) {
      return Promise.reject(new ToolError('NOT_ALLOWED', `This ${this.#kind} is closed. Create a new one.`))
    }
    return this.#start(JSON.stringify(method), args, extras)
  }

  /**
   * Refuses new calls, and waits for those under way.
   * @param {{ abort: boolean, before?: () => Promise<void>, args?: object }} how `before` is what else must end first
   */
  close({ abort, before, args }) {
    const finish = async () => {
      if (abort) for (const job of this.#running.keys()) abortJob(job)
      await Promise.allSettled(this.#running.values())
      await before?.()
      await this.#start(JSON.stringify('close'), args, {})
    }
    this.#closing ??= finish()
    return this.#closing
  }

  /**
   * @param {string} method as JSON
   * @param {unknown} args
   * @param {Extras} extras
   */
  #start(method, args, extras) {
    /** @type {protocol.CallContext} */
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

    const job = withToolErrors(() => {
      if (this.#face.needsEnvironment(method)) {
        context.env = { ...process.env }
        context.streaming = extras.onOutput !== undefined
      }
      return this.#face.start(method, input, JSON.stringify(context))
    })
    if (job === undefined) return untilWorkerEnds()
    if (context.aborted) abortJob(job)
    const result = followJob(job, extras).finally(() => this.#running.delete(job))
    this.#running.set(job, result)
    return result
  }
}

/** @typedef {Bridge<'Toolkit'>} ToolkitBridge */

module.exports = { Bridge }
