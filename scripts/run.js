'use strict'

// What the project's scripts share.

const { execFileSync, spawnSync } = require('node:child_process')
const { existsSync, statSync } = require('node:fs')
const { join } = require('node:path')

const top = join(__dirname, '..')

/**
 * Runs a program in the open, and ends this script if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
function run(program, args, options) {
  // On Windows npm is a batch file, which only a shell can start.
  const shell = program === 'npm' && process.platform === 'win32'
  const { status, error } = spawnSync(program, args, { cwd: top, stdio: 'inherit', shell, ...options })
  if (error) console.error(`Could not run ${program}: ${error.message}`)
  if (status !== 0) process.exit(status ?? 1)
}

/**
 * Installs a folder's locked dependencies, unless they are there and current.
 * @param {string} folder
 */
function install(folder) {
  const installed = join(folder, 'node_modules', '.package-lock.json')
  if (existsSync(installed) && statSync(installed).mtimeMs >= statSync(join(folder, 'package-lock.json')).mtimeMs)
    return
  run('npm', ['ci', '--include=dev', '--ignore-scripts', '--loglevel=error'], { cwd: folder })
}

/** The target that `napi build` compiles for. Giving cargo the same one lets them share compiled dependencies. */
function hostTarget() {
  return /^host: (.+)$/m.exec(execFileSync('rustc', ['-vV'], { encoding: 'utf8' }))?.[1] ?? ''
}

module.exports = { hostTarget, install, run, top }
