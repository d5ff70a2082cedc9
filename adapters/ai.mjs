import { bind, modelOutput, openSchema } from './shared.mjs'

/** @type {typeof import('./ai.d.mts').tools} */
export function tools(toolkit, options) {
  /** @type {ReturnType<typeof tools>} */
  const set = {}
  // Version 7 warns about the only form of image that version 6 takes. What it passes to `execute` tells them apart.
  let takesFiles = false
  for (const { name, description, input_schema, call } of bind(toolkit, options)) {
    set[name] = {
      description,
      inputSchema: openSchema(input_schema),
      ...(options?.dialect === 'openai-strict' && { strict: true }),
      execute(args, context) {
        takesFiles = !('experimental_context' in context)
        return call(args, context.toolCallId, context.abortSignal)
      },
      toModelOutput: ({ output }) => modelOutput(output, takesFiles),
    }
  }
  return set
}
