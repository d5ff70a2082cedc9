import type { DynamicStructuredTool } from '@langchain/core/tools'
import type { Toolkit } from '../index.js'
import type { AdapterOptions } from './types.mjs'

/** The `tools` of `createAgent`, `bindTools` or a `ToolNode`. A result's `data` is its message's `artifact`. */
export function tools(toolkit: Toolkit, options?: AdapterOptions): DynamicStructuredTool[]
