// An agent's whole job in the folder that it is given, for hosts that cannot run the test suite: Bun, a bundle, a worker.

import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { coreToolsSkill, Toolkit, Workspace } from '../index.js'

/** `node` is the program that runs the project's check. */
export async function mainJob(root, node) {
  fs.writeFileSync(join(root, 'sum.js'), 'module.exports = (a, b) => a - b\n')
  fs.writeFileSync(join(root, 'check.js'), "console.log(require('./sum')(2, 3) === 5 ? 'PASS' : 'FAIL')\n")
  fs.writeFileSync(join(root, 'cases.csv'), 'a,b\n2,3\n')
  const [approved, events] = [[], []]
  const toolkit = new Toolkit({
    root,
    write: true,
    exec: true,
    kv: true,
    shell: process.platform === 'win32' ? 'cmd' : undefined,
    runtimes: { js: { path: node } },
    approve: async ({ name }) => approved.push(name) > 0,
    onEvent: (event) => events.push(event),
  })
  const call = async (name, args, options) => {
    const result = await toolkit.call(name, args, options)
    assert.ok(result.ok, result.text)
    return result.data
  }
  const check = async () => {
    let streamed = ''
    await call('run_command', { command: `"${node}" check.js` }, { onOutput: ({ text }) => (streamed += text) })
    return streamed.trim()
  }

  const checkpoint = await toolkit.checkpoint()
  assert.equal(await check(), 'FAIL')
  assert.deepEqual((await call('glob', { pattern: 's*.js' })).matches, ['sum.js'])
  const [{ path }] = (await call('grep', { pattern: 'a - b' })).matches
  const edit = { path, old_string: 'a - b', new_string: 'a + b' }
  assert.equal((await toolkit.call('edit_file', edit)).error.code, 'NOT_READ')
  await call('read_file', { path })
  await call('edit_file', edit)
  assert.equal(await check(), 'PASS')
  assert.equal((await call('extract_document', { path: 'cases.csv' })).type, 'csv')
  assert.equal((await call('run_code', { language: 'js', code: 'return input * 2', input: 21 })).result, 42)
  assert.equal(await call('kv_incr', { key: 'fixes' }), 1)
  const signal = AbortSignal.timeout(20)
  assert.equal((await toolkit.call('wait', { seconds: 99 }, { signal })).error.code, 'ABORTED')
  const changes = await toolkit.changes(checkpoint)
  assert.deepEqual(await toolkit.restore(checkpoint), ['sum.js'])
  assert.ok(approved.includes('edit_file'))

  const read = await new Workspace(root).read({ path })
  assert.equal(
    await coreToolsSkill.handleToolCall('read_file', { path }, { options: { workspace: root } }),
    read.content,
  )
  const seen = { tools: toolkit.tools(), events, changes, read }
  assert.deepStrictEqual(structuredClone(seen), seen)
  await toolkit.close()
  return 'done'
}
