import { imagesOf, textParts } from './images.mjs'
import { bind } from './shared.mjs'

/** @import { BetaBase64ImageSource, BetaImageBlockParam } from '@anthropic-ai/sdk/resources/beta' */

/** @type {typeof import('./anthropic.d.mts').tools} */
export function tools(toolkit, options) {
  return bind(toolkit, options).map(({ name, description, input_schema, call }) => ({
    type: 'custom',
    name,
    description,
    input_schema,
    parse: (args) => args,
    async run(args, context) {
      const result = await call(args, context?.toolUse?.id, context?.signal)
      // The runner marks what is thrown as an error, and gives the model its message.
      if (!result.ok) throw new Error(result.text)
      /** @type {BetaImageBlockParam[]} */
      const images = imagesOf(result).map(({ mediaType, data }) => ({
        type: 'image',
        source: { type: 'base64', media_type: /** @type {BetaBase64ImageSource['media_type']} */ (mediaType), data },
      }))
      return images.length > 0 ? [...textParts(result.text), ...images] : result.text
    },
  }))
}
