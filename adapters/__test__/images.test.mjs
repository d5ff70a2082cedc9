// What each framework, with its real provider packages, sends over HTTP for a result that holds an image.

import assert from 'node:assert/strict'
import { Readable } from 'node:stream'
import { test } from 'node:test'
import * as anthropic7 from '@ai-sdk/anthropic'
import * as google7 from '@ai-sdk/google'
import * as openai7 from '@ai-sdk/openai'
import Anthropic from '@anthropic-ai/sdk'
import { ChatAnthropic } from '@langchain/anthropic'
import { HumanMessage } from '@langchain/core/messages'
import { ChatGoogleGenerativeAI } from '@langchain/google-genai'
import { ChatOpenAI } from '@langchain/openai'
import { Agent as OpenAIAgent, OpenAIProvider, Runner } from '@openai/agents'
import * as ai7 from 'ai'
import * as ai6 from 'ai-6'
import * as anthropic6 from 'ai-6-anthropic'
import * as google6 from 'ai-6-google'
import * as openai6 from 'ai-6-openai'
import { createAgent } from 'langchain'
import * as forAi from 'toolcrib/ai'
import * as forLangChain from 'toolcrib/langchain'
import * as forAgents from 'toolcrib/openai-agents'
import { kit } from '../../__test__/helpers.mjs'
import { blackPng, SMALL_PNG } from '../../__test__/images-fixtures.mjs'
import { ask as askAnthropic } from '../examples/anthropic.mjs'
import { ask as askAgents } from '../examples/openai-agents.mjs'
import { withIds } from './job.mjs'
import { APIS, serveModel } from './providers.mjs'

// After the job, which turns telemetry off.
const { Agent } = await import('@mastra/core/agent')
const forMastra = await import('toolcrib/mastra')

const apiKey = 'none'
const prompt = 'Look'
const SHOT = blackPng(40, 30)
const shoot = {
  name: 'shoot',
  description: 'Take a picture.',
  input_schema: { type: 'object', properties: { of: { type: 'string' } } },
  effect: 'network',
  run: () => ({ text: '', images: [{ mediaType: 'image/png', data: SHOT }] }),
}
const readLogo = ['read_file', { path: 'logo.png' }]
const readNotes = ['read_file', { path: 'notes' }]
// The images come before and after another result of their turn, and are sent again with the next.
const TURNS = [[readNotes], [readLogo, readNotes, ['shoot', { of: 'it' }]], [readNotes]]
const urlOf = (png) => `data:image/png;base64,${png.toString('base64')}`

const aiModels = (openai, anthropic, google) => ({
  chat: (baseURL) => openai.createOpenAI({ baseURL, apiKey }).chat('gpt-4o'),
  responses: (baseURL) => openai.createOpenAI({ baseURL, apiKey }).responses('gpt-4o'),
  anthropic: (baseURL) => anthropic.createAnthropic({ baseURL, apiKey })('claude-sonnet-4-5'),
  gemini: (baseURL) => google.createGoogleGenerativeAI({ baseURL, apiKey })('gemini-2.5-flash'),
})

const askAi =
  (ai) =>
  ({ toolkit, model, hasMiddleware, messages = [{ role: 'user', content: prompt }] }) =>
    ai.generateText({
      model: hasMiddleware ? ai.wrapLanguageModel({ model, middleware: forAi.imageMiddleware }) : model,
      messages,
      tools: forAi.tools(toolkit),
      stopWhen: ai.stepCountIs(9),
    })

function askMastra({ toolkit, model, hasMiddleware }) {
  const inputProcessors = hasMiddleware ? [forMastra.imageProcessor] : []
  const agent = new Agent({
    id: 'a',
    name: 'A',
    instructions: 'Help.',
    model,
    tools: forMastra.tools(toolkit),
    inputProcessors,
  })
  return agent.generate(prompt, { maxSteps: 9 })
}

function askLangChain({ toolkit, model, hasMiddleware }) {
  const middleware = hasMiddleware ? [forLangChain.imageMiddleware] : []
  return createAgent({ model, tools: forLangChain.tools(toolkit), middleware }).invoke({ messages: prompt })
}

const agentsModel = (useResponses) => (baseURL) =>
  new OpenAIProvider({ baseURL, apiKey, useResponses }).getModel('gpt-4o')

/** `textOnly` has the APIs on which the framework cannot send an image from a tool. */
const FRAMEWORKS = {
  'AI SDK 6': { ask: askAi(ai6), models: aiModels(openai6, anthropic6, google6), textOnly: ['chat'] },
  'AI SDK 7': { ask: askAi(ai7), models: aiModels(openai7, anthropic7, google7), textOnly: ['chat'] },
  'Mastra with providers for the AI SDK 6': {
    ask: askMastra,
    models: aiModels(openai6, anthropic6, google6),
    textOnly: ['chat'],
  },
  'Mastra with providers for the AI SDK 7': {
    ask: askMastra,
    models: aiModels(openai7, anthropic7, google7),
    textOnly: ['chat'],
  },
  'Mastra with its router': {
    ask: askMastra,
    models: { chat: (url) => ({ id: 'local/m', url, apiKey }) },
    textOnly: ['chat'],
  },
  LangChain: {
    ask: askLangChain,
    models: {
      chat: (baseURL) => new ChatOpenAI({ model: 'gpt-4o', apiKey, configuration: { baseURL } }),
      responses: (baseURL) =>
        new ChatOpenAI({ model: 'gpt-4o', apiKey, useResponsesApi: true, configuration: { baseURL } }),
      anthropic: (anthropicApiUrl) => new ChatAnthropic({ model: 'claude-sonnet-4-5', apiKey, anthropicApiUrl }),
      gemini: (baseUrl) => new ChatGoogleGenerativeAI({ model: 'gemini-2.5-flash', apiKey, baseUrl }),
    },
    textOnly: ['chat', 'gemini'],
  },
  'OpenAI Agents': {
    ask: askAgents,
    models: { chat: agentsModel(false), responses: agentsModel(true) },
    textOnly: ['chat'],
    lacksMiddleware: true,
  },
  Anthropic: {
    ask: ({ model, ...job }) => askAnthropic({ ...job, client: model, model: 'm' }),
    models: { anthropic: (baseURL) => new Anthropic({ baseURL, apiKey }) },
    textOnly: [],
    sendsOnlyNewMessages: true,
    lacksMiddleware: true,
  },
}

/** Runs a conversation, checks every request, and gives the images and the JSON of all that the model has seen. */
async function converse(
  t,
  { ask, models, sendsOnlyNewMessages },
  api,
  { turns = TURNS, hasMiddleware = false, callPrefix } = {},
) {
  const { toolkit } = kit(t, { 'logo.png': SMALL_PNG, notes: 'Some notes' }, { customTools: [shoot] })
  const { baseURL, requests } = await serveModel(t, api, withIds(turns), callPrefix)
  await ask({ toolkit, model: await models[api](baseURL), prompt, hasMiddleware })
  assert.equal(requests.length, turns.length + 1)
  for (const request of requests) assertAcceptable(api, request)
  const seen = sendsOnlyNewMessages ? requests : requests.slice(-1)
  return { isStreamed: requests[0].stream === true, images: seen.flatMap(APIS[api].images), sent: JSON.stringify(seen) }
}

function assertAcceptable(api, request) {
  const sent = JSON.stringify(request)
  // Every PNG starts with these letters in base64.
  const copies = sent.split('iVBORw0KGgo').length - 1
  assert.equal(copies, APIS[api].images(request).length, 'An image is where the API takes none.')
  if (api === 'anthropic') assert.doesNotMatch(sent, /"text":""/)
  if (api === 'chat') assert.doesNotMatch(request.messages.map(({ role }) => role).join(), /user,tool/)
}

for (const [name, framework] of Object.entries(FRAMEWORKS)) {
  for (const api of Object.keys(framework.models)) {
    if (framework.textOnly.includes(api)) {
      test(`${name}, ${api} API: a note takes the place of each image`, async (t) => {
        const { images, sent } = await converse(t, framework, api)
        assert.deepEqual(images, [])
        assert.equal(sent.match(/\[Images cannot be shown here\.]/g).length, 2)
        assert.match(sent, /logo\.png is an image/)
      })
    } else {
      test(`${name}, ${api} API: images are sent as images`, async (t) => {
        const { images, sent } = await converse(t, framework, api)
        assert.deepEqual(images, [SMALL_PNG, SHOT].map(urlOf))
        assert.match(sent, /logo\.png is an image/)
      })
    }
    if (framework.lacksMiddleware) continue
    test(`${name}, ${api} API: with the middleware, images are sent from the first call on`, async (t) => {
      const { images, sent } = await converse(t, framework, api, { turns: TURNS.slice(1), hasMiddleware: true })
      assert.deepEqual(images, [SMALL_PNG, SHOT].map(urlOf))
      assert.match(sent, /logo\.png is an image/)
      assert.doesNotMatch(sent, /cannot be shown|left out/)
    })
  }
}

const streamAi =
  (ai) =>
  ({ toolkit, model }) =>
    ai.streamText({ model, prompt, tools: forAi.tools(toolkit), stopWhen: ai.stepCountIs(9) }).consumeStream()

// A streamed call carries other metadata, by which the adapters tell OpenAI's two APIs apart.
const STREAMS = {
  'AI SDK 6': streamAi(ai6),
  'AI SDK 7': streamAi(ai7),
  async 'Mastra with providers for the AI SDK 7'({ toolkit, model }) {
    const agent = new Agent({ id: 'a', name: 'A', instructions: 'Help.', model, tools: forMastra.tools(toolkit) })
    await (await agent.stream(prompt, { maxSteps: 9 })).consumeStream()
  },
  async LangChain({ toolkit, model }) {
    const agent = createAgent({ model, tools: forLangChain.tools(toolkit) })
    await Readable.from(await agent.stream({ messages: prompt }, { streamMode: 'messages' })).toArray()
  },
  async 'OpenAI Agents'({ toolkit, model }) {
    const agent = new OpenAIAgent({ name: 'A', model, tools: forAgents.tools(toolkit) })
    await Readable.from(await new Runner({ tracingDisabled: true }).run(agent, prompt, { stream: true })).toArray()
  },
}

for (const [name, ask] of Object.entries(STREAMS)) {
  test(`${name}, streaming: images go to the Responses API, and notes to the chat API`, async (t) => {
    const framework = { ...FRAMEWORKS[name], ask }
    const responses = await converse(t, framework, 'responses')
    assert.deepEqual([responses.isStreamed, responses.images], [true, [SMALL_PNG, SHOT].map(urlOf)])
    const chat = await converse(t, framework, 'chat')
    assert.deepEqual([chat.isStreamed, chat.sent.match(/Images cannot be shown here/g).length], [true, 2])
  })
}

for (const name of ['AI SDK 6', 'AI SDK 7']) {
  const framework = FRAMEWORKS[name]

  test(`${name}: a first read is withheld from both of OpenAI's APIs, and its advice works`, async (t) => {
    const turns = [[readLogo, ['shoot', {}]], [readLogo]]
    const responses = await converse(t, framework, 'responses', { turns })
    assert.deepEqual(responses.images, [urlOf(SMALL_PNG)])
    // A call that may have had an effect is not to be repeated.
    assert.deepEqual(responses.sent.match(/Repeat the call|cannot be shown/g), ['Repeat the call', 'cannot be shown'])
    const chat = await converse(t, framework, 'chat', { turns })
    assert.deepEqual([chat.images, chat.sent.match(/Repeat the call/g).length], [[], 1])
  })

  test(`${name}: a saved conversation keeps a withheld image out of its text, and can still show it`, async (t) => {
    const { toolkit } = kit(t, { 'logo.png': SMALL_PNG })
    const { baseURL, requests } = await serveModel(t, 'chat', withIds([[readLogo]]))
    const model = framework.models.chat(baseURL)
    const result = await framework.ask({ toolkit, model })
    const saved = JSON.stringify(result.responseMessages ?? result.response.messages)
    const messages = [{ role: 'user', content: prompt }, ...JSON.parse(saved), { role: 'user', content: 'And?' }]
    await framework.ask({ toolkit, model, messages })
    await framework.ask({ toolkit, model, messages, hasMiddleware: true })
    for (const request of requests) assertAcceptable('chat', request)
    assert.deepEqual(requests.slice(2).map(APIS.chat.images), [[], [urlOf(SMALL_PNG)]])
  })
}

test('the middleware also serves the AI SDK 7 with providers for 6, which mistake an image for another file', async (t) => {
  const mixed = { ask: askAi(ai7), models: FRAMEWORKS['AI SDK 6'].models }
  for (const api of Object.keys(mixed.models)) {
    assert.deepEqual((await converse(t, mixed, api, { hasMiddleware: true })).images, [SMALL_PNG, SHOT].map(urlOf))
  }
})

test('a chat server with ids of its own form gets no image as text', async (t) => {
  const options = { callPrefix: 'x' }
  for (const name of ['LangChain', 'Mastra with providers for the AI SDK 7', 'OpenAI Agents']) {
    assert.match((await converse(t, FRAMEWORKS[name], 'chat', options)).sent, /Images cannot be shown here/)
  }
  // These have nothing but the id to go by, so they need their middleware.
  for (const name of ['AI SDK 6', 'AI SDK 7', 'Mastra with its router']) {
    const { images } = await converse(t, FRAMEWORKS[name], 'chat', { ...options, hasMiddleware: true })
    assert.deepEqual(images, [SMALL_PNG, SHOT].map(urlOf))
  }
})

test("LangChain: a host's own loop gets a note on the chat API, and the image with showImages", async (t) => {
  const { toolkit } = kit(t, { 'logo.png': SMALL_PNG })
  const { baseURL, requests } = await serveModel(t, 'chat', withIds([[readLogo]]))
  const model = FRAMEWORKS.LangChain.models.chat(baseURL)
  const readFile = forLangChain.tools(toolkit).find((tool) => tool.name === 'read_file')
  const answer = await model.invoke(prompt)
  const messages = [new HumanMessage(prompt), answer, await readFile.invoke(answer.tool_calls[0])]
  await model.invoke(messages)
  await model.invoke(forLangChain.showImages(messages))
  for (const request of requests) assertAcceptable('chat', request)
  assert.deepEqual(requests.slice(1).map(APIS.chat.images), [[], [urlOf(SMALL_PNG)]])
})
