// Builds inject.c, and starts processes that have it loaded.

import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { tree } from '../helpers.mjs'

const SOURCE = fileURLToPath(new URL('inject.c', import.meta.url))

/** The path of a shared library, which lasts as long as the test. Warnings are errors, which is how the C is linted. */
export function buildLibrary(t, source) {
  const library = join(tree(t), 'library.so')
  const flags = ['-Wall', '-Wextra', '-Werror', '-O1', '-shared', '-fPIC', '-pthread']
  execFileSync(process.env.TOOLCRIB_TEST_CC ?? 'cc', [...flags, '-o', library, source])
  return library
}

/** Gives a function that makes the options for spawning one process in which `control.cjs` works. */
export function injector(t) {
  const LD_PRELOAD = buildLibrary(t, SOURCE)
  return () => {
    const path = join(LD_PRELOAD, '..', 'report')
    const report = fs.openSync(path, 'w+')
    fs.rmSync(path)
    return {
      options: { env: { ...process.env, LD_PRELOAD }, stdio: ['ignore', 'pipe', 'pipe', report] },
      close: () => fs.closeSync(report),
    }
  }
}
