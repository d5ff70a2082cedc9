'use strict'

// Runs the JavaScript of a command line that `node` in helpers.mjs has made. The code can call the functions below, which
// stand in for the Unix programs that Windows lacks. All of them block, so steps happen in the order of their statements.

const { spawn } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')

const PIECE_BYTES = 16 * 1024

const sleep = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)

/** Writes in pieces, as programs do. On Windows a reader takes one write whole, so the writer would get far ahead of it. */
function print(data) {
  const bytes = Buffer.from(data)
  for (let start = 0; start < bytes.length; start += PIECE_BYTES)
    fs.writeFileSync(1, bytes.subarray(start, start + PIECE_BYTES))
}

/** Gives the input up to the next line break, or to its end. */
function readLine() {
  const byte = Buffer.alloc(1)
  let line = ''
  while (fs.readSync(0, byte) === 1 && byte[0] !== 10) line += byte.toString('latin1')
  return line
}

/** Starts other code that shares this process's output and may outlive it, as `&` does. Gives its process id. */
function background(code, stdio = ['ignore', 1, 2]) {
  // On Windows, Node ends its children when it exits, unless they are detached.
  const options = { stdio, detached: process.platform === 'win32' }
  const child = spawn(process.execPath, [__filename, Buffer.from(code).toString('base64url')], options)
  child.unref()
  return child.pid
}

const scope = {
  args: process.argv.slice(3),
  fs,
  randomBytes,
  sleep,
  print,
  readLine,
  background,
  printError: (data) => fs.writeFileSync(2, data),
  echo: (line) => print(`${line}\n`),
  seq: (count) => Array.from({ length: count }, (_, index) => `${index + 1}\n`).join(''),
  read: (path) => fs.readFileSync(path),
  write: (path, data = '') => fs.writeFileSync(path, data),
  append: (path, data) => fs.appendFileSync(path, data),
  mkdir: (path) => fs.mkdirSync(path, { recursive: true }),
  mv: (from, to) => fs.renameSync(from, to),
  stay: () => sleep(99_000),
  ignoreTerm: () => process.on('SIGTERM', () => {}),
  rm(...paths) {
    for (const path of paths) fs.rmSync(path, { recursive: true })
  },
  /** Puts a new file in the place of the old one, as `sed -i` does. */
  replace(path, data) {
    fs.writeFileSync(`${path}.new`, data)
    fs.renameSync(`${path}.new`, path)
  },
  until(test) {
    while (!test()) sleep(10)
  },
  waitFor: (path) => scope.until(() => fs.existsSync(path)),
  flood() {
    for (;;) print('y\n'.repeat(4096))
  },
}

new Function(...Object.keys(scope), Buffer.from(process.argv[2], 'base64url').toString())(...Object.values(scope))
