// What a day's work costs a model, with and without the coding preset: calls, and characters of results.
//
// One scripted agent does both runs, on a copy of Linux's ext4. It reads whole files first, as models do, and then
// follows what each result tells it. Both runs must end with the same files, and must find the same failing test.

import assert from 'node:assert/strict'
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Toolkit } from '../index.js'
import { linuxTree, round, scratch } from './measure.mjs'

/** @import { ToolkitOptions } from '../index.js' */

const FUNCTIONS = ['ext4_write_begin', 'ext4_fill_super', 'ext4_mb_new_blocks', 'ext4_ext_map_blocks', 'ext4_rename']
const RENAMES = [
  ['ext4_orphan_add', 'ext4_add_orphan'],
  ['ext4_orphan_del', 'ext4_remove_orphan'],
]
const FORMATTED = 'fs/ext4/inode.c'
const SUITE = `for (let n = 1; n <= 8000; n++) {
  console.log(n === 4321 ? 'FAIL case 4321: expected 2, got 3' : 'ok ' + n + ' - a case that passes, and says so at length')
}
process.exitCode = 1`

class Agent {
  calls = 0
  characters = 0
  largest = 0

  /** @param {Toolkit} toolkit */
  constructor(toolkit) {
    this.toolkit = toolkit
  }

  /**
   * @param {string} name
   * @param {object} args
   * @returns {Promise<{ ok: boolean, text: string, data?: any }>}
   */
  async call(name, args) {
    const result = await this.toolkit.call(name, args)
    this.calls++
    this.characters += result.text.length
    this.largest = Math.max(this.largest, result.text.length)
    return result
  }
}

/** @param {Agent} agent */
async function explore(agent) {
  await agent.call('list_directory', { path: '.', depth: 3 })
  await agent.call('glob', { pattern: '**/*.h' })
  await agent.call('grep', { pattern: 'ext4_journal_start', context: 10 })
  await agent.call('grep', { pattern: 'struct ext4_sb_info', context: 5 })
}

/** @param {Agent} agent */
async function read(agent) {
  for (const name of FUNCTIONS) {
    const found = await agent.call('grep', { pattern: `^\\w.*\\b${name}\\(`, glob: '*.c' })
    const { path, line } = found.data.matches[0]
    const page = await agent.call('read_file', { path })
    if (page.data.nextOffset <= line + 200) await agent.call('read_file', { path, offset: line, limit: 200 })
  }
}

/**
 * A refusal that shows a diff has renewed the read. After any other, the file is read again.
 * @param {Agent} agent
 * @param {{ path: string, old_string: string, new_string: string, replace_all: boolean }} edit
 */
async function editFile(agent, edit) {
  const first = await agent.call('edit_file', edit)
  if (first.ok) return
  if (!first.text.includes('\n@@ ')) await agent.call('read_file', { path: edit.path })
  const second = await agent.call('edit_file', edit)
  assert.ok(second.ok, second.text)
}

/**
 * @param {Agent} agent
 * @param {string} root
 */
async function rename(agent, root) {
  for (const [old_string, new_string] of RENAMES) {
    const found = await agent.call('grep', { pattern: old_string })
    const paths = new Set(found.data.matches.map((/** @type {{ path: string }} */ match) => match.path))
    for (const path of paths) await editFile(agent, { path, old_string, new_string, replace_all: true })
    // A formatter changes one line.
    const formatted = join(root, FORMATTED)
    writeFileSync(formatted, readFileSync(formatted, 'utf8').replace('\n\n#include', '\n#include'))
  }
}

/** @param {Agent} agent */
async function runSuite(agent) {
  const command = `"${process.execPath}" suite.cjs`
  let result = await agent.call('run_command', { command })
  const path = result.data.outputPath
  if (!result.text.includes('FAIL')) {
    result = path
      ? await agent.call('grep', { pattern: 'FAIL', path })
      : await agent.call('run_command', { command: `${command} | grep FAIL` })
  }
  assert.match(result.text, /FAIL case 4321/)
}

/** @param {ToolkitOptions} options */
async function day(options) {
  const root = scratch()
  for (const folder of ['fs/ext4', 'fs/jbd2'])
    cpSync(join(linuxTree(), folder), join(root, folder), { recursive: true })
  writeFileSync(join(root, 'suite.cjs'), SUITE)
  const toolkit = new Toolkit({ root, write: true, exec: true, ...options })
  /** @type {Record<string, Agent>} */
  const parts = {}
  for (const part of [explore, read, rename, runSuite]) {
    parts[part.name] = new Agent(toolkit)
    await part(parts[part.name], root)
  }
  await toolkit.close()
  const folder = join(root, 'fs/ext4')
  const files = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'))
  return { parts, files }
}

/** @param {Agent[]} agents */
function total(agents) {
  const sum = { calls: 0, characters: 0, largest: 0 }
  for (const agent of agents) {
    sum.calls += agent.calls
    sum.characters += agent.characters
    sum.largest = Math.max(sum.largest, agent.largest)
  }
  return sum
}

/**
 * @param {string} work
 * @param {Agent[]} plain
 * @param {Agent[]} coding
 */
function report(work, plain, coding) {
  const totals = { plain: total(plain), coding: total(coding) }
  console.log(`${work}: ${round(totals.plain.characters / totals.coding.characters)}× fewer characters with the preset`)
  for (const [name, { calls, characters, largest }] of Object.entries(totals)) {
    console.log(`    ${name}: ${calls} calls, ${characters} characters, ${largest} in the largest result`)
  }
}

const plain = await day({})
const coding = await day({ preset: 'coding' })
assert.deepEqual(coding.files, plain.files)
for (const name of Object.keys(plain.parts)) report(name, [plain.parts[name]], [coding.parts[name]])
report('The whole day', Object.values(plain.parts), Object.values(coding.parts))
