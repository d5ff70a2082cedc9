import Anthropic from '@anthropic-ai/sdk'
import { ask } from '../examples/anthropic.mjs'
import { testAdapter, withIds } from './job.mjs'

testAdapter(
  'Anthropic',
  async ({ turns, ...job }) => {
    const uses = withIds(turns).map((calls) =>
      calls.map(({ id, name, args }) => ({ type: 'tool_use', id, name, input: args })),
    )
    // The runner sends only what is new in each request.
    const requests = []
    const fetch = async (_url, { body }) => {
      requests.push(JSON.parse(body))
      const stop_reason = uses.length > 0 ? 'tool_use' : 'end_turn'
      const content = uses.shift() ?? [{ type: 'text', text: 'Done' }]
      return Response.json({ id: 'm', type: 'message', role: 'assistant', content, stop_reason, usage: {} })
    }
    const client = new Anthropic({ apiKey: 'none', baseURL: 'http://127.0.0.1', fetch, maxRetries: 0 })
    const text = await ask({ ...job, client, model: 'scripted', prompt: 'Fix it' })
    const blocks = requests
      .flatMap((request) => request.messages)
      .flatMap((message) => message.content)
      .filter((block) => block.type === 'tool_result')
    return {
      text,
      schemas: Object.fromEntries(requests[0].tools.map((tool) => [tool.name, tool.input_schema])),
      results: blocks.map((block) => JSON.stringify(block)),
    }
  },
  { errorMark: /"is_error":true/ },
)
