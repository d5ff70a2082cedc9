'use strict'

// Tells which calls a model sent together. Whoever sent one of them had not seen the result of another, which the read
// guard must know. A turn ends whenever a call does, so calls that were sent with no result in between share a number.

/** Among a call's options, the turn in which it was sent, if it has had to wait since. */
const SENT_IN_TURN = Symbol('sentInTurn')

let turn = 0

const currentTurn = () => turn

function endTurn() {
  turn++
}

/** @typedef {import('../index.js').ToolCallOptions & { [SENT_IN_TURN]?: number }} OptionsWithTurn */

module.exports = { SENT_IN_TURN, currentTurn, endTurn }
