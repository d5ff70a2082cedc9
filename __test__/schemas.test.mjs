import assert from 'node:assert/strict'
import { test } from 'node:test'
import { kit, tree } from './helpers.mjs'

const everything = (t, editStyle) =>
  kit(t, { a: 'A' }, { exec: true, kv: true, skills: [tree(t)], spawnTask: async () => '', editStyle })
const allTools = (t, dialect) =>
  ['replace', 'patch'].flatMap((style) => everything(t, style).toolkit.tools({ dialect }))

function* nodes(schema) {
  yield schema
  for (const child of [...Object.values(schema.properties ?? {}), schema.items ?? []].flat()) yield* nodes(child)
}

test('every tool and argument is described', (t) => {
  for (const { name, description, input_schema, category, effect } of allTools(t)) {
    assert.ok(description.length > 20 && category && effect, name)
    for (const node of nodes(input_schema)) {
      for (const property of Object.values(node.properties ?? {})) assert.ok(property.description, name)
    }
  }
})

test('in strict mode every property is required, optional ones are nullable, and objects are closed', (t) => {
  const plain = allTools(t)
  for (const [index, { name, input_schema }] of allTools(t, 'openai-strict').entries()) {
    for (const node of nodes(input_schema)) {
      assert.ok(node.type, name)
      if (node.properties)
        assert.deepEqual([node.required, node.additionalProperties], [Object.keys(node.properties), false], name)
    }
    for (const [key, property] of Object.entries(input_schema.properties)) {
      const isOptional = !plain[index].input_schema.required?.includes(key.replace(/_json$/, ''))
      assert.equal(property.type.includes('null'), isOptional, `${name}.${key}`)
      if (property.enum) assert.equal(property.enum.includes(null), isOptional)
    }
  }
})

test("the Gemini dialect keeps to Gemini's subset", (t) => {
  const allowed = ['type', 'description', 'properties', 'required', 'items', 'enum', 'minimum', 'maximum']
  for (const { name, input_schema } of allTools(t, 'gemini')) {
    for (const node of nodes(input_schema)) {
      assert.ok(typeof node.type === 'string' && Object.keys(node).every((key) => allowed.includes(key)), name)
      assert.equal(node.type === 'array', 'items' in node)
    }
  }
})

test('any JSON is offered as a string under another name where it cannot be typed', (t) => {
  const keys = (dialect) =>
    Object.keys(allTools(t, dialect).find((tool) => tool.name === 'kv_set').input_schema.properties)
  assert.deepEqual(
    [keys('json-schema')[1], keys('openai-strict')[1], keys('gemini')[1]],
    ['value', 'value_json', 'value_json'],
  )
})

test('a strict call, with null for all that it does not use, works', async (t) => {
  const { ok, toolkit } = everything(t)
  const schemas = Object.fromEntries(
    toolkit.tools({ dialect: 'openai-strict' }).map((tool) => [tool.name, tool.input_schema]),
  )
  const calls = {
    read_file: { path: 'a' },
    edit_file: { path: 'a', old_string: 'A', new_string: '' },
    grep: { pattern: 'x' },
    kv_set: { key: 'k', value_json: 'null' },
    kv_get: { key: 'k' },
    list_directory: {},
  }
  for (const [name, args] of Object.entries(calls)) {
    await ok(name, { ...Object.fromEntries(schemas[name].required.map((key) => [key, null])), ...args })
  }
  assert.throws(() => toolkit.tools({ dialect: 'openai' }), { code: 'INVALID_ARGUMENT' })
})

test('the sentences of a description are set apart', (t) => {
  for (const { description } of allTools(t)) assert.doesNotMatch(description, /[a-z]\.[A-Z]/)
})
