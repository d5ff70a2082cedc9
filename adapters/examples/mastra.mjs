import { Agent } from '@mastra/core/agent'
import { tools } from 'toolcrib/mastra'
import { main } from './main.mjs'

/** @param {{ toolkit: import('toolcrib').Toolkit, model: string, prompt: string, signal?: AbortSignal }} job */
export async function ask({ toolkit, model, prompt, signal }) {
  const agent = new Agent({
    id: 'coder',
    name: 'Coder',
    instructions: 'Work on this project.',
    model,
    tools: tools(toolkit),
  })
  return (await agent.generate(prompt, { maxSteps: 25, abortSignal: signal })).text
}

await main(import.meta.url, ask)
