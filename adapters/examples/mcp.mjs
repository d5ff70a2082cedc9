// Starts `toolcrib mcp` on the current folder, as an MCP client would, and searches it. It needs no model.

import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { createSkill } from 'toolcrib'

const server = createSkill({ mcp: true }).resolve()
if (!server) throw new Error('The skill names no server.')
const client = new Client({ name: 'example', version: '1.0.0' })
await client.connect(new StdioClientTransport(server))
console.log((await client.listTools()).tools.map((tool) => tool.name).join(', '))
console.log(
  (await client.callTool({ name: 'grep', arguments: { pattern: process.argv[2] ?? 'TODO', limit: 5 } })).content,
)
await client.close()
