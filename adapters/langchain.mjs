import { ToolMessage } from '@langchain/core/messages'
import { DynamicStructuredTool } from '@langchain/core/tools'
import { bind, imagesOf, markedText, openSchema } from './shared.mjs'

/** @import { ToolRunnableConfig } from '@langchain/core/tools' */

/** @type {typeof import('./langchain.d.mts').tools} */
export function tools(toolkit, options) {
  return bind(toolkit, options).map(({ name, description, input_schema, call }) => {
    /**
     * @param {unknown} args
     * @param {unknown} _run
     * @param {ToolRunnableConfig} [config]
     */
    const func = async (args, _run, config) => {
      const id = config?.toolCall?.id
      const result = await call(args, id, config?.signal)
      const text = markedText(result)
      const images = imagesOf(result).map(({ mediaType, data }) => ({
        type: 'image_url',
        image_url: { url: `data:${mediaType};base64,${data}` },
      }))
      const content = images.length > 0 ? [{ type: 'text', text }, ...images] : text
      if (id === undefined) return content
      const [status, artifact] = result.ok
        ? /** @type {const} */ (['success', result.data])
        : /** @type {const} */ (['error', result.error])
      return new ToolMessage({ tool_call_id: id, name, content, status, artifact })
    }
    return new DynamicStructuredTool({
      name,
      description,
      schema: /** @type {object} */ (openSchema(input_schema)),
      func,
    })
  })
}
