'use strict'

// Writes the TypeScript of the Rust types: the last part of index.d.ts, and all of js/protocol.d.ts. With --check, fails
// if either is out of date. The addon must have been built.

const { readFileSync, writeFileSync } = require('node:fs')
const { join } = require('node:path')
const { compile } = require('json-schema-to-typescript')
const { typeSchemas } = require('../binding.js')
const { capture, fail, top } = require('./run.js')

/** @typedef {import('json-schema-to-typescript').JSONSchema} Schema */
/** @typedef {Record<string, Schema>} Definitions */

const NOTICE = '// Generated from the Rust types by `npm run types`, from here to the end. Do not edit it by hand.'
/** The compiler wants one schema that refers to all the others. */
const ROOT = 'AllDefinitions'
/** The default of a limit that is off. */
const UNLIMITED = 2 ** 40

/**
 * Says in the compiler's terms what it would otherwise lose.
 * @param {string} key
 * @param {Schema} value
 */
function adapt(key, value) {
  if (key === 'properties') {
    const properties = Object.entries(value).map(([name, schema]) => [name, withDefault(orJson(schema))])
    return Object.fromEntries(properties)
  }
  if (key === 'items') return orJson(value)
  if (value?.oneOf?.every((choice) => choice.type === 'string')) return asOneEnum(value)
  return value
}

/**
 * A schema that says nothing about a value stands for any JSON.
 * @param {Schema} schema
 */
function orJson(schema) {
  const saysNothing = Object.keys(schema).every((keyword) => keyword === 'description')
  return saysNothing ? { ...schema, tsType: 'Json' } : schema
}

/** @param {Schema} schema */
function withDefault(schema) {
  if (typeof schema.default !== 'number' || schema.default >= UNLIMITED) return schema
  const sentence = `Default ${schema.default.toLocaleString('en')}.`
  return { ...schema, description: schema.description ? `${schema.description} ${sentence}` : sentence }
}

/**
 * An editor shows no comment on one choice of a union, so the choices' comments join the type's.
 * @param {Schema} schema
 */
function asOneEnum({ oneOf = [], description }) {
  const notes = oneOf
    .filter((choice) => choice.description)
    .map((choice) => `- \`${choice.const}\`: ${choice.description}`)
  return {
    enum: oneOf.flatMap((choice) => choice.enum ?? [choice.const]),
    description: [description, ...notes].filter(Boolean).join('\n'),
  }
}

/**
 * @param {Definitions} definitions
 * @param {string} path the file that the text is for
 */
async function toTypeScript(definitions, path) {
  const references = Object.keys(definitions).map((name) => ({ $ref: `#/$defs/${name}` }))
  const options = { bannerComment: '', additionalProperties: false, format: false, ignoreMinAndMaxItems: true }
  const text = await compile({ anyOf: references, $defs: definitions }, ROOT, options)
  // Drops the root, puts short comments on one line, and sets the declarations apart.
  const tidy = text
    .replace(new RegExp(`export type ${ROOT} = .*\n`), '')
    .replaceAll(/\/\*\*\n \* (.*)\n \*\//g, '/** $1 */')
    .replaceAll(/^(\/\*\*.*?\*\/\n)?export /gms, '\n$&')
  const biome = ['exec', '--no', '--', 'biome', 'format', `--stdin-file-path=${path}`]
  return capture('npm', biome, { input: tidy, stdio: ['pipe', 'pipe', 'inherit'] })
}

/**
 * Replaces all that follows the notice.
 * @param {string} path
 * @param {Definitions} definitions
 */
async function update(path, definitions) {
  const current = readFileSync(join(top, path), 'utf8')
  const [handWritten] = current.split(NOTICE)
  const wanted = `${handWritten}${NOTICE}\n\n${await toTypeScript(definitions, path)}`
  if (!process.argv.includes('--check')) writeFileSync(join(top, path), wanted)
  else if (current !== wanted) fail(`${path} differs from the Rust types. Run npm run types.`)
}

async function main() {
  /** @type {{ public: Definitions, protocol: Definitions }} */
  const schemas = JSON.parse(typeSchemas(), adapt)
  await update('index.d.ts', schemas.public)
  await update('js/protocol.d.ts', schemas.protocol)
}

main()
