'use strict'

const { Bridge } = require('./bridge.js')

/** @import * as api from '../index.js' */

class Documents {
  #bridge

  /** @param {api.DocumentsOptions} [options] */
  constructor(options) {
    this.#bridge = new Bridge('Documents', options)
  }

  /** @type {api.Documents['extract']} */
  extract(args, options) {
    return this.#bridge.method('extract', args, options)
  }
}

module.exports = { Documents }
