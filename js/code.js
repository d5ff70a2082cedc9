'use strict'

const { Bridge } = require('./bridge.js')
const { checkOptions } = require('./error.js')

/** @import * as api from '../index.js' */

class Code {
  #bridge

  /**
   * @param {api.Language} [language]
   * @param {api.CodeOptions} [options]
   */
  constructor(language, options) {
    const known = checkOptions(options, 'Code', ['timeoutMs', 'timeout_ms', 'runtimes'])
    this.#bridge = new Bridge('Code', { ...known, language })
  }

  /** @type {api.Code['run']} */
  run(args, options) {
    return this.#bridge.method('run', args, options)
  }
}

module.exports = { Code }
