'use strict'

// Runs the file tests as a user whom permissions bind, since root passes every check. Started as root, it becomes nobody,
// in a copy of the package that nobody can reach.

const fs = require('node:fs')
const { join } = require('node:path')
const { run, scratch, top } = require('./run.js')

const NOBODY = 65534
const TOPICS =
  'checkpoints core-tools editing faults glob grep guard index patch paths reading replacing store workspace'
const tests = TOPICS.split(' ').map((topic) => join('__test__', `${topic}.test.mjs`))
const args = ['--test', '--test-reporter=spec', '--test-concurrency=2', ...tests]

if (process.getuid?.() === 0) {
  const cwd = scratch()
  const binaries = fs.readdirSync(top).filter((name) => name.endsWith('.node'))
  for (const name of [
    'package.json',
    'index.js',
    'binding.js',
    'js',
    '__test__',
    'node_modules/picomatch',
    ...binaries,
  ])
    fs.cpSync(join(top, name), join(cwd, name), { recursive: true })
  // Node itself may be in root's home.
  fs.copyFileSync(process.execPath, join(cwd, 'node'))
  run('chown', ['-R', `${NOBODY}:${NOBODY}`, cwd])
  const env = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME: cwd }
  run(join(cwd, 'node'), args, { cwd, env, uid: NOBODY, gid: NOBODY })
} else {
  run(process.execPath, args)
}
