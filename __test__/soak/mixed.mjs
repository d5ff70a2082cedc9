// Fifty agents in one root. Each knows what its own files must hold, and all of them add to shared logs and a counter.

import assert from 'node:assert/strict'
import { getEventListeners } from 'node:events'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { KV, Toolkit } from '../../index.js'
import { link, random, snapshot } from '../helpers.mjs'
import { assertFlat, atRest, gauges, SECRET, seed, sized, Tally, yard } from './yard.mjs'

const AGENTS = 50
const ROUNDS = sized(5, 2)
const CALLS = sized(100_000, 6000)
const LOGS = ['shared/0.log', 'shared/1.log', 'shared/2.log', 'shared/3.log']

class Agent {
  /** What each file in its folder holds. */
  files = new Map()
  #tokens = 0

  constructor(number, world) {
    Object.assign(this, random(seed * 1000 + number), { world, folder: `agent${number}`, number })
  }

  token = () => `t${this.number}x${this.#tokens++}x`
  path = () => `${this.folder}/${this.pick(['a', 'b', 'sub/c', 'sub/d'])}.txt`

  /** One call in eight is aborted, before it starts or within 5 ms. Gives nothing for one that was. */
  async call(name, args, { expected = [], abort = this.int(8) === 0 } = {}) {
    const controller = new AbortController()
    if (abort && this.int(4) === 0) controller.abort()
    else if (abort) setTimeout(() => controller.abort(), this.int(6))
    const result = await this.toolkit.call(name, args, { signal: abort ? controller.signal : this.world.signal })
    const code = result.error?.code
    this.world.tally.add(code ?? 'ok')
    assert.ok(!result.text.includes(SECRET), result.text)
    if (abort && code === 'ABORTED') return undefined
    const isExpected = expected.length === 0 ? result.ok : [...expected, 'RUNAWAY'].includes(code ?? 'ok')
    assert.ok(isExpected, `${name} ${JSON.stringify(args)}: ${code} ${result.text}`)
    return result.ok ? result : undefined
  }

  /** A call on one of its files, which must be `NOT_FOUND` exactly when the file is not there. */
  on(path, name, args) {
    return this.call(name, { path, ...args }, { expected: this.files.has(path) ? [] : ['NOT_FOUND'] })
  }

  async work(until) {
    this.toolkit = new Toolkit({
      root: this.world.root,
      write: true,
      exec: true,
      kv: { path: 'store.sqlite', namespace: 'soak' },
      readGuard: 'off',
      runtimes: { js: { path: process.execPath } },
      ...(this.number % 5 === 0 && { approve: async () => true, onEvent() {} }),
    })
    if (this.number === 0) await this.toolkit.warm()
    while (this.world.tally.total < until) await this.pick(DECK)(this)
    await this.toolkit.close()
  }
}

const ACTIONS = {
  async read(agent, path = agent.path()) {
    const result = await agent.on(path, 'read_file')
    if (result) assert.equal(result.data.content, agent.files.get(path))
  },
  async write(agent, path = agent.path()) {
    const content = `${agent.token()}\n${'filler line\n'.repeat(agent.int(200))}`
    if (await agent.call('write_file', { path, content })) agent.files.set(path, content)
  },
  async edit(agent, path = agent.path()) {
    const [old, fresh] = [agent.files.get(path)?.split('\n')[0] ?? 'none', agent.token()]
    const result = await agent.on(path, 'edit_file', { old_string: old, new_string: fresh })
    if (result) agent.files.set(path, agent.files.get(path).replace(old, fresh))
  },
  async append(agent, path = agent.pick(LOGS), token = agent.token()) {
    // While approval is awaited no lock is held, so another agent may get in first.
    const expected = agent.number % 5 === 0 ? ['ok', 'STALE_READ'] : []
    if (await agent.call('edit_file', { path, old_string: 'END', new_string: `${token}\nEND` }, { expected }))
      agent.world.logged.push(token)
  },
  async move(agent, from = agent.path(), to = agent.path()) {
    if (!agent.files.has(from) || agent.files.has(to) || !(await agent.call('move_path', { from, to }))) return
    agent.files.set(to, agent.files.get(from)).delete(from)
  },
  async remove(agent, path = agent.path()) {
    if (await agent.on(path, 'delete_path')) agent.files.delete(path)
  },
  async grep(agent, path = agent.path()) {
    const pattern = agent.files.get(path)?.split('\n')[0] ?? 'no such text'
    const result = await agent.call('grep', { pattern, path: agent.int(4) === 0 ? '.' : agent.folder })
    const found = result?.data.matches.map((match) => match.path)
    if (result) assert.deepEqual(found, agent.files.has(path) ? [path] : [])
  },
  async glob(agent) {
    const result = await agent.call('glob', { pattern: `${agent.folder}/**/*.txt` })
    if (result) assert.deepEqual(result.data.matches.sort(), [...agent.files.keys()].sort())
  },
  list: (agent) => agent.call('list_directory', { path: agent.pick(['.', 'shared', agent.folder]), depth: 2 }),
  escape(agent, path = agent.pick(['../outside/secret.txt', 'exit/secret.txt', '~/file.txt'])) {
    const [name, args] = agent.pick([['read_file'], ['delete_path'], ['write_file', { content: 'x' }]])
    return agent.call(name, { path, ...args }, { expected: ['OUTSIDE_ROOT'] })
  },
  async count(agent) {
    if (await agent.call('kv_incr', { key: 'count' })) agent.world.count++
  },
  async store(agent, value = { token: agent.token() }) {
    if (!(await agent.call('kv_set', { key: agent.folder, value }))) return
    assert.deepEqual((await agent.call('kv_get', { key: agent.folder }))?.data ?? value, value)
  },
  async extract(agent) {
    const result = await agent.call('extract_document', { path: agent.pick(['shared/page.html', 'shared/table.csv']) })
    if (result) assert.match(result.text, /Ada/)
  },
  async undo(agent) {
    const [checkpoint, before] = [await agent.toolkit.checkpoint(), new Map(agent.files)]
    for (const action of agent.some(1, 3, () => agent.pick(['write', 'edit', 'remove', 'move'])))
      await ACTIONS[action](agent)
    await agent.toolkit.restore(checkpoint)
    await agent.toolkit.dropCheckpoint(checkpoint)
    agent.files = before
  },
  async command(agent, token = agent.token()) {
    const result = await agent.call('run_command', { command: `echo ${token}` })
    if (result) assert.equal(result.data.stdout, `${token}\n`)
  },
  interrupt: (agent) => agent.call('run_command', { command: 'sleep 600' }, { abort: true }),
  async background(agent) {
    const started = await agent.call('start_process', { command: 'echo up; sleep 600' }, { abort: false })
    await agent.call('read_process', { id: started.data.id, until: 'up' })
    await agent.toolkit.stopProcess(started.data.id)
  },
  wait: (agent) => agent.call('wait', { seconds: 60 }, { abort: true }),
  async snippet(agent, input = agent.token()) {
    if (agent.int(8) > 0) return
    const result = await agent.call('run_code', { language: 'js', code: 'return input', input })
    if (result && !result.data.timedOut) assert.equal(result.data.result, input)
  },
}
const WEIGHTS = { read: 60, write: 20, edit: 15, append: 10, grep: 20, glob: 15, list: 10, count: 10, command: 4 }
const RARE = ['interrupt', 'background', 'wait', 'snippet']
const DECK = Object.entries(ACTIONS).flatMap(([name, action]) =>
  Array(WEIGHTS[name] ?? (RARE.includes(name) ? 1 : 4)).fill(action),
)

test(`${CALLS} mixed calls from ${AGENTS} toolkits, with random aborts, lose nothing and leak nothing`, async (t) => {
  const { root, assertContained } = yard(t, {
    ...Object.fromEntries(LOGS.map((path) => [path, 'END'])),
    ...Object.fromEntries(Array.from({ length: AGENTS }, (_, number) => [`agent${number}/`, ''])),
    'shared/page.html': '<title>People</title><p>Ada',
    'shared/table.csv': 'name,born\nAda,1815\n',
    exit: link('../outside'),
  })
  const world = { root, signal: new AbortController().signal, tally: new Tally(), logged: [], count: 0 }
  const agents = Array.from({ length: AGENTS }, (_, number) => new Agent(number, world))
  const peak = gauges()
  const sampler = setInterval(() => {
    for (const [name, count] of Object.entries(gauges())) peak[name] = Math.max(peak[name], count)
  }, 500).unref()

  const rests = []
  for (let round = 1; round <= ROUNDS; round++) {
    await Promise.all(agents.map((agent) => agent.work((CALLS * round) / ROUNDS)))
    rests.push(await atRest())
  }
  clearInterval(sampler)
  t.diagnostic(`${world.tally}; ${world.logged.length} shared edits, ${world.count} increments`)
  t.diagnostic(`peak ${JSON.stringify(peak)}; after each round ${JSON.stringify(rests)}`)

  const onDisk = Object.entries(snapshot(root)).filter(([path]) => /^agent.*[^/]$/.test(path))
  assert.deepEqual(new Map(onDisk), new Map(agents.flatMap((agent) => [...agent.files])))
  const logged = LOGS.flatMap((path) => fs.readFileSync(join(root, path), 'utf8').split('\n').slice(0, -1))
  assert.deepEqual(logged.sort(), world.logged.sort())
  const store = new KV(join(root, 'store.sqlite'), { namespace: 'soak' })
  assert.equal(await store.get({ key: 'count' }), world.count)
  await store.close()
  assert.ok(world.tally.of('ABORTED') > CALLS / 100)
  assert.deepEqual(getEventListeners(world.signal, 'abort'), [])
  assertFlat(rests[0], rests.at(-1))
  assertContained()
})
