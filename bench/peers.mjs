// The searchers, each behind one function that gives `path:line` for every match, or paths.

import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { peer } from './measure.mjs'

/** @import { Toolkit } from '../index.js' */
/** @typedef {{ pattern: string, ignore_case?: boolean }} Query */

export const CAP = 200
const { rgPath } = await peer('@vscode/ripgrep')

/**
 * @param {Toolkit} toolkit
 * @param {Query} query
 */
export async function ourGrep(toolkit, query) {
  const result = await toolkit.call('grep', query)
  assert.ok(result.ok, result.text)
  return (result.data.matches ?? []).map((match) => `${match.path}:${match.line}`)
}

/**
 * @param {Toolkit} toolkit
 * @param {string} pattern
 */
export async function ourGlob(toolkit, pattern) {
  const result = await toolkit.call('glob', { pattern })
  assert.ok(result.ok, result.text)
  return result.data.matches
}

/**
 * Spawned as an agent's tool would, over the same files as ours, and stopped at the cap.
 * @param {string} cwd
 * @param {Query} query
 * @param {string[]} [flags]
 */
export async function ripgrep(cwd, { pattern, ignore_case }, flags = []) {
  const scope = ['--hidden', '--no-require-git', '--no-ignore-parent', '--no-ignore-global', '--no-config']
  const heavy = ['.git', 'build', 'dist', 'vendor', 'coverage'].map((name) => `--glob=!${name}/`)
  const args = [...scope, ...heavy, ...flags, ...(ignore_case ? ['-i'] : []), '-n', '-e', pattern]
  const child = spawn(rgPath, args, { cwd, stdio: ['ignore', 'pipe', 'ignore'] })
  const found = []
  for await (const line of createInterface({ input: child.stdout })) {
    if (found.push(line.split(':', 2).join(':')) === CAP) break
  }
  child.kill('SIGKILL')
  return found
}
