'use strict'

// The drop-in's skill object. Zibby's registry freezes a shallow copy of it, so nothing here may rely on `this`.

const { resolve } = require('node:path')
const { Bridge } = require('./bridge.js')
const { describe } = require('./error.js')

/** @import { CoreToolsOptions, Skill, SkillContext } from '../index.js' */
/** @import { CoreToolsMethod } from './protocol.js' */

/** @param {SkillContext | null} [context] */
function workspaceOf(context) {
  return resolve(context?.options?.workspace || '.')
}

/**
 * @param {CoreToolsOptions} [options]
 * @returns {Skill}
 */
function createCoreToolsSkill(options) {
  const bridge = new Bridge('CoreTools', options)
  /** @type {Skill['tools']} */
  const tools = bridge.query('tools')
  const declared = new Map(tools.map((tool) => [tool.name, Object.keys(tool.input_schema.properties)]))

  /** @type {Skill['handleToolCall']} */
  async function handleToolCall(name, args, context) {
    try {
      const keys = declared.get(name)
      if (!keys) throw new Error(`Unknown tool: ${String(name)}`)
      const given = /** @type {Record<string, unknown> | undefined} */ (args)
      const known = Object.fromEntries(keys.map((key) => [key, finite(given?.[key])]))
      const extras = { signal: context?.options?.signal, context: { workspace: workspaceOf(context) } }
      return String(await bridge.call(/** @type {CoreToolsMethod} */ (name), known, extras))
    } catch (error) {
      return JSON.stringify({ error: describe(error) })
    }
  }

  const description = 'Read and write files, list folders, run commands, open URLs and wait.'
  return { id: 'core-tools', description, envKeys: [], tools, handleToolCall, resolve: () => null }
}

/**
 * `wait` clamps any number, even one that JSON cannot hold.
 * @param {unknown} value
 */
function finite(value) {
  return typeof value === 'number' && !Number.isFinite(value) ? Math.sign(value || 0) * Number.MAX_SAFE_INTEGER : value
}

module.exports = { createCoreToolsSkill, workspaceOf }
