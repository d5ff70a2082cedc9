'use strict'

// Programs from conda-forge, for the checks that need more than the project's own toolchain.

const { existsSync } = require('node:fs')
const { delimiter, join } = require('node:path')
const { run, top } = require('./run.js')

/**
 * Installs the packages under `target/tools`, once.
 * @param {string} name
 * @param {string[]} packages
 * @returns {NodeJS.ProcessEnv} an environment that has their programs first on the PATH
 */
function fromConda(name, packages) {
  const prefix = join(top, 'target', 'tools', name)
  if (!existsSync(join(prefix, 'bin')))
    run('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', ...packages])
  return { ...process.env, PATH: join(prefix, 'bin') + delimiter + process.env.PATH }
}

module.exports = { fromConda }
