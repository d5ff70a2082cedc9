'use strict'

// The parts of the host's own tools that cannot leave JavaScript: their functions, their Standard Schemas, and the
// `data` that they give. The addon has their definitions, decides when they run, and checks their images.

const { ToolError, describe } = require('./error.js')
const { encodeImages } = require('./images.js')

/** @import { CustomTool, CustomToolContext, StandardSchema } from '../index.js' */
/** @import { CustomDefinition } from './protocol.js' */

/** @typedef {{ text: string, data?: unknown, images?: string[] }} CustomOutcome */
/** @typedef {StandardSchema['~standard']} Standard */

const MAX_TEXT_CHARS = 64 * 1024 * 1024
const MAX_ISSUES = 5

class CustomTools {
  /** @type {Map<string, { tool: CustomTool, standard?: Standard }>} */
  #byName = new Map()
  /** @type {CustomDefinition[]} */
  definitions = []

  /** @param {readonly CustomTool[] | null} [tools] */
  constructor(tools) {
    if (tools === undefined || tools === null) return
    if (!Array.isArray(tools)) throw new ToolError('INVALID_ARGUMENT', 'customTools must be a list of tools.')
    for (const [index, tool] of tools.entries()) this.#add(tool, `customTools[${index}]`)
  }

  /**
   * @param {CustomTool} tool
   * @param {string} place
   */
  #add(tool, place) {
    if (typeof tool?.run !== 'function') {
      throw new ToolError('INVALID_ARGUMENT', `${place} must have a function named run.`)
    }
    const { name, description, output_schema, effect, category } = tool
    const standard = /** @type {Partial<StandardSchema> | undefined} */ (tool.input_schema)?.['~standard']
    const schema = standard ? toJsonSchema(standard, place) : tool.input_schema
    const input_schema = /** @type {CustomDefinition['input_schema']} */ (schema)
    const isStandard = standard !== undefined
    this.definitions.push({ name, description, input_schema, output_schema, effect, category, isStandard })
    this.#byName.set(name, { tool, standard })
  }

  /**
   * Passes the arguments through the tool's Standard Schema.
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @returns {Promise<{ value: Record<string, unknown> } | { problem: string }>}
   */
  async validate(name, args) {
    try {
      const checked = await this.#byName.get(name)?.standard?.validate(args)
      if (checked?.issues) return { problem: `Wrong arguments for ${name}. ${describeIssues(checked.issues)}` }
      return { value: /** @type {Record<string, unknown>} */ (checked?.value) }
    } catch (error) {
      return { problem: `Checking the arguments of ${name} failed: ${describe(error)}` }
    }
  }

  /**
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @param {CustomToolContext} context
   * @returns {Promise<CustomOutcome>}
   */
  async run(name, args, context) {
    const returned = await this.#byName.get(name)?.tool.run(args, context)
    const outcome = typeof returned === 'string' ? { text: returned } : returned
    if (typeof outcome?.text !== 'string') {
      throw new Error('it ran, but returned neither a string nor an object with text.')
    }
    if (outcome.text.length > MAX_TEXT_CHARS) {
      throw new ToolError('TOO_LARGE', `${name} ran, but its text is over 64 million characters. Ask for less.`)
    }
    return { text: outcome.text, data: outcome.data, images: encodeImages(name, outcome.images) }
  }
}

/**
 * @param {Standard} standard
 * @param {string} place
 */
function toJsonSchema(standard, place) {
  if (typeof standard.jsonSchema?.input !== 'function') {
    throw new ToolError(
      'INVALID_ARGUMENT',
      `${place}: its Standard Schema cannot give a JSON Schema, which the model needs. Use one that can, such as Zod 4.2 or later, or pass JSON Schema.`,
    )
  }
  try {
    return standard.jsonSchema.input({ target: 'draft-2020-12' })
  } catch (error) {
    throw new ToolError('INVALID_ARGUMENT', `${place}: input_schema has no JSON Schema form: ${describe(error)}`)
  }
}

/** @param {NonNullable<Awaited<ReturnType<Standard['validate']>>['issues']>} issues */
function describeIssues(issues) {
  const lines = issues.slice(0, MAX_ISSUES).map(({ path = [], message }) => {
    const keys = path.map((step) => String(typeof step === 'object' ? step.key : step))
    return keys.length > 0 ? `${keys.join('.')}: ${message}` : message
  })
  if (issues.length > MAX_ISSUES) lines.push(`and ${issues.length - MAX_ISSUES} more`)
  return lines.join('; ')
}

module.exports = { CustomTools }
