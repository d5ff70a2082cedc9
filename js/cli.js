#!/usr/bin/env node
'use strict'

const { join } = require('node:path')
const { text } = require('node:stream/consumers')
const { pathToFileURL } = require('node:url')
const { parseArgs } = require('node:util')
const { describe } = require('./error.js')

const HELP = `Usage:
  toolcrib tools                    List the tools
  toolcrib call <tool> ['<json>']   Call one; with - for the JSON, read it from standard input
  toolcrib mcp                      Serve the tools over MCP, on standard input and output

Options:
  --root <folder>   The folder to work in (default: the current one)
  --preset coding   Use the defaults for a coding agent
  --write           Allow tools that change files
  --exec            Allow commands and snippets
  --network         Allow fetching documents from public URLs
  --kv              Allow the key-value store
  --options <json>  Any other Toolkit options, such as '{"deny":[".env"]}'
  --json            Print the definitions, or the whole result, as JSON
  --help            Show this

Exits with 1 when the call fails, and with 2 when the command line is wrong.

Example:
  toolcrib call grep '{"pattern":"TODO","glob":"*.ts"}'`

/** MCP clients refuse results that are much longer. */
const MCP_RESULT_CHARS = 30_000

/** @returns {Promise<number>} the exit code */
async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      root: { type: 'string' },
      preset: { type: 'string' },
      write: { type: 'boolean' },
      exec: { type: 'boolean' },
      network: { type: 'boolean' },
      kv: { type: 'boolean' },
      options: { type: 'string' },
      json: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  })
  const [command, name, args, ...extra] = positionals
  if (values.help) {
    console.log(HELP)
    return 0
  }
  const isCall = command === 'call' && name !== undefined && extra.length === 0
  if (!isCall && (!['tools', 'mcp'].includes(command) || name !== undefined)) {
    console.error(HELP)
    return 2
  }

  const { Toolkit } = require('./toolkit.js')
  const { options: more = '{}', json, help: _, ...flags } = values
  // One call is one process, so there is no earlier read for a guard to know of, and no later search for an index.
  const oneCall = { readGuard: 'off', index: false, editStyle: name === 'apply_patch' ? 'patch' : 'replace' }
  const options = { ...(command === 'mcp' ? {} : oneCall), ...JSON.parse(more), ...flags }
  if (command === 'mcp') options.limits = { resultChars: MCP_RESULT_CHARS, ...options.limits }
  const toolkit = new Toolkit(options)
  try {
    if (command === 'mcp') {
      const { serve } = await loadServer()
      await serve(toolkit, Boolean(options.network))
      return 0
    }
    if (!isCall) {
      const tools = toolkit.tools()
      const lines = tools.map(
        (tool) => `${tool.name}(${Object.keys(tool.input_schema.properties).join(', ')})\n    ${tool.description}`,
      )
      console.log(json ? JSON.stringify(tools, null, 2) : lines.join('\n'))
      return 0
    }
    const result = await toolkit.call(name, args === '-' ? await text(process.stdin) : args)
    if (json) console.log(JSON.stringify(result, null, 2))
    else if (result.ok) console.log(result.text.replace(/\n$/, ''))
    else
      console.error(
        `${result.error.code}: ${result.text.replace(/the host has not set (write|exec|network|kv): true/, 'add --$1')}`,
      )
    if (result.ok && /** @type {{ outputPath?: string } | null} */ (result.data)?.outputPath) {
      console.error('The saved output is removed as toolcrib exits. To keep it, redirect it to a file.')
    }
    return result.ok ? 0 : 1
  } finally {
    await toolkit.close()
  }
}

/** @returns {Promise<{ serve(toolkit: unknown, fetches: boolean): Promise<void> }>} */
function loadServer() {
  return import(pathToFileURL(join(__dirname, '../adapters/mcp.mjs')).href).catch((error) => {
    if (error?.code !== 'ERR_MODULE_NOT_FOUND') throw error
    throw new Error('toolcrib mcp needs the MCP SDK beside it. Run: npm install @modelcontextprotocol/server')
  })
}

main().then(
  (code) => {
    process.exitCode = code
  },
  (error) => {
    console.error(`${describe(error)}\nRun toolcrib --help for usage.`)
    process.exitCode = 2
  },
)
