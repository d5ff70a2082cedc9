'use strict'

// Formatters, linters and the type checker. The addon must have been built, for its generated typings.

const { join } = require('node:path')
const { install, run, top } = require('./run.js')

const tool = (/** @type {string[]} */ ...args) => run('npm', ['exec', '--no', '--', ...args])

run('cargo', ['fmt', '--check'])
run('cargo', ['clippy', '--locked', '--all-targets', '--', '-D', 'warnings'])
run(process.execPath, [join(__dirname, 'types.js'), '--check'])
install(join(top, 'adapters'))
tool('biome', 'ci', '--error-on-warnings')
tool('tsc')
tool('tsc', '--project', 'adapters')
