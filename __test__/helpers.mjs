import assert from 'node:assert/strict'
import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, isAbsolute, join, sep } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { detectShell, Toolkit, Workspace } from '../index.js'

export const top = fileURLToPath(new URL('..', import.meta.url))
export const isWindows = process.platform === 'win32'
export const unixOnly = { skip: isWindows && 'needs Unix' }
export const linuxOnly = { skip: process.platform !== 'linux' && 'needs Linux' }
export const windowsOnly = { skip: !isWindows && 'needs Windows' }
export const rootOnly = { skip: process.getuid?.() !== 0 && 'needs root' }
export const needs = (program) => ({ skip: spawnSync(program, ['--version']).error && `needs ${program}` })
export const mounting = { skip: spawnSync('unshare', ['-m', 'true']).status !== 0 && 'needs a mount namespace' }
export const needsLinks = { skip: !canMakeLinks() && 'needs symbolic links' }
export const notInCmd = {
  skip: detectShell().name === 'cmd' && 'what is not UTF-8 is read in the code page of cmd.exe',
}

const isWine = 'TOOLCRIB_TEST_WINE' in process.env
export const notOnWine = (reason) => ({ skip: isWine && `Wine ${reason}` })
const isQemu = 'TOOLCRIB_TEST_QEMU' in process.env
export const notInQemu = (reason) => ({ skip: isQemu && `qemu ${reason}` })
export const needsSeccomp = { skip: linuxOnly.skip || notInQemu('has no seccomp').skip }

/** How often a random test repeats. Wine and qemu are many times slower, so there it does a tenth. */
export const rounds = (usual) => (isWine || isQemu ? Math.ceil(usual / 10) : usual)
const HOST_TIMEOUT_MS = isQemu ? 1_200_000 : 120_000

/** Windows lets only some users make a symbolic link, and Wine reports success without making one. */
function canMakeLinks() {
  const folder = fs.mkdtempSync(join(tmpdir(), 'toolcrib-test-'))
  try {
    fs.symlinkSync('target', join(folder, 'link'))
    return fs.lstatSync(join(folder, 'link')).isSymbolicLink()
  } catch {
    return false
  } finally {
    fs.rmSync(folder, { recursive: true })
  }
}

/**
 * A command line that runs JavaScript, with the functions of command.cjs in scope. The code is encoded, so that sh, cmd
 * and PowerShell all pass it on unchanged.
 */
export const node = (code, program = 'node') =>
  `${program} "${join(top, '__test__/command.cjs')}" ${Buffer.from(code).toString('base64url')}`

/** Makes a program in a folder, and gives its path. It runs `code` as `node` does, with its arguments in `args`. */
export function plantProgram(folder, name, code) {
  const command = node(code, `"${process.execPath}"`)
  const path = join(folder, isWindows ? `${name}.cmd` : name)
  fs.writeFileSync(path, isWindows ? `@${command} %*\r\n` : `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 })
  return path
}

/** An environment in which `folder` is the temporary folder. */
export const temporaryIn = (folder) => ({ ...process.env, TMPDIR: folder, TEMP: folder, TMP: folder })

const hasOwnSqlite = Number.parseInt(process.versions.node, 10) >= 22
export const needsSqlite = hasOwnSqlite ? { skip: false } : needs('python3')

/**
 * Runs statements on a file, and gives the rows of the last. It takes another process, since closing the file in this one
 * would drop the addon's locks on it.
 */
export function sqlite(path, ...statements) {
  const inNode = `const db = new (require('node:sqlite').DatabaseSync)(process.argv[1])
    console.log(JSON.stringify(process.argv.slice(2).map((sql) => db.prepare(sql).all().map(Object.values)).at(-1)))
    db.close()`
  const inPython = `import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
print(json.dumps([db.execute(statement).fetchall() for statement in sys.argv[2:]][-1]))
db.close()`
  const [program, ...args] = hasOwnSqlite
    ? [process.execPath, '--experimental-sqlite', '--no-warnings', '-e', inNode]
    : ['python3', '-c', inPython]
  return JSON.parse(execFileSync(program, [...args, path, ...statements], { encoding: 'utf8' }))
}

/** A `before` for `host`, whose mounts no other process sees. */
export const inOwnMounts = (commands) => `exec unshare -m sh -c '${commands} && exec "$@"' sh "$@"`

/** A file's bytes, one for each character. */
export const bytes = (text) => Buffer.from(text, 'latin1')
export const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le')
export const link = (target) => ({ link: target })

/** Adds to a folder. A name that ends in / is a folder, and `link(target)` is a symbolic link. */
export function plant(root, files) {
  const links = []
  for (const [name, content] of Object.entries(files)) {
    const path = join(root, name)
    fs.mkdirSync(name.endsWith('/') ? path : dirname(path), { recursive: true })
    if (typeof content?.link === 'string') links.push([content.link, path])
    else if (!name.endsWith('/')) fs.writeFileSync(path, content)
  }
  // Links come last, since on Windows the kind of a link depends on whether its target is a folder.
  for (const [target, path] of links) fs.symlinkSync(target, path)
  return root
}

/** A link's target as a test writes it. Windows gives a relative one back with backslashes. */
function targetOf(path) {
  const target = fs.readlinkSync(path)
  return isAbsolute(target) ? target : target.replaceAll(sep, '/')
}

export function remove(path) {
  if (fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    fs.chmodSync(path, 0o700)
    for (const entry of fs.readdirSync(path, { withFileTypes: true })) {
      if (entry.isDirectory()) remove(join(path, entry.name))
    }
  }
  fs.rmSync(path, { recursive: true, force: true, maxRetries: 5 })
}

/** On Windows, the console of a command holds its working folder for a moment after the command has ended. */
async function removeOnceFree(path) {
  for (let tries = 1; ; tries++) {
    try {
      return remove(path)
    } catch (error) {
      if (error.code !== 'EBUSY' || tries === 50) throw error
      await sleep(100)
    }
  }
}

const cleanups = new WeakMap()

/** Cleans up after a test, last thing first: Windows cannot remove a folder that something still has open. */
export function atEnd(t, cleanup) {
  if (!cleanups.has(t)) {
    cleanups.set(t, [])
    t.after(async () => {
      for (const next of cleanups.get(t)) await next()
    })
  }
  cleanups.get(t).unshift(cleanup)
}

/** A scratch folder that lasts as long as the test. */
export function tree(t, files = {}) {
  const root = fs.realpathSync.native(fs.mkdtempSync(join(tmpdir(), 'toolcrib-test-')))
  atEnd(t, () => removeOnceFree(root))
  return plant(root, files)
}

/** A scratch folder whose modules can import this package by its name. It needs no link, which Windows may refuse. */
export function withPackage(t, files) {
  const forward = `export * from ${JSON.stringify(pathToFileURL(join(top, 'index.js')))}`
  const manifest = JSON.stringify({ exports: './index.mjs' })
  return tree(t, {
    ...files,
    'node_modules/toolcrib/package.json': manifest,
    'node_modules/toolcrib/index.mjs': forward,
  })
}

/** Everything in a folder, in the form that `plant` takes. Each character of a file is one byte. */
export function snapshot(root, { modes = false } = {}, prefix = '') {
  const found = {}
  for (const name of fs.readdirSync(join(root, prefix)).sort()) {
    const path = join(root, prefix, name)
    const stat = fs.lstatSync(path)
    const mode = modes ? `${(stat.mode & 0o7777).toString(8)}:` : ''
    if (stat.isSymbolicLink()) found[prefix + name] = link(targetOf(path))
    else if (stat.isFile()) found[prefix + name] = mode + fs.readFileSync(path, 'latin1')
    else if (stat.isDirectory()) {
      const inside = snapshot(root, { modes }, `${prefix}${name}/`)
      Object.assign(found, modes || Object.keys(inside).length === 0 ? { [`${prefix}${name}/`]: mode } : {}, inside)
    }
  }
  return found
}

/** A writable toolkit on a scratch folder, with calls that assert how they end. */
export function kit(t, files = {}, options = {}) {
  const root = options.root ?? tree(t, files)
  const toolkit = new Toolkit({ write: true, ...options, root })
  atEnd(t, () => toolkit.close())
  return {
    root,
    toolkit,
    disk: (name) => fs.readFileSync(join(root, name), 'latin1'),
    async ok(name, args, callOptions) {
      const result = await toolkit.call(name, args, callOptions)
      assert.ok(result.ok, `${name} failed: ${result.text}`)
      return result
    },
    /** Also asserts that nothing on disk changed. */
    async fails(name, args, code, message = /./) {
      const before = snapshot(root, { modes: true })
      const result = await toolkit.call(name, args)
      assert.equal(result.error?.code, code, `${String(name)}: ${result.text.slice(0, 500)}`)
      assert.match(result.text, message)
      assert.deepEqual(snapshot(root, { modes: true }), before)
      return result
    },
  }
}

export function workspace(t, files = {}, options = {}) {
  const root = tree(t, files)
  const ws = new Workspace(root, { write: true, ...options })
  atEnd(t, () => ws.close())
  return { root, ws, disk: (name) => fs.readFileSync(join(root, name), 'latin1') }
}

/** A seeded generator (mulberry32). */
export function random(seed) {
  let state = seed
  const int = (below) => {
    state = (state + 0x6d2b79f5) | 0
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state)
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed
    return ((mixed ^ (mixed >>> 14)) >>> 0) % below
  }
  const pick = (items) => items[int(items.length)]
  return { int, pick, some: (least, most, make) => Array.from({ length: least + int(most - least + 1) }, make) }
}

/**
 * Runs code in a new Node process, where the package's exports and `fs` are in scope. `before` is shell code to run
 * first. With `unprivileged`, root becomes the user nobody once the addon is loaded. With `bare`, it is not loaded.
 */
export function host(code, { before, unprivileged, bare, flags = [], ...options } = {}) {
  const drop = 'if (process.getuid?.() === 0) { process.setgroups([]); process.setgid(65534); process.setuid(65534) }'
  const load = bare ? '' : `Object.assign(globalThis, require(${JSON.stringify(top)}))`
  const script = `const fs = require('node:fs'); ${load}
    ${unprivileged ? drop : ''};(async () => { ${code} })()`
  const command = [process.execPath, ...flags, '-e', script]
  const [program, ...args] = before ? ['/bin/sh', '-c', `${before}; exec "$@"`, 'sh', ...command] : command
  const child = spawn(program, args, { timeout: HOST_TIMEOUT_MS, killSignal: 'SIGKILL', ...options })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text))
  const ended = once(child, 'close').then(([code, signal]) => ({ ...output, code, signal }))
  return { child, output, ended }
}

/** What `code` returns in a new process, which must exit by itself and print nothing else. */
export async function inHost(code, options) {
  const printed = `console.log(JSON.stringify(await (async () => { ${code} })() ?? null))`
  const { stdout, ...rest } = await host(printed, options).ended
  assert.deepEqual(rest, { stderr: '', code: 0, signal: null })
  return JSON.parse(stdout)
}

/** Waits for something that is bound to happen. */
export async function eventually(test, what = String(test)) {
  for (let tries = 0; tries < 3000; tries++) {
    const value = await test()
    if (value) return value
    await sleep(10)
  }
  assert.fail(`Never happened: ${what}`)
}

/** A process that has ended but has not been reaped is not alive. */
export function isAlive(pid) {
  try {
    process.kill(Number(pid), 0)
    return process.platform !== 'linux' || !/\) Z /.test(fs.readFileSync(`/proc/${Number(pid)}/stat`, 'utf8'))
  } catch {
    return false
  }
}

/** The binary of the `bun` dev dependency, which its install script, if that is run, moves. */
export function bunPath() {
  const builds = join(top, 'node_modules/@oven')
  const unmoved = fs.readdirSync(builds).map((build) => join(builds, build, 'bin', isWindows ? 'bun.exe' : 'bun'))
  return unmoved.find(fs.existsSync) ?? join(top, 'node_modules/bun/bin/bun.exe')
}
