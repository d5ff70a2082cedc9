'use strict'

// Runs the Node tests, against the addon as built, on each major version given. The versions come from conda-forge.

const { fromConda } = require('./conda.js')
const { capture, run } = require('./run.js')

for (const major of process.argv.length > 2 ? process.argv.slice(2) : ['20', '22', '24']) {
  const env = fromConda(`node-${major}`, [`nodejs=${major}`])
  console.log(`Node ${capture('node', ['--version'], { env }).trim()}`)
  run('node', ['scripts/test.js', '--node'], { env })
}
