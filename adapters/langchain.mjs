import { AIMessage, HumanMessage, ToolMessage } from '@langchain/core/messages'
import { DynamicStructuredTool } from '@langchain/core/tools'
import {
  caption,
  dataUrl,
  imagesOf,
  mayBeChatCall,
  moveToUserMessages,
  replaceNote,
  textParts,
  withNote,
} from './images.mjs'
import { bind, markedText, openSchema } from './shared.mjs'

/** @import { BaseMessage } from '@langchain/core/messages' */
/** @import { ToolRunnableConfig } from '@langchain/core/tools' */
/** @import { Image, ToolResult } from '../index.js' */
/** @typedef {ToolRunnableConfig & { state?: BaseMessage[] | { messages?: BaseMessage[] } }} Config */

const PROVIDERS_THAT_TAKE_IMAGES = /anthropic|bedrock/

/** @type {typeof import('./langchain.d.mts').tools} */
export function tools(toolkit, options) {
  return bind(toolkit, options).map(({ name, description, input_schema, call }) => {
    /**
     * @param {unknown} args
     * @param {unknown} _run
     * @param {Config} [config]
     */
    const func = async (args, _run, config) => {
      const id = config?.toolCall?.id
      const result = await call(args, id, config?.signal)
      const fields = messageFields(result, config)
      if (id === undefined) return fields.content
      const [status, artifact] = result.ok
        ? /** @type {const} */ (['success', result.data])
        : /** @type {const} */ (['error', result.error])
      return new ToolMessage({ tool_call_id: id, name, status, artifact, ...fields })
    }
    return new DynamicStructuredTool({
      name,
      description,
      schema: /** @type {object} */ (openSchema(input_schema)),
      func,
    })
  })
}

/** @type {typeof import('./langchain.d.mts').showImages} */
export function showImages(messages) {
  return moveToUserMessages(messages, splitMessage, (content) => new HumanMessage({ content }))
}

/** @type {typeof import('./langchain.d.mts').imageMiddleware} */
export const imageMiddleware = {
  name: 'toolcrib-images',
  wrapModelCall: (request, handler) => handler({ ...request, messages: showImages(request.messages) }),
}

/**
 * @param {ToolResult} result
 * @param {Config} [config]
 */
function messageFields(result, config) {
  const text = markedText(result)
  const images = imagesOf(result)
  if (images.length === 0) return { content: text }

  const caller = callingMessage(config)
  if (caller?.additional_kwargs.__openai_function_call_ids__) {
    // This is the Responses API. Older versions of @langchain/openai turn any parts but its own into JSON text.
    const parts = images.map((image) => ({ type: 'input_image', image_url: dataUrl(image) }))
    return { content: [{ type: 'input_text', text }, ...parts] }
  }
  if (takesImages(caller, config?.toolCall?.id)) return { content: [...textParts(text), ...images.map(imagePart)] }
  return { content: withNote(text), additional_kwargs: { toolcrib_images: images } }
}

/**
 * A graph passes its state to a tool. A host that invokes the tool itself does not.
 * @param {Config} [config]
 */
function callingMessage(config) {
  const messages = Array.isArray(config?.state) ? config.state : config?.state?.messages
  return messages?.findLast((message) => AIMessage.isInstance(message))
}

/**
 * Gemini's package turns an image from a tool into JSON text, and the chat API refuses one.
 * @param {AIMessage | undefined} caller
 * @param {string | undefined} callId
 */
function takesImages(caller, callId) {
  const metadata = caller?.response_metadata ?? {}
  const isFromProvider = Object.keys(metadata).length > 0
  if (!isFromProvider) return !mayBeChatCall(callId)
  return PROVIDERS_THAT_TAKE_IMAGES.test(metadata.model_provider ?? '')
}

/** @param {Image} image */
function imagePart(image) {
  return { type: 'image_url', image_url: { url: dataUrl(image) } }
}

/** @param {BaseMessage} message */
function splitMessage(message) {
  if (!ToolMessage.isInstance(message)) return undefined
  const images = /** @type {Image[] | undefined} */ (message.additional_kwargs.toolcrib_images)
  if (!images) return { message, parts: [] }
  const { id, name, tool_call_id, status, artifact } = message
  return {
    message: new ToolMessage({ id, name, tool_call_id, status, artifact, content: replaceNote(message.text) }),
    parts: [caption(tool_call_id), ...images.map(imagePart)],
  }
}
