import { createAgent } from 'langchain'
import { imageMiddleware, tools } from 'toolcrib/langchain'
import { main } from './main.mjs'

/** @param {{ toolkit: import('toolcrib').Toolkit, model: string, prompt: string, signal?: AbortSignal }} job */
export async function ask({ toolkit, model, prompt, signal }) {
  const agent = createAgent({ model, tools: tools(toolkit), middleware: [imageMiddleware] })
  const { messages } = await agent.invoke({ messages: prompt }, { signal, recursionLimit: 50 })
  return messages.at(-1)?.text
}

await main(import.meta.url, ask)
