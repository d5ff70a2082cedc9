import { createTool } from '@mastra/core/tools'
import { mayBeChatCall, WITHHELD_NOTE } from './images.mjs'
import { isFromResponsesApi, modelOutput, moveImages, withhold } from './model-output.mjs'
import { bind, openSchema } from './shared.mjs'

/** @import { ToolExecutionContext } from '@mastra/core/tools' */
/** @import { ToolResult } from '../index.js' */

/** @type {typeof import('./mastra.d.mts').tools} */
export function tools(toolkit, options) {
  /** @type {ReturnType<typeof tools>} */
  const set = {}
  for (const { name, description, input_schema, call } of bind(toolkit, options)) {
    set[name] = createTool({
      id: name,
      description,
      inputSchema: openSchema(input_schema),
      async execute(args, context) {
        const result = await call(args, context?.agent?.toolCallId, context?.abortSignal)
        return takesImages(context?.agent) ? result : withhold(result, WITHHELD_NOTE)
      },
      toModelOutput: (output) => modelOutput(/** @type {ToolResult} */ (output)),
    })
  }
  return set
}

/** @type {typeof import('./mastra.d.mts').imageProcessor} */
export const imageProcessor = {
  id: 'toolcrib-images',
  processLLMRequest: ({ prompt }) => ({ prompt: moveImages(prompt, false) }),
}

/**
 * Whether the API that made this call takes an image from a tool.
 * @param {ToolExecutionContext['agent']} agent
 */
function takesImages(agent) {
  const content = agent?.getMessages?.().findLast(({ role }) => role === 'assistant')?.content
  const lastCall = content?.parts.findLast((part) => part.type === 'tool-invocation')
  if (isFromResponsesApi(lastCall?.providerMetadata)) return true
  const provider = String(content?.metadata?.provider)
  return !provider.endsWith('.chat') && !mayBeChatCall(agent?.toolCallId)
}
