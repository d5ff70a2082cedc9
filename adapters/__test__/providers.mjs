// A loopback server that speaks the providers' APIs, and a reading of where each request put its images.

import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

const usage = { input_tokens: 1, output_tokens: 1, prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 }

/**
 * For each API: the answer that makes `calls`, or says "Done" if there are none; for OpenAI's, that answer as a
 * stream; and the images in the places of a request where the API takes one.
 * The ids have the forms that the providers give them.
 */
export const APIS = {
  chat: {
    answer(calls, callPrefix = 'call_') {
      const tool_calls = calls.map(({ id, name, args }, index) => ({
        index,
        id: callPrefix + id,
        type: 'function',
        function: { name, arguments: JSON.stringify(args) },
      }))
      const isDone = calls.length === 0
      const message = { role: 'assistant', ...(isDone ? { content: 'Done' } : { content: null, tool_calls }) }
      const choices = [{ index: 0, message, finish_reason: isDone ? 'stop' : 'tool_calls' }]
      return { id: `chatcmpl-${calls[0]?.id}`, object: 'chat.completion', created: 1, model: 'm', choices, usage }
    },
    events({ choices: [{ message, finish_reason }], ...completion }) {
      const chunk = (choice) => ({ ...completion, object: 'chat.completion.chunk', choices: [{ index: 0, ...choice }] })
      return [chunk({ delta: message }), chunk({ delta: {}, finish_reason })]
    },
    images: ({ messages }) =>
      messages
        .filter(({ role }) => role === 'user')
        .flatMap(({ content }) => content)
        .filter((part) => part.type === 'image_url')
        .map((part) => part.image_url.url),
  },
  responses: {
    answer(calls) {
      const output = calls.map(({ id, name, args }) => ({
        type: 'function_call',
        id: `fc_${id}`,
        call_id: `call_${id}`,
        name,
        arguments: JSON.stringify(args),
        status: 'completed',
      }))
      const content = [{ type: 'output_text', text: 'Done', annotations: [] }]
      if (calls.length === 0)
        output.push({ type: 'message', id: 'msg_1', role: 'assistant', status: 'completed', content })
      return {
        id: `resp_${calls[0]?.id}`,
        object: 'response',
        created_at: 1,
        model: 'm',
        status: 'completed',
        output,
        usage,
      }
    },
    events(response) {
      const eventsOf = (item, output_index) => {
        const isCall = item.type === 'function_call'
        const type = isCall ? 'response.function_call_arguments.delta' : 'response.output_text.delta'
        return [
          { type: 'response.output_item.added', output_index, item: isCall ? { ...item, arguments: '' } : item },
          { type, output_index, content_index: 0, item_id: item.id, delta: item.arguments ?? 'Done' },
          { type: 'response.output_item.done', output_index, item },
        ]
      }
      return [
        { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
        ...response.output.flatMap(eventsOf),
        { type: 'response.completed', response },
      ]
    },
    images: ({ input }) =>
      input
        .flatMap((item) => (item.role === 'user' ? item.content : (item.output ?? [])))
        .filter((part) => part.type === 'input_image')
        .map((part) => part.image_url),
  },
  anthropic: {
    answer(calls) {
      const content = calls.map(({ id, name, args }) => ({ type: 'tool_use', id: `toolu_${id}`, name, input: args }))
      if (calls.length === 0) content.push({ type: 'text', text: 'Done' })
      const stop_reason = calls.length === 0 ? 'end_turn' : 'tool_use'
      return { id: `msg_${calls[0]?.id}`, type: 'message', role: 'assistant', model: 'm', content, stop_reason, usage }
    },
    images: ({ messages }) =>
      messages
        .filter(({ role }) => role === 'user')
        .flatMap(({ content }) => content)
        .flatMap((block) => (block.type === 'tool_result' ? block.content : block))
        .filter((block) => block.type === 'image')
        .map(({ source }) => `data:${source.media_type};${source.type},${source.data}`),
  },
  gemini: {
    answer(calls) {
      const parts = calls.map(({ name, args }) => ({ functionCall: { name, args } }))
      if (calls.length === 0) parts.push({ text: 'Done' })
      return { candidates: [{ index: 0, content: { role: 'model', parts }, finishReason: 'STOP' }] }
    },
    images: ({ contents }) =>
      contents
        .flatMap(({ parts }) => parts)
        .flatMap((part) => part.functionResponse?.parts ?? part)
        .filter((part) => part.inlineData)
        .map(({ inlineData }) => `data:${inlineData.mimeType};base64,${inlineData.data}`),
  },
}

/** Makes the calls of one turn for each request, and then says "Done". */
export async function serveModel(t, api, turns, callPrefix) {
  const requests = []
  const server = createServer(async (request, response) => {
    const body = await json(request)
    const answer = APIS[api].answer(turns[requests.length] ?? [], callPrefix)
    requests.push(body)
    response.setHeader('content-type', body.stream ? 'text/event-stream' : 'application/json')
    if (!body.stream) return response.end(JSON.stringify(answer))
    for (const event of APIS[api].events(answer)) response.write(`data: ${JSON.stringify(event)}\n\n`)
    response.end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => {
    server.close()
    server.closeAllConnections()
  })
  return { baseURL: `http://127.0.0.1:${server.address().port}`, requests }
}
