'use strict'

// Loads the addon. The generated loader finds the binary; this says what to do when it cannot.

const { ToolError, describe } = require('./error.js')

/** @returns {typeof import('../binding.js')} */
function load() {
  try {
    return require('../binding.js')
  } catch (cause) {
    throw Object.assign(new ToolError('UNSUPPORTED', explain(cause)), { cause })
  }
}

/** @param {unknown} failure with one `cause` for each place that the loader tried */
function explain(failure) {
  const reasons = []
  for (let error = failure; error instanceof Error; error = error.cause) reasons.push(describe(error).split('\n')[0])
  const platform = `${process.platform}-${process.arch}`
  const broken = reasons.find((reason) => !/cannot find|not found|dynamic require|unsupported/i.test(reason))
  // Which C library this is, the loader has worked out already.
  const named = reasons.flatMap((reason) => new RegExp(`toolcrib-${platform}[a-z-]*`).exec(reason) ?? [])
  const name = named[0] ?? `toolcrib-${platform}`
  return [
    broken
      ? `toolcrib's binary for ${platform} could not be loaded: ${broken}`
      : `toolcrib's binary for ${platform} is missing.`,
    `- From tarballs: install the ${name} tarball together with toolcrib's own, and do not omit optional dependencies.`,
    '- From git: install again with scripts allowed, and with Rust 1.95 or later (https://rustup.rs).',
    '- In a checkout: run npm run build.',
    `- In a bundle or a packaged app: keep *.node and toolcrib-* external, and ship ${name} with it.`,
    '- If node_modules was copied from another system, install again on this one.',
  ].join('\n')
}

const { NativeFace } = load()

module.exports = { NativeFace }
