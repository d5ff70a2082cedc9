'use strict'

// Runs the Rust tests, then the Node tests against the addon as built. With --node, only the Node tests.

const { readdirSync } = require('node:fs')
const { join } = require('node:path')
const { hostTarget, install, run, top } = require('./run.js')

if (!process.argv.includes('--node'))
  run('cargo', ['test', '--release', '--locked', '--quiet', '--target', hostTarget()])

install(join(top, 'adapters'))
const tests = ['__test__', 'adapters/__test__'].flatMap((folder) =>
  readdirSync(join(top, folder)).flatMap((name) => (name.endsWith('.test.mjs') ? join(folder, name) : [])),
)
run(process.execPath, ['--test', '--test-reporter=spec', '--test-concurrency=2', ...tests])
