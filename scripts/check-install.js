'use strict'

// Installs toolcrib outside the checkout, as a user would, and uses it there. `tarball` packs the addon as built and
// installs it offline with no scripts; `git` builds the last commit from source. With no argument, both.

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const { join } = require('node:path')
const { pathToFileURL } = require('node:url')
const { capture, fail, install, run, scratch, top } = require('./run.js')

const USE = `
const toolkit = new Toolkit({ root: 'work', write: true })
toolkit.call('write_file', { path: process.argv[2], content: 'needle' }).then(async () => {
  const { matches } = await new Workspace('work').search({ pattern: 'needle', path: process.argv[2] })
  console.log(matches[0].path, coreToolsSkill.id)
})`
const TYPED = `import { Toolkit } from 'toolcrib'
export async function lines(): Promise<number> {
  const result = await new Toolkit().call('read_file', { path: 'a' })
  // @ts-expect-error: a result is checked before its data is used
  result.data
  return result.ok ? result.data.lines : 0
}`
const PROJECT = {
  'package.json': '{ "private": true }',
  'use.cjs': `const { Toolkit, Workspace, coreToolsSkill } = require('toolcrib')${USE}`,
  'use.mjs': `import { Toolkit, Workspace, coreToolsSkill } from 'toolcrib'${USE}`,
  'typed.cts': TYPED,
  'typed.mts': TYPED,
  'tsconfig.json': JSON.stringify({
    compilerOptions: {
      strict: true,
      noEmit: true,
      module: 'nodenext',
      lib: ['es2023'],
      types: ['node'],
      typeRoots: [join(top, 'node_modules', '@types')],
    },
  }),
}

/** @param {string[]} args for `npm install` */
function project(args) {
  const cwd = scratch()
  fs.mkdirSync(join(cwd, 'work'))
  for (const [name, content] of Object.entries(PROJECT)) fs.writeFileSync(join(cwd, name), content)
  run('npm', ['install', '--no-audit', '--no-fund', ...args], { cwd })
  return cwd
}

/** @param {string} cwd */
function use(cwd) {
  for (const file of ['use.cjs', 'use.mjs'])
    assert.equal(capture(process.execPath, [file, `${file}.txt`], { cwd }).trim(), `${file}.txt core-tools`)
  run(process.execPath, [join(top, 'node_modules', 'typescript', 'bin', 'tsc')], { cwd })
  const cli = ['exec', '--no', '--', 'toolcrib', 'call', 'list_directory', '--root', 'work']
  assert.match(capture('npm', cli, { cwd }), /use\.cjs\.txt[\s\S]*use\.mjs\.txt/)

  const installed = join(cwd, 'node_modules', 'toolcrib')
  const { exports } = JSON.parse(fs.readFileSync(join(installed, 'package.json'), 'utf8'))
  for (const file of Object.values(exports).flatMap((entry) => (entry.default ? Object.values(entry) : entry)))
    assert.ok(fs.existsSync(join(installed, file)), `${file} is exported but not packed`)
}

function tarball() {
  const folder = scratch()
  const tarballs = capture(process.execPath, [join(__dirname, 'pack-local.js'), folder])
    .trim()
    .split(/\r?\n/)
  const flags = ['--offline', '--ignore-scripts', '--cache', scratch()]
  const cwd = project([...flags, ...tarballs])
  use(cwd)
  assert.doesNotMatch(fs.readFileSync(join(cwd, 'package-lock.json'), 'utf8'), /hasInstallScript/)
  run('npm', ['ci', '--no-audit', '--no-fund', ...flags], { cwd })
  use(cwd)
  bundle(cwd)

  const alone = spawnSync(process.execPath, ['use.cjs'], { cwd: project([...flags, tarballs[0]]), encoding: 'utf8' })
  assert.match(alone.stderr, /binary for \S+ is missing[\s\S]*install the toolcrib-\S+ tarball/)
}

/**
 * The bundle must work with only the binary's package left beside it.
 * @param {string} cwd
 */
function bundle(cwd) {
  const options = { absWorkingDir: cwd, entryPoints: ['use.cjs'], outfile: 'out/app.cjs' }
  require('esbuild').buildSync({ ...options, bundle: true, platform: 'node', external: ['*.node', 'toolcrib-*'] })
  fs.rmSync(join(cwd, 'node_modules', 'toolcrib'), { recursive: true })
  assert.equal(capture(process.execPath, [options.outfile, 'bundled'], { cwd }).trim(), 'bundled core-tools')
}

function git() {
  const commit = capture('git', ['rev-parse', 'HEAD']).trim()
  use(project([`git+${pathToFileURL(top)}#${commit}`]))
}

/** @type {Record<string, () => void>} */
const ways = { tarball, git }
install(top)
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ways)) {
  if (!Object.hasOwn(ways, name)) fail('Usage: npm run test:install -- [tarball] [git]')
  ways[name]()
  console.log(`From ${name}: import, require, the typings and the CLI work.`)
}
