import type { ToolsInput } from '@mastra/core/agent'
import type { Toolkit } from '../index.js'
import type { AdapterOptions } from './types.mjs'

/** The `tools` of a Mastra `Agent`. */
export function tools(toolkit: Toolkit, options?: AdapterOptions): ToolsInput
