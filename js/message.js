'use strict'

// The messages that the addon sends, and how the last one becomes a result.

const { ToolError } = require('./error.js')

/** @import { Effect, ErrorCode, Output, Task } from '../index.js' */

/**
 * @typedef {object} Question
 * @property {{ name: string, args: Record<string, unknown>, effect: Effect, paths?: string[], diff?: string }} [approve]
 * @property {Pick<Task, 'prompt' | 'description' | 'type'>} [task]
 * @property {number} [heapBytes] whether the heap has room for a result of this size
 *
 * @typedef {object} Message
 * @property {Output['stream']} [output] the body is a chunk of this stream
 * @property {string} [piece] the body is JSON to add to the result at this dotted path
 * @property {(string | number)[]} [path] where the piece goes within the value there
 * @property {Question} [ask]
 * @property {unknown} [value] the result
 * @property {string[]} [slots] the dotted paths in `value` whose strings the body goes in front of
 * @property {{ code: ErrorCode, message: string }} [error]
 *
 * @typedef {Map<string, unknown>} Pieces the values that came in pieces, by their dotted paths
 */

/**
 * @param {Message} message
 * @param {string} [body]
 * @param {Pieces} [pieces]
 */
function open(message, body, pieces) {
  if (message.error) throw new ToolError(message.error.code, message.error.message)
  for (const slot of message.slots ?? []) {
    const [owner, key] = locate(message, slot)
    owner[key] = `${body}${owner[key]}`
  }
  for (const [slot, value] of pieces ?? []) {
    const [owner, key] = locate(message, slot)
    owner[key] = value
  }
  return message.value
}

/**
 * Adds a piece as it arrives, so that no one turn has to put a large value together.
 * @param {Pieces} pieces
 * @param {Message} message
 * @param {string} body
 */
function addPiece(pieces, { piece = '', path = [] }, body) {
  const part = JSON.parse(body)
  if (!pieces.has(piece)) return void pieces.set(piece, part)
  const whole = path.reduce((owner, key) => /** @type {Record<string, unknown>} */ (owner)[key], pieces.get(piece))
  if (Array.isArray(whole)) for (const item of part) whole.push(item)
  // Defined, not assigned, so that `__proto__` stays a plain key.
  else Object.defineProperties(whole, Object.getOwnPropertyDescriptors(part))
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

module.exports = { addPiece, open }
