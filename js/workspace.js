'use strict'

const { Bridge } = require('./bridge.js')
const { checkOptions } = require('./error.js')

/** @import * as api from '../index.js' */

class Workspace {
  #bridge

  /**
   * @param {string} [root]
   * @param {api.WorkspaceOptions} [options]
   */
  constructor(root, options) {
    this.#bridge = new Bridge('Workspace', { ...checkOptions(options, 'Workspace', ['write', 'deny', 'index']), root })
  }

  /** @type {api.Workspace['read']} */
  read(args, options) {
    return this.#bridge.method('read', args, options)
  }

  /** @type {api.Workspace['write']} */
  write(args, options) {
    return this.#bridge.method('write', args, options)
  }

  /** @type {api.Workspace['edit']} */
  edit(args, options) {
    return this.#bridge.method('edit', args, options)
  }

  /** @type {api.Workspace['list']} */
  list(args, options) {
    return this.#bridge.method('list', args, options)
  }

  /** @type {api.Workspace['glob']} */
  glob(args, options) {
    return this.#bridge.method('glob', args, options)
  }

  /** @type {api.Workspace['search']} */
  search(args, options) {
    return this.#bridge.method('search', args, options)
  }

  /** @type {api.Workspace['delete']} */
  delete(args, options) {
    return this.#bridge.method('delete', args, options)
  }

  /** @type {api.Workspace['mkdir']} */
  mkdir(args, options) {
    return this.#bridge.method('mkdir', args, options)
  }

  /** @type {api.Workspace['move']} */
  move(args, options) {
    return this.#bridge.method('move', args, options)
  }

  /** @type {api.Workspace['setPermissions']} */
  setPermissions(args, options) {
    return this.#bridge.method('setPermissions', args, options)
  }

  /** @type {api.Workspace['warm']} */
  async warm(options) {
    await this.#bridge.method('warm', undefined, options)
  }

  close() {
    return this.#bridge.close({ abort: false })
  }

  [Symbol.asyncDispose]() {
    return this.close()
  }
}

module.exports = { Workspace }
