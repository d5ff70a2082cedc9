import assert from 'node:assert/strict'
import { assistantMessage, functionCall, modelResponse, ScriptedModel } from '@openai/agents/testing'
import { ask } from '../examples/openai-agents.mjs'
import { testAdapter, withIds } from './job.mjs'

testAdapter(
  'OpenAI Agents',
  async ({ turns, ...job }) => {
    const steps = withIds(turns).map((calls) =>
      calls.map(({ id, name, args }) => functionCall(name, args, { callId: id })),
    )
    const model = new ScriptedModel([...steps, [assistantMessage('Done')]].map(modelResponse))
    const text = await ask({ ...job, model, prompt: 'Fix it' })
    const { tools, input } = model.lastCall.request
    assert.ok(tools.every((tool) => tool.strict && tool.parameters.additionalProperties === false))
    return {
      text,
      schemas: Object.fromEntries(tools.map((tool) => [tool.name, tool.parameters])),
      results: input.filter((item) => item.type === 'function_call_result').map((item) => JSON.stringify(item.output)),
    }
  },
  { errorMark: /Error \(NOT_READ\)/ },
)
