'use strict'

/** @import { ErrorCause, ErrorCode, ErrorInfo } from '../index.js' */

class ToolError extends Error {
  /**
   * @param {ErrorCode} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message)
    this.code = code
  }
}
ToolError.prototype.name = 'ToolError'

/** @param {ErrorInfo} info */
function fromErrorInfo({ code, message, cause }) {
  const error = new ToolError(code, message)
  if (cause) error.cause = cause
  return error
}

/**
 * @param {unknown} thrown
 * @returns {ErrorInfo}
 */
function toErrorInfo(thrown) {
  const { code, message, cause } = toToolError(thrown)
  if (!cause) return { code, message }
  return { code, message, cause: /** @type {ErrorCause} */ (cause) }
}

/**
 * The words of anything that was thrown, even if asking for them throws.
 * @param {unknown} thrown
 */
function describe(thrown) {
  try {
    const message = /** @type {{ message?: unknown } | undefined} */ (thrown)?.message
    return String(message ?? thrown)
  } catch {
    return 'unknown error'
  }
}

/**
 * @param {unknown} thrown
 * @param {ErrorCode} [code] for what is not a `ToolError` already
 */
function toToolError(thrown, code = 'IO') {
  return thrown instanceof ToolError ? thrown : new ToolError(code, describe(thrown))
}

/**
 * Checks the options that are read in JavaScript; the addon checks the rest.
 * @template {object} T
 * @param {T | null | undefined} options
 * @param {string} owner
 * @param {string[]} [names] the only names allowed
 * @returns {Partial<T>}
 */
function checkOptions(options, owner, names) {
  if (options === undefined || options === null) return {}
  if (typeof options !== 'object' || Array.isArray(options) || options instanceof AbortSignal) {
    throw new ToolError('INVALID_ARGUMENT', `The options of ${owner} must be an object of named values.`)
  }
  const unknown = names && Object.keys(options).find((name) => !names.includes(name))
  if (unknown !== undefined) {
    throw new ToolError('INVALID_ARGUMENT', `${owner} has no option ${unknown}. It takes ${names?.join(', ')}.`)
  }
  return options
}

module.exports = { ToolError, checkOptions, describe, fromErrorInfo, toErrorInfo, toToolError }
