import type { LanguageModelMiddleware, Tool } from 'ai'
import type { Toolkit, ToolResult } from '../index.js'
import type { AdapterOptions } from './types.mjs'

/** The `tools` of `generateText`, `streamText` or an agent, in the Vercel AI SDK 6 or 7. */
export function tools(
  toolkit: Toolkit,
  options?: AdapterOptions,
): Record<string, Tool<Record<string, unknown>, ToolResult>>

/** For `wrapLanguageModel`. It sends tools' images in a user message, since OpenAI's chat API takes none from a tool. */
export const imageMiddleware: LanguageModelMiddleware
