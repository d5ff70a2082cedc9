import { Agent, Runner } from '@openai/agents'
import { tools } from 'toolcrib/openai-agents'
import { main } from './main.mjs'

/** @param {{ toolkit: import('toolcrib').Toolkit, model: string, prompt: string, signal?: AbortSignal }} job */
export async function ask({ toolkit, model, prompt, signal }) {
  const agent = new Agent({ name: 'Coder', model, tools: tools(toolkit) })
  const runner = new Runner({ tracingDisabled: true, toolNotFoundBehavior: 'return_error_to_model' })
  const result = await runner.run(agent, prompt, { signal, maxTurns: 25 })
  return result.finalOutput
}

await main(import.meta.url, ask)
