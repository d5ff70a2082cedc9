'use strict'

// Turns a caller's value into JSON text. What JSON would drop or change without a word is an error instead.

const { ToolError, describe } = require('./error.js')

const MAX_VALUES = 1_000_000
const MAX_CHARACTERS = 128 * 1024 * 1024

/**
 * @param {unknown} input
 * @param {{ exact?: boolean }} [options] `exact` also refuses what `toJSON` would change, such as a Date
 * @returns {string} empty for `undefined`
 */
function encode(input, options) {
  let values = 0
  let characters = 0
  /**
   * @this {Record<string, unknown>}
   * @param {string} key
   * @param {unknown} value
   */
  function check(key, value) {
    values += Array.isArray(value) ? value.length : Number(!Array.isArray(this))
    characters += key.length + (typeof value === 'string' ? value.length : 0)
    if (values > MAX_VALUES || characters > MAX_CHARACTERS) {
      throw new ToolError('TOO_LARGE', 'The arguments hold over a million values or 128 MB of text. Send less.')
    }
    const unfit =
      value === undefined && Array.isArray(this) ? 'undefined' : unfitKind(options?.exact ? this[key] : value)
    if (unfit) {
      const name = Array.isArray(this) ? `Item ${key} of a list` : key.slice(0, 60) || 'The value'
      throw new ToolError('INVALID_ARGUMENT', `${name} is ${unfit}, which JSON cannot hold. Send plain data.`)
    }
    return value
  }
  try {
    return JSON.stringify(input, check) ?? ''
  } catch (error) {
    if (error instanceof ToolError) throw error
    throw new ToolError('INVALID_ARGUMENT', `The arguments are not plain data (${describe(error).split('\n')[0]}).`)
  }
}

/** @param {unknown} value */
function unfitKind(value) {
  switch (typeof value) {
    case 'number':
      return Number.isFinite(value) ? undefined : String(value)
    case 'bigint':
    case 'function':
    case 'symbol':
      return `a ${typeof value}`
    case 'object': {
      const kind = Object.prototype.toString.call(value).slice(8, -1)
      return ['Object', 'Array', 'Null'].includes(kind) ? undefined : `a ${kind}`
    }
    default:
      return undefined
  }
}

module.exports = { encode }
