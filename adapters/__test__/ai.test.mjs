import { MockLanguageModelV4 } from 'ai/test'
import { generateText, stepCountIs } from 'ai-6'
import { MockLanguageModelV3 } from 'ai-6/test'
import { tools } from 'toolcrib/ai'
import { ask } from '../examples/ai.mjs'
import { mockModel, testAdapter } from './job.mjs'

testAdapter(
  'AI SDK 7',
  async ({ turns, ...job }) => {
    const { model, seen } = mockModel(MockLanguageModelV4, turns)
    return { text: await ask({ ...job, model, prompt: 'Fix it' }), ...seen() }
  },
  { errorMark: /error-text/ },
)

testAdapter(
  'AI SDK 6',
  async ({ turns, toolkit, signal }) => {
    const { model, seen } = mockModel(MockLanguageModelV3, turns)
    const options = { model, prompt: 'Fix it', tools: tools(toolkit), stopWhen: stepCountIs(25), abortSignal: signal }
    return { text: (await generateText(options)).text, ...seen() }
  },
  { errorMark: /error-text/ },
)
