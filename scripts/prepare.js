'use strict'

// npm runs `prepare` when it packs a git dependency, which must be built, but also after a checkout's own `npm ci`,
// which should stay quick. It never runs it for a tarball.

const { existsSync, realpathSync } = require('node:fs')
const { join, sep } = require('node:path')
const { run, top } = require('./run.js')

const { INIT_CWD = top, npm_command: command } = process.env
const isOwnInstall = command !== 'pack' && (realpathSync(INIT_CWD) + sep).startsWith(realpathSync(top) + sep)
if (!isOwnInstall && !existsSync(join(top, 'binding.js'))) {
  run(process.execPath, [join(__dirname, 'build.js'), '--dist'])
}
