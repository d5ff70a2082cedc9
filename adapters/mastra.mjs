import { createTool } from '@mastra/core/tools'
import { bind, modelOutput, openSchema } from './shared.mjs'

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
      execute: (args, context) => call(args, context?.agent?.toolCallId, context?.abortSignal),
      toModelOutput: (output) => modelOutput(/** @type {ToolResult} */ (output)),
    })
  }
  return set
}
