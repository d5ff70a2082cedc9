import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool'
import type { Toolkit } from '../index.js'
import type { AdapterOptions } from './types.mjs'

/** The `tools` of `client.beta.messages.toolRunner`. */
export function tools(toolkit: Toolkit, options?: AdapterOptions): BetaRunnableTool<unknown>[]
