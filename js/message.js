'use strict'

// Puts a result together from the addon's messages. `src/node/message.rs` describes them.

const { fromErrorInfo } = require('./error.js')

/** @import { Attachment, Header, Step } from './protocol.js' */

/** @typedef {string | Buffer} Body */
/** @typedef {{ header: Header, bodies: Body[] }} Message */
/** @typedef {Record<Step, unknown>} Container an array or an object */

/**
 * @param {[header: string, ...bodies: Body[]]} parts
 * @returns {Message}
 */
function readMessage([header, ...bodies]) {
  return { header: JSON.parse(header), bodies }
}

class ResultBuilder {
  /** The result is the one member of this, so that it too has a container and a key. */
  #holder = /** @type {Container} */ ({})

  /**
   * Adds a piece as it arrives, so that no one turn of the event loop has to parse a large value.
   * @param {Step[]} path
   * @param {string} json
   */
  addPiece(path, json) {
    const piece = JSON.parse(json)
    if (!('result' in this.#holder)) {
      this.#holder.result = piece
      return
    }
    const container = this.#follow(['result', ...path])
    if (Array.isArray(container)) {
      for (const item of piece) container.push(item)
    } else {
      // Defined, not assigned, so that `__proto__` stays a plain key.
      Object.defineProperties(container, Object.getOwnPropertyDescriptors(piece))
    }
  }

  /**
   * Gives the result, or throws the error.
   * @param {Message} message the last one
   */
  finish({ header, bodies: [json, ...bodies] }) {
    if (header.type === 'error') throw fromErrorInfo(header.error)
    if (json) this.#holder.result = JSON.parse(String(json))
    if (header.type === 'result') {
      for (const attachment of header.attachments) this.#attach(attachment, bodies[attachment.body])
    }
    return this.#holder.result
  }

  /**
   * @param {Attachment} attachment
   * @param {Body} body
   */
  #attach({ path }, body) {
    const steps = ['result', ...path]
    const container = this.#follow(steps.slice(0, -1))
    const key = steps[steps.length - 1]
    container[key] = typeof body === 'string' ? `${body}${container[key]}` : body
  }

  /** @param {Step[]} steps */
  #follow(steps) {
    let container = this.#holder
    for (const step of steps) container = /** @type {Container} */ (container[step])
    return container
  }
}

module.exports = { ResultBuilder, readMessage }
