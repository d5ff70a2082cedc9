'use strict'

// Builds the addon and its loader, installing the build tools first if need be. With --dist it uses the slow profile that
// is meant for packages and benchmarks. Other arguments go to `napi build`.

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
const profile = process.argv.includes('--dist') ? ['--profile', 'dist'] : ['--release']
const others = process.argv.slice(2).filter((argument) => argument !== '--dist')
run(process.execPath, [napi, 'build', '--platform', ...profile, ...outputs, ...others, '--', '--locked'])
