// A result as the AI SDK, and Mastra on top of it, hand it to a model.

import { caption, imagesOf, MOVED_NOTE, moveToUserMessages, replaceNote, textParts, withNote } from './images.mjs'

/** @import { Image, ToolResult } from '../index.js' */

/**
 * The framework may store what `execute` returns and ask for its model output much later, so the note travels with it.
 * @typedef {ToolResult & { withheldNote?: string }} Output
 */

/**
 * As much of a prompt as matters here, which is the same in every version of the providers' interface.
 * @typedef {{ type: string, text?: string, mediaType?: string, data?: string | { type: string, data?: unknown } }} Content
 * @typedef {{ type: string, value?: unknown, providerOptions?: { toolcrib?: { images?: Image[] } } }} ModelOutput
 * @typedef {{ type: string, toolCallId?: string, output?: ModelOutput }} Part
 * @typedef {{ role: string, content: string | Part[] }} Message
 */

/**
 * @param {ToolResult} result
 * @param {string} withheldNote
 * @returns {Output}
 */
export function withhold(result, withheldNote) {
  return imagesOf(result).length > 0 ? { ...result, withheldNote } : result
}

/**
 * Only the Responses API gives a call the id of an item.
 * @param {Record<string, Record<string, unknown> | undefined> | undefined} metadata a tool call's, by provider
 */
export function isFromResponsesApi(metadata) {
  return Boolean(metadata?.openai?.itemId ?? metadata?.azure?.itemId)
}

/**
 * @param {Output} result
 * @param {boolean} [asFiles] give images in the form of the AI SDK 7
 */
export function modelOutput(result, asFiles) {
  if (!result.ok) return /** @type {const} */ ({ type: 'error-text', value: result.text })
  if (!result.images) return /** @type {const} */ ({ type: 'text', value: result.text })
  if (result.withheldNote) {
    // A provider reads only the options under its own name.
    const providerOptions = { toolcrib: { images: result.images.map((image) => ({ ...image })) } }
    return /** @type {const} */ ({ type: 'text', value: withNote(result.text, result.withheldNote), providerOptions })
  }
  const images = result.images.map(({ mediaType, data }) =>
    asFiles
      ? /** @type {const} */ ({ type: 'file', mediaType, data: { type: 'data', data } })
      : /** @type {const} */ ({ type: 'image-data', mediaType, data }),
  )
  return { type: /** @type {const} */ ('content'), value: [...textParts(result.text), ...images] }
}

/**
 * Moves the images of all tool results, withheld or not, into user messages.
 * @template Prompt
 * @param {Prompt} prompt
 * @param {boolean} isTagged whether a file's data says what kind it is, as in the AI SDK 7
 * @returns {Prompt}
 */
export function moveImages(prompt, isTagged) {
  const moved = moveToUserMessages(
    /** @type {Message[]} */ (prompt),
    (message) => splitMessage(message, isTagged),
    (content) => ({ role: 'user', content }),
  )
  return /** @type {Prompt} */ (moved)
}

/**
 * @param {Message} message
 * @param {boolean} isTagged
 */
function splitMessage(message, isTagged) {
  if (message.role !== 'tool' || typeof message.content === 'string') return undefined
  /** @type {Content[]} */
  const parts = []
  const content = []
  for (const part of message.content) {
    const split = part.output && splitOutput(part.output)
    if (!split) {
      content.push(part)
      continue
    }
    content.push({ ...part, output: { type: 'text', value: split.text } })
    parts.push(caption(String(part.toolCallId)))
    for (const { mediaType, data } of split.images) {
      parts.push({ type: 'file', mediaType, data: isTagged ? { type: 'data', data } : data })
    }
  }
  return { message: { ...message, content }, parts }
}

/**
 * Gives nothing for an output without images, or for another tool's that also holds other things.
 * @param {ModelOutput} output
 * @returns {{ text: string, images: Image[] } | undefined}
 */
function splitOutput({ type, value, providerOptions }) {
  const withheld = providerOptions?.toolcrib?.images
  if (withheld) return { text: replaceNote(String(value)), images: withheld }
  if (type !== 'content') return undefined
  const texts = []
  const images = []
  for (const part of /** @type {Content[]} */ (value)) {
    const { mediaType } = part
    const data = typeof part.data === 'object' ? part.data.data : part.data
    if (part.type === 'text') texts.push(part.text)
    else if (mediaType?.startsWith('image/') && typeof data === 'string') images.push({ mediaType, data })
    else return undefined
  }
  return images.length > 0 ? { text: withNote(texts.join('\n'), MOVED_NOTE), images } : undefined
}
