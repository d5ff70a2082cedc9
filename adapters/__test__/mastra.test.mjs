import { MockLanguageModelV4 } from 'ai/test'
import { mockModel, testAdapter } from './job.mjs'

// After the job, which turns telemetry off.
const { ask } = await import('../examples/mastra.mjs')

testAdapter(
  'Mastra',
  async ({ turns, ...job }) => {
    const { model, seen } = mockModel(MockLanguageModelV4, turns)
    return { text: await ask({ ...job, model, prompt: 'Fix it' }), ...seen() }
  },
  { errorMark: /error-text/ },
)
