import { generateText, stepCountIs } from 'ai'
import { tools } from 'toolcrib/ai'
import { main } from './main.mjs'

/** @param {{ toolkit: import('toolcrib').Toolkit, model: import('ai').LanguageModel, prompt: string, signal?: AbortSignal }} job */
export async function ask({ toolkit, model, prompt, signal }) {
  const result = await generateText({
    model,
    prompt,
    tools: tools(toolkit),
    stopWhen: stepCountIs(25),
    abortSignal: signal,
  })
  return result.text
}

await main(import.meta.url, ask)
