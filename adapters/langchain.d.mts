import type { BaseMessage } from '@langchain/core/messages'
import type { DynamicStructuredTool } from '@langchain/core/tools'
import type { Toolkit } from '../index.js'
import type { AdapterOptions } from './types.mjs'

/** The `tools` of `createAgent`, `bindTools` or a `ToolNode`. A result's `data` is its message's `artifact`. */
export function tools(toolkit: Toolkit, options?: AdapterOptions): DynamicStructuredTool[]

/** The messages to send to a model, with a user message for the images that its API takes from no tool. */
export function showImages(messages: BaseMessage[]): BaseMessage[]

/** For the `middleware` of `createAgent`. It applies `showImages` to each request. */
export const imageMiddleware: {
  name: string
  wrapModelCall<Request extends { messages: BaseMessage[] }, Response>(
    request: Request,
    handler: (request: Request) => Response,
  ): Response
}
