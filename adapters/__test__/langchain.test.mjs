import { AIMessage } from '@langchain/core/messages'
import { fakeModel } from '@langchain/core/testing'
import { convertToOpenAITool } from '@langchain/core/utils/function_calling'
import { ask } from '../examples/langchain.mjs'
import { testAdapter, withIds } from './job.mjs'

testAdapter(
  'LangChain',
  async ({ t, turns, ...job }) => {
    const model = withIds(turns)
      .reduce((script, calls) => script.respondWithTools(calls), fakeModel())
      .respond(new AIMessage('Done'))
    const bindTools = t.mock.method(model, 'bindTools')
    const text = await ask({ ...job, model, prompt: 'Fix it' })
    const shown = bindTools.mock.calls[0].arguments[0].map((tool) => convertToOpenAITool(tool).function)
    const messages = model.calls.at(-1).messages.filter((message) => message.type === 'tool')
    return {
      text,
      schemas: Object.fromEntries(shown.map((tool) => [tool.name, tool.parameters])),
      results: messages.map(({ status, content }) => JSON.stringify({ status, content })),
    }
  },
  { errorMark: /"status":"error"/ },
)
