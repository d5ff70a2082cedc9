// One agent turn on a copy of this repository. The calls are scripted; every result is real.

import { cpSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Toolkit } from 'toolcrib'

const root = mkdtempSync(join(tmpdir(), 'toolcrib-tour-'))
const repository = fileURLToPath(new URL('..', import.meta.url))
const isSource = (/** @type {string} */ path) => !/^(\.git|node_modules|target|.*\.node)$/.test(basename(path))
cpSync(repository, root, { recursive: true, filter: (path) => path === repository || isSource(path) })
const toolkit = new Toolkit({ root, write: true })

/**
 * @template {string} Name
 * @param {Name} name
 * @param {object} args
 * @param {import('toolcrib').ErrorCode} [refusal] how the call is meant to fail
 */
async function call(name, args, refusal) {
  const result = await toolkit.call(name, args)
  const code = result.ok ? undefined : result.error.code
  console.log(`\n> ${name} ${JSON.stringify(args)}\n${code ? `${code}: ` : ''}${result.text.trimEnd()}`)
  if (code !== refusal) throw new Error(`${name} did not go as the tour expects`)
  return result
}

try {
  console.log('The task: let grep return 250 matches instead of 200.')
  const checkpoint = await toolkit.checkpoint()
  await call('list_directory', { path: 'src' })
  await call('glob', { pattern: 'src/search/grep/*.rs' })
  const found = await call('grep', { pattern: '"grepMatches" = \\d+', glob: '*.rs' })
  const { path, line } = (found.ok && found.data.matches?.[0]) || { path: '', line: 1 }
  const edit = { path, old_string: '"grepMatches" = 200', new_string: '"grepMatches" = 250' }

  console.log('\nA model must see a file before it changes it, and a near miss is explained, never applied.')
  await call('edit_file', edit, 'NOT_READ')
  await call('read_file', { path, offset: line - 2, limit: 5, line_numbers: true })
  await call('edit_file', { ...edit, old_string: '“grepMatches” = 200' }, 'NO_MATCH')
  await call('edit_file', edit)

  console.log(`\nThe host undoes the turn, which restores ${(await toolkit.restore(checkpoint)).join(', ')}.`)
} finally {
  await toolkit.close()
  rmSync(root, { recursive: true })
}
