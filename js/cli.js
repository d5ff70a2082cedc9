#!/usr/bin/env node
'use strict'

const { text } = require('node:stream/consumers')
const { parseArgs } = require('node:util')
const { describe } = require('./error.js')

const HELP = `Usage:
  toolcrib tools                    List the tools
  toolcrib call <tool> ['<json>']   Call one; with - for the JSON, read it from standard input

Options:
  --root <folder>   The folder to work in (default: the current one)
  --write           Allow tools that change files
  --json            Print the definitions, or the whole result, as JSON
  --help            Show this

Exits with 1 when the call fails, and with 2 when the command line is wrong.

Example:
  toolcrib call grep '{"pattern":"TODO","glob":"*.ts"}'`

/** @returns {Promise<number>} the exit code */
async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      root: { type: 'string' },
      write: { type: 'boolean' },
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
  if (!isCall && (command !== 'tools' || name !== undefined)) {
    console.error(HELP)
    return 2
  }

  const { Toolkit } = require('./toolkit.js')
  // One call is one process, so there is no earlier read for a guard to know of.
  const editStyle = name === 'apply_patch' ? 'patch' : 'replace'
  const toolkit = new Toolkit({ root: values.root, write: values.write, readGuard: 'off', editStyle, index: false })
  try {
    if (!isCall) {
      const tools = toolkit.tools()
      const lines = tools.map(
        (tool) => `${tool.name}(${Object.keys(tool.input_schema.properties).join(', ')})\n    ${tool.description}`,
      )
      console.log(values.json ? JSON.stringify(tools, null, 2) : lines.join('\n'))
      return 0
    }
    const result = await toolkit.call(name, args === '-' ? await text(process.stdin) : args)
    if (values.json) console.log(JSON.stringify(result, null, 2))
    else if (result.ok) console.log(result.text.replace(/\n$/, ''))
    else
      console.error(
        `${result.error.code}: ${result.text.replace(/the host has not set (write|exec|network|kv): true/, 'add --$1')}`,
      )
    return result.ok ? 0 : 1
  } finally {
    await toolkit.close()
  }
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
