import { mayBeChatCall, WITHHELD_NOTE } from './images.mjs'
import { isFromResponsesApi, modelOutput, moveImages, withhold } from './model-output.mjs'
import { bind, openSchema } from './shared.mjs'

/** @import { ModelMessage } from 'ai' */

const UNDECIDED_NOTE = '[Images are left out of a first call. Repeat the call to see them, if this API allows.]'

/** @type {typeof import('./ai.d.mts').tools} */
export function tools(toolkit, options) {
  /** @type {ReturnType<typeof tools>} */
  const set = {}
  // Version 7 warns about the only form of image that version 6 takes. What it passes to `execute` tells them apart.
  let takesFiles = false
  for (const { name, description, input_schema, effect, call } of bind(toolkit, options)) {
    set[name] = {
      description,
      inputSchema: openSchema(input_schema),
      ...(options?.dialect === 'openai-strict' && { strict: true }),
      async execute(args, context) {
        takesFiles = !('experimental_context' in context)
        const result = await call(args, context.toolCallId, context.abortSignal)
        if (!mayBeChatCall(context.toolCallId)) return result
        // A tool is not told which model called it. Only the calls of earlier steps show which of OpenAI's APIs it is.
        const earlier = lastToolCall(context.messages)
        if (isFromResponsesApi(earlier?.providerOptions)) return result
        const isWorthRepeating = earlier === undefined && effect === 'read'
        return withhold(result, isWorthRepeating ? UNDECIDED_NOTE : WITHHELD_NOTE)
      },
      toModelOutput: ({ output }) => modelOutput(output, takesFiles),
    }
  }
  return set
}

/** @type {typeof import('./ai.d.mts').imageMiddleware} */
export const imageMiddleware = {
  // Version 6 asks for this one, and version 7 takes any.
  specificationVersion: 'v3',
  async transformParams({ params, model }) {
    const isTagged = String(model.specificationVersion) !== 'v3'
    return { ...params, prompt: moveImages(params.prompt, isTagged) }
  },
}

/** @param {ModelMessage[]} [messages] */
function lastToolCall(messages = []) {
  return messages
    .flatMap(({ role, content }) => (role === 'assistant' && Array.isArray(content) ? content : []))
    .findLast((part) => part.type === 'tool-call')
}
