// `toolcrib mcp`: one toolkit, served on standard input and output until the client goes.

import { once } from 'node:events'
import { createRequire } from 'node:module'
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { imagesOf } from './images.mjs'
import { bind, openSchema } from './shared.mjs'

/** @import { ToolDefinition, Toolkit } from '../index.js' */

const { version } = createRequire(import.meta.url)('../package.json')

/**
 * @param {ToolDefinition} tool
 * @param {boolean} fetches whether documents may come from URLs
 */
function annotations({ name, effect, category }, fetches) {
  const changes = effect === 'write' || effect === 'exec'
  return {
    readOnlyHint: !changes,
    destructiveHint: changes && !['make_directory', 'open_url'].includes(name),
    openWorldHint: effect === 'exec' || (fetches && category === 'Documents'),
  }
}

/**
 * @param {Toolkit} toolkit
 * @param {boolean} fetches
 */
export async function serve(toolkit, fetches) {
  const tools = bind(toolkit)
  const handle = serveStdio(() => {
    const server = new McpServer({ name: 'toolcrib', version })
    for (const tool of tools) {
      const { name, description, input_schema } = tool
      const about = { description, inputSchema: openSchema(input_schema), annotations: annotations(tool, fetches) }
      server.registerTool(name, about, async (args, { mcpReq }) => {
        const result = await tool.call(args, undefined, mcpReq.signal)
        const images = imagesOf(result).map(
          ({ mediaType, data }) => /** @type {const} */ ({ type: 'image', mimeType: mediaType, data }),
        )
        return { content: [{ type: 'text', text: result.text }, ...images], isError: !result.ok }
      })
    }
    return server
  })
  await Promise.race([once(process.stdin, 'end'), once(process.stdin, 'close')])
  await handle.close()
}
