'use strict'

// Builds the release addon and its loader, installing the build tools first if need be. Arguments go to `napi build`.

const { spawnSync } = require('node:child_process')
const { join } = require('node:path')
const { install, run, top } = require('./run.js')

if (spawnSync('cargo', ['--version']).error) {
  console.error('Building toolcrib needs Rust 1.95 or later. Install it from https://rustup.rs and try again.')
  process.exit(1)
}
install(top)
const napi = join(top, 'node_modules', '@napi-rs', 'cli', 'dist', 'cli.js')
const outputs = ['--js', 'binding.js', '--dts', 'binding.d.ts']
run(process.execPath, [
  napi,
  'build',
  '--platform',
  '--release',
  ...outputs,
  ...process.argv.slice(2),
  '--',
  '--locked',
])
