// Images in results, for frameworks that serve many providers.
//
// OpenAI's chat API, which most other servers copy, takes only text from a tool. Given an image there, a framework sends
// it as base64 text, sends a part that the API refuses, or drops it. The first two end the conversation. So an adapter
// withholds the image, with a note, from a call that may have come through that API. A host that adds the adapter's
// middleware gets the image sent in a user message, where every API takes one.

/** @import { Image, ToolResult } from '../index.js' */

const CHAT_CALL_ID = /^(call[_-]|chatcmpl-|functions\.)/

export const WITHHELD_NOTE = '[Images cannot be shown here.]'
export const MOVED_NOTE = '[Its images follow.]'

/** @param {ToolResult} result */
export const imagesOf = (result) => (result.ok && result.images) || []

/** @param {Image} image */
export const dataUrl = ({ mediaType, data }) => `data:${mediaType};base64,${data}`

/**
 * The part that goes before a result's images. Anthropic refuses a blank one.
 * @param {string} text
 */
export const textParts = (text) => (text.trim() === '' ? [] : [/** @type {const} */ ({ type: 'text', text })])

/**
 * Whether a call's id has a form that chat APIs use. OpenAI's Responses API uses the first of them too.
 * @param {string | undefined} callId
 */
export const mayBeChatCall = (callId) => CHAT_CALL_ID.test(callId ?? '')

/**
 * @param {string} text
 * @param {string} [note] of one line
 */
export const withNote = (text, note = WITHHELD_NOTE) => `${text}\n${note}`

/**
 * What a result says once its images follow in a user message.
 * @param {string} text from `withNote`
 */
export const replaceNote = (text) => `${text.slice(0, text.lastIndexOf('\n'))}\n${MOVED_NOTE}`

/**
 * Keeps a model from taking the images for the user's own.
 * @param {string} callId
 */
export const caption = (callId) =>
  /** @type {const} */ ({ type: 'text', text: `From the result of tool call ${callId}:` })

/**
 * Takes the images out of tools' messages, and puts them in one user message after each run of those. APIs allow
 * nothing between the results of one turn.
 * @template Message, Part
 * @param {Message[]} messages
 * @param {(message: Message) => { message: Message, parts: Part[] } | undefined} split gives nothing unless it is a tool's
 * @param {(parts: Part[]) => Message} userMessage
 */
export function moveToUserMessages(messages, split, userMessage) {
  /** @type {Message[]} */
  const moved = []
  /** @type {Part[]} */
  const waiting = []
  const flush = () => {
    if (waiting.length > 0) moved.push(userMessage(waiting.splice(0)))
  }
  for (const message of messages) {
    const fromTool = split(message)
    if (fromTool) waiting.push(...fromTool.parts)
    else flush()
    moved.push(fromTool?.message ?? message)
  }
  flush()
  return moved
}
