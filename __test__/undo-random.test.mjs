// Seeded sessions of real commands, file tools, outside edits, checkpoints and restarts. TOOLCRIB_SEED and TOOLCRIB_ROUNDS
// run other and more of them.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { Toolkit } from '../index.js'
import { needs, plant, random, remove, snapshot, tree, unixOnly } from './helpers.mjs'

const FIRST_SEED = Number(process.env.TOOLCRIB_SEED ?? 1)
const ROUNDS = Number(process.env.TOOLCRIB_ROUNDS ?? 12)
const STEPS = 40
const GIT = 'git -c user.name=Test -c user.email=test@example.com'

/** Two branches that differ, with the first checked out. */
function repository(t) {
  const root = tree(t, {
    'a/a': 'one\n',
    'a/b/c': 'two\n',
    b: 'three\n',
    'c/a': 'four\n',
    '.gitignore': '.env\n!.env/\n',
  })
  const script = `git init -q -b one . && git add -A && ${GIT} commit -qm one && git checkout -qb two && echo 5 > b
    git mv c d && git rm -qr a/b && ${GIT} commit -qam two && git checkout -q one && echo secret > .env`
  execFileSync('sh', ['-c', script], { cwd: root })
  return root
}

function treeOf(root) {
  const entries = Object.entries(snapshot(root, { modes: true }))
  return Object.fromEntries(entries.filter(([path]) => !path.startsWith('.git/')))
}

class Session {
  /** Each checkpoint, with the tree that restoring it must give. */
  points = []
  log = []
  count = 0

  constructor(root, options, seed) {
    this.root = root
    this.options = { root, write: true, exec: true, readGuard: 'off', undoCommands: true, ...options }
    this.random = random(seed)
    this.toolkit = new Toolkit(this.options)
  }

  path() {
    const { some, pick, int } = this.random
    return int(12) === 0 ? '.env' : some(1, 3, () => pick(['a', 'b', 'c', 'd'])).join('/')
  }

  async command() {
    const [one, other, text] = [this.path(), this.path(), `text${this.count++}`]
    const spare = join(this.options.stateDir, 'times')
    const command = this.random.pick([
      `mkdir -p ${dirname(one)}; echo ${text} > ${one}`,
      `echo ${text} >> ${one}`,
      `sed -i.bak s/t/${text}/ ${one}; rm ${one}.bak`,
      `rm -rf ${one}`,
      `mv ${one} ${other}`,
      `mv ${one} swap && mv ${other} ${one}; mv swap ${other}`,
      `rm -rf ${one}; mkdir -p ${one}; echo ${text} > ${one}/a`,
      `rm -rf ${one}; echo ${text} > ${one}`,
      `rm -rf ${one}; ln -s nowhere${text} ${one}`,
      `cp -R ${one} copy && mv copy ${other}`,
      `mkdir -p ${one}`,
      `chmod ${this.random.pick(['700', '755', '751'])} ${one}`,
      `[ -f ${one} ] && touch -r ${one} ${spare} && printf X | dd of=${one} conv=notrunc && touch -r ${spare} ${one}`,
      `git checkout -qf ${this.random.pick(['one', 'two'])}`,
    ])
    this.log.push(command)
    const { data, text: output } = await this.toolkit.call('run_command', { command })
    assert.ok(data?.changes, output)
  }

  /** Many of these are refused, which must do no harm either. */
  async fileTool() {
    const [path, to] = [this.path(), this.path()]
    const call = this.random.pick([
      ['write_file', { path, content: `tool${this.count++}\n` }],
      ['edit_file', { path, old_string: 't', new_string: 'T', replace_all: true }],
      ['delete_path', { path, recursive: true }],
      ['move_path', { from: path, to }],
      ['make_directory', { path }],
      ['set_permissions', { path, mode: '750' }],
    ])
    this.log.push(JSON.stringify(call))
    await this.toolkit.call(...call)
  }

  /** In a folder of the person's own, which the agent never touches. So every checkpoint must keep it. */
  outsideEdit() {
    const path = `person/${this.random.pick(['a', 'b', 'c'])}`
    this.log.push(`a person changes ${path}`)
    if (this.random.int(4) === 0) fs.rmSync(join(this.root, path), { force: true })
    else plant(this.root, { [path]: `person${this.count++}` })
  }

  async checkpoint() {
    this.log.push(`checkpoint ${this.points.length}`)
    this.points.push({ id: await this.toolkit.checkpoint(), tree: treeOf(this.root) })
  }

  async drop() {
    if (this.points.length < 2) return
    const index = this.random.int(this.points.length)
    this.log.push(`drop ${index}`)
    await this.toolkit.dropCheckpoint(this.points.splice(index, 1)[0].id)
  }

  async restart() {
    this.log.push('restart')
    await this.toolkit.close()
    if (this.random.int(2) === 0) this.outsideEdit()
    this.toolkit = new Toolkit(this.options)
  }

  expected(point) {
    const isPersonal = ([path]) => path.startsWith('person/')
    const theirs = Object.entries(treeOf(this.root)).filter(isPersonal)
    return Object.fromEntries([...Object.entries(point.tree).filter((entry) => !isPersonal(entry)), ...theirs])
  }

  async restore(index = this.random.int(this.points.length)) {
    const point = this.points[index]
    this.log.push(`restore ${index}`)
    const expected = this.expected(point)
    const now = treeOf(this.root)
    const paths = new Set([...Object.keys(expected), ...Object.keys(now)].filter((path) => !path.endsWith('/')))
    const different = [...paths].filter((path) => JSON.stringify(expected[path]) !== JSON.stringify(now[path]))
    const changes = await this.toolkit.changes(point.id)
    assert.deepEqual(changes.map((change) => change.path).sort(), different.sort())
    for (const [path, was] of Object.entries(point.tree)) {
      const isPlainFile = typeof was === 'string' && !path.endsWith('/')
      if (isPlainFile) assert.equal(await this.toolkit.original(point.id, path), was.replace(/^\d+:/, ''), path)
    }
    await this.toolkit.restore(point.id)
    assert.deepEqual(treeOf(this.root), expected)
  }

  /** A person changes a file that the agent has changed too. That is never discarded without force. */
  async conflict() {
    const point = this.random.pick(this.points)
    const changes = (await this.toolkit.changes(point.id)).filter((change) => change.kind !== 'deleted')
    const files = changes.filter((change) => fs.lstatSync(join(this.root, change.path)).isFile())
    if (files.length === 0) return
    const { path } = this.random.pick(files)
    this.log.push(`a person changes ${path}, and ${this.points.indexOf(point)} is restored`)
    fs.appendFileSync(join(this.root, path), 'by a person')
    const before = treeOf(this.root)
    await assert.rejects(this.toolkit.restore(point.id), { code: 'STALE_READ' })
    assert.deepEqual(treeOf(this.root), before)
    await this.toolkit.restore(point.id, { force: true })
    assert.deepEqual(treeOf(this.root), this.expected(point))
  }

  step() {
    const weights = { command: 12, fileTool: 4, outsideEdit: 2, checkpoint: 2, restart: 1, restore: 2, drop: 1 }
    const steps = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name))
    return this[this.random.pick(steps)]()
  }
}

for (const [mode, index] of Object.entries({ 'with a watch': true, 'by stat sweep': { watch: false } })) {
  const options = { skip: unixOnly.skip || needs('git').skip }
  test(`restoring any checkpoint gives back its tree, and keeps what a person did, ${mode}`, options, async (t) => {
    for (let seed = FIRST_SEED; seed < FIRST_SEED + ROUNDS; seed++) {
      const [root, stateDir] = [repository(t), tree(t)]
      fs.mkdirSync(join(root, 'person'))
      const session = new Session(root, { index, stateDir, conversationId: 'random' }, seed)
      try {
        await session.checkpoint()
        for (let step = 0; step < STEPS; step++) await session.step()
        for (const index of session.points.keys()) await session.restore(index)
        await session.conflict()
      } catch (error) {
        error.message = `seed ${seed}:\n${session.log.join('\n')}\n${error.message}`
        throw error
      } finally {
        await session.toolkit.close()
      }
      for (const folder of [root, stateDir]) remove(folder)
    }
  })
}
