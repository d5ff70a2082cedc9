import Anthropic from '@anthropic-ai/sdk'
import { tools } from 'toolcrib/anthropic'
import { main } from './main.mjs'

/** @param {{ toolkit: import('toolcrib').Toolkit, model: string, prompt: string, signal?: AbortSignal, client?: Anthropic }} job */
export async function ask({ toolkit, model, prompt, signal, client = new Anthropic() }) {
  const message = await client.beta.messages.toolRunner(
    { model, max_tokens: 4096, messages: [{ role: 'user', content: prompt }], tools: tools(toolkit) },
    { signal },
  )
  return message.content.map((block) => (block.type === 'text' ? block.text : '')).join('')
}

await main(import.meta.url, ask)
