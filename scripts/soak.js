'use strict'

// The endurance tests, against the addon as built. Usage: npm run soak -- [--short] [--seed <n>] [<part>...]

const { join } = require('node:path')
const { parseArgs } = require('node:util')
const { fail, run } = require('./run.js')

const PARTS = ['mixed', 'arguments', 'swap', 'memory', 'faults']

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { short: { type: 'boolean' }, seed: { type: 'string', default: '1' } },
})
if (process.platform !== 'linux') fail('The soak counts descriptors and threads in /proc, so it needs Linux.')
if (!positionals.every((part) => PARTS.includes(part))) fail(`The parts are ${PARTS.join(', ')}.`)
if (!/^\d+$/.test(values.seed)) fail('The seed is a whole number.')

const env = { ...process.env, SOAK_SEED: values.seed, SOAK_SHORT: values.short ? '1' : '' }
// Each has a process of its own, which must end by itself. The timeout catches a hang on the JavaScript thread too.
for (const part of positionals.length > 0 ? positionals : PARTS) {
  const args = ['--expose-gc', '--test-reporter=spec', join('__test__', 'soak', `${part}.mjs`)]
  run(process.execPath, args, { env, timeout: (values.short ? 10 : 120) * 60_000, killSignal: 'SIGKILL' })
}
