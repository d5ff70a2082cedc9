'use strict'

// Runs the Rust tests, then the Node tests against the addon as built.

const { readdirSync } = require('node:fs')
const { join } = require('node:path')
const { hostTarget, run, top } = require('./run.js')

run('cargo', ['test', '--release', '--locked', '--quiet', '--target', hostTarget()])

const tests = readdirSync(join(top, '__test__')).filter((name) => name.endsWith('.test.mjs'))
run(process.execPath, [
  '--test',
  '--test-reporter=spec',
  '--test-concurrency=2',
  ...tests.map((name) => join('__test__', name)),
])
