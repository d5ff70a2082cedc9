'use strict'

// The host's callbacks. One that throws, rejects or never answers cannot wedge a call or get it approved.

const { describe } = require('./error.js')

/** @import { Approval, PendingCall, ToolkitOptions } from '../index.js' */
/** @import { Verdict } from './protocol.js' */

/**
 * Tells a listener something, and takes no notice of what it does.
 * @template T
 * @param {((event: T) => unknown) | undefined} listener
 * @param {T} event
 */
function notify(listener, event) {
  try {
    const result = listener?.(event)
    if (result !== undefined) Promise.resolve(result).catch(() => {})
  } catch {
    // A listener's failure is not the call's.
  }
}

/**
 * Only `true` allows the call.
 * @param {ToolkitOptions['approve']} approve
 * @param {Approval} call
 * @returns {Promise<Verdict>}
 */
async function askApproval(approve, call) {
  try {
    const answer = await approve?.(call)
    return answer === true ? { allowed: true } : refusal(answer)
  } catch (error) {
    return refusal(`Asking for approval failed: ${describe(error)}`)
  }
}

/**
 * A string refuses the call. So does a throw, since the tool might then work on a file that the host failed to save.
 * @param {ToolkitOptions['beforeCall']} beforeCall
 * @param {PendingCall} call
 * @returns {Promise<Verdict>}
 */
async function tellBeforeCall(beforeCall, call) {
  try {
    const answer = await beforeCall?.(call)
    return typeof answer === 'string' ? refusal(answer) : { allowed: true }
  } catch (error) {
    return refusal(`The host failed to prepare for it: ${describe(error)}`)
  }
}

/**
 * @param {unknown} reason
 * @returns {Verdict}
 */
function refusal(reason) {
  if (typeof reason !== 'string' || reason === '') return { allowed: false }
  return { allowed: false, reason }
}

module.exports = { askApproval, notify, tellBeforeCall }
