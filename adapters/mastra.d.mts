import type { ToolsInput } from '@mastra/core/agent'
import type { InputProcessor } from '@mastra/core/processors'
import type { Toolkit } from '../index.js'
import type { AdapterOptions } from './types.mjs'

/** The `tools` of a Mastra `Agent`. */
export function tools(toolkit: Toolkit, options?: AdapterOptions): ToolsInput

/** For `inputProcessors`. It sends tools' images in a user message, since OpenAI's chat API takes none from a tool. */
export const imageProcessor: InputProcessor
