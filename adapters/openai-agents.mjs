import { tool } from '@openai/agents'
import { bind, imagesOf, markedText } from './shared.mjs'

/** @type {typeof import('./openai-agents.d.mts').tools} */
export function tools(toolkit, options) {
  const strict = (options?.dialect ?? 'openai-strict') === 'openai-strict'
  return bind(toolkit, options, 'openai-strict').map(({ name, description, input_schema, call }) =>
    tool({
      name,
      description,
      // The SDK's types tie the schema's form to a constant `strict`; here both follow the dialect.
      parameters: /** @type {never} */ (input_schema),
      strict: /** @type {true} */ (strict),
      /**
       * @param {unknown} args
       * @param {unknown} _context
       * @param {{ toolCall?: { callId: string }, signal?: AbortSignal }} [details]
       */
      async execute(args, _context, details) {
        const result = await call(args, details?.toolCall?.callId, details?.signal)
        const images = imagesOf(result).map((image) => ({ type: 'image', image }))
        return images.length > 0 ? [{ type: 'text', text: result.text }, ...images] : markedText(result)
      },
    }),
  )
}
