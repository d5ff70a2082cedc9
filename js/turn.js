'use strict'

// Tells which calls a model sent together. Whoever sent one of them had not seen the result of another, which the read
// guard must know. A turn ends whenever a call does, so calls that were sent with no result in between share a number.

/** @typedef {import('../index.js').ToolCallOptions & { [SENT_IN_TURN]?: number }} Options */

const SENT_IN_TURN = Symbol('sentInTurn')

let currentTurn = 0

function endTurn() {
  currentTurn++
}

/**
 * The turn in which a call with these options was sent.
 * @param {Options} [options]
 */
const turnOf = (options) => options?.[SENT_IN_TURN] ?? currentTurn

/**
 * The same options, for a call that is sent now but may have to wait.
 * @param {Options} options
 * @returns {Options}
 */
const withTurn = (options) => ({ ...options, [SENT_IN_TURN]: turnOf(options) })

module.exports = { endTurn, turnOf, withTurn }
