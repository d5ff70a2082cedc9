'use strict'

// The messages that the addon sends, and how the last one becomes a result.

const { ToolError } = require('./error.js')

/** @import { Effect, ErrorCode, Output, Task } from '../index.js' */

/**
 * @typedef {object} Question
 * @property {{ name: string, args: Record<string, unknown>, effect: Effect, diff?: string }} [approve]
 * @property {Pick<Task, 'prompt' | 'description' | 'type'>} [task]
 *
 * @typedef {object} Message
 * @property {Output['stream']} [output] the body is a chunk of this stream
 * @property {string} [piece] the body is JSON to add to the result at this dotted path
 * @property {Question} [ask]
 * @property {unknown} [value] the result
 * @property {string[]} [slots] the dotted paths in `value` whose strings the body goes in front of
 * @property {{ code: ErrorCode, message: string }} [error]
 *
 * @typedef {{ slot: string, part: object }} Piece
 */

/**
 * @param {Message} message
 * @param {string} [body]
 * @param {Piece[]} [pieces]
 */
function open(message, body, pieces = []) {
  if (message.error) throw new ToolError(message.error.code, message.error.message)
  for (const slot of message.slots ?? []) {
    const [owner, key] = locate(message, slot)
    owner[key] = `${body}${owner[key]}`
  }
  for (const { slot, part } of pieces) {
    const [owner, key] = locate(message, slot)
    const whole = owner[key]
    if (Array.isArray(whole)) for (const item of /** @type {unknown[]} */ (part)) whole.push(item)
    // Defined, not assigned, so that `__proto__` stays a plain key.
    else Object.defineProperties(whole, Object.getOwnPropertyDescriptors(part))
  }
  return message.value
}

/**
 * @param {Message} message
 * @param {string} slot
 * @returns {[Record<string, unknown>, string]}
 */
function locate(message, slot) {
  /** @type {Record<string, unknown>} */
  let owner = message
  let last = 'value'
  for (const key of slot === '' ? [] : slot.split('.')) {
    owner = /** @type {Record<string, unknown>} */ (owner[last])
    last = key
  }
  return [owner, last]
}

module.exports = { open }
