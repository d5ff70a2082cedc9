'use strict'

// Packs the addon, as already built, into one tarball for the JavaScript and one for each binary at the top of the
// checkout. They install with no Rust and no scripts. With --release, every platform's binary must be there.

const fs = require('node:fs')
const { basename, join, resolve } = require('node:path')
const { parseArgs } = require('node:util')
const { capture, fail, scratch, top } = require('./run.js')

const { values, positionals } = parseArgs({ allowPositionals: true, options: { release: { type: 'boolean' } } })
if (positionals.length !== 1) fail('Usage: npm run pack:local -- <folder> [--release]')
// npm starts a script at the top of the package, wherever it was typed.
const destination = resolve(process.env.INIT_CWD ?? '.', positionals[0])

const manifestOf = (/** @type {string} */ folder) => JSON.parse(fs.readFileSync(join(folder, 'package.json'), 'utf8'))
const { scripts: _scripts, devDependencies: _dev, ...main } = manifestOf(top)
const platforms = fs.readdirSync(join(top, 'npm')).map((name) => manifestOf(join(top, 'npm', name)))
const built = platforms.filter((platform) => fs.existsSync(join(top, platform.main)))
if (built.length === 0 || !fs.existsSync(join(top, 'binding.js'))) fail('Nothing is built. Run npm run build first.')
const absent = platforms.filter((platform) => !built.includes(platform)).map((platform) => platform.main)
if (values.release && absent.length > 0) fail(`A release needs every binary. Missing: ${absent.join(', ')}.`)

/**
 * Packs a copy, so that the checkout is left as it is.
 * @param {object} manifest
 * @param {string[]} files
 */
function pack(manifest, files) {
  const stage = scratch()
  for (const file of files) fs.cpSync(join(top, file), join(stage, file))
  fs.writeFileSync(join(stage, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`)
  const name = capture('npm', ['pack', '--loglevel=error'], { cwd: stage }).trim()
  fs.copyFileSync(join(stage, name), join(destination, basename(name)))
  return join(destination, name)
}

const versions = Object.fromEntries(built.map(({ name }) => [name, main.version]))
const optional = Object.fromEntries(built.map(({ name }) => [name, { optional: true }]))
// npm looks an optional dependency up in the registry, where anyone may hold a name that has no release. It leaves an
// optional peer alone.
const binaries = values.release
  ? { optionalDependencies: versions }
  : {
      peerDependencies: { ...main.peerDependencies, ...versions },
      peerDependenciesMeta: { ...main.peerDependenciesMeta, ...optional },
    }

/** @type {{ files: { path: string }[] }[]} */
const [listing] = Object.values(JSON.parse(capture('npm', ['pack', '--dry-run', '--json', '--ignore-scripts'])))
const sources = listing.files.map(({ path }) => path).filter((path) => !path.endsWith('.node'))

fs.mkdirSync(destination, { recursive: true })
const tarballs = [
  pack({ ...main, ...binaries }, sources),
  ...built.map((platform) => pack({ ...platform, version: main.version }, [platform.main, 'LICENSE'])),
]
console.log(tarballs.join('\n'))
