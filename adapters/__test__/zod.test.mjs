// Custom tools whose schema is Zod's, which stands for any Standard Schema.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { z } from 'zod'
import { kit } from '../../__test__/helpers.mjs'

const input_schema = z.object({
  day: z.iso.date().transform((text) => new Date(text)),
  guests: z.array(z.object({ name: z.string().refine(async (name) => name !== 'nobody', 'is not a guest') })),
  nights: z.int().min(1).default(1),
})
const book = { name: 'book', description: 'Book a room.', input_schema, effect: 'write' }

test("approve and the tool get the schema's output, with its defaults and transforms", async (t) => {
  const approved = []
  const customTools = [{ ...book, run: (data) => ({ text: 'Booked.', data }) }]
  const { ok, toolkit } = kit(t, {}, { customTools, approve: ({ args }) => approved.push(args) > 0 })
  const { data } = await ok('book', { day: '2030-01-02', guests: { name: 'Ada' }, nights: null })
  assert.deepEqual(data, { day: new Date('2030-01-02'), guests: [{ name: 'Ada' }], nights: 1 })
  assert.deepEqual(approved, [data])
  assert.deepEqual(toolkit.tools().at(-1).input_schema.required, ['day', 'guests'])
})

test("the schema's own checks refuse a call before the host is asked", async (t) => {
  const never = () => assert.fail('reached')
  const { fails } = kit(t, {}, { customTools: [{ ...book, run: never }], approve: never, beforeCall: never })
  const args = { day: 'soon', guests: [{ name: 'nobody' }] }
  await fails('book', args, 'INVALID_ARGUMENT', /day: Invalid ISO date; guests\.0\.name: is not a guest/)
})

test('a schema that JSON Schema cannot express is refused when the toolkit is made', (t) => {
  const customTools = [{ ...book, input_schema: z.object({ day: z.date() }), run: () => '' }]
  assert.throws(() => kit(t, {}, { customTools }), { code: 'INVALID_ARGUMENT', message: /no JSON Schema form/ })
})
