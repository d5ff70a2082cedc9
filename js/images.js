'use strict'

// Images on their way to and from the addon, which checks them and scales them down.

const { ToolError } = require('./error.js')

/** @import { Image } from '../index.js' */
/** @typedef {{ mediaType: string, data: string | Uint8Array }} GivenImage */

/** A custom tool's images cross in one string, together with its text. */
const MAX_TOTAL_BYTES = 64 * 1024 * 1024
const DATA_URL_START = /^data:[^,]*;base64,/

/**
 * A custom tool's images as plain base64. Their stated types are dropped, because the addon goes by the content.
 * @param {string} name the tool's
 * @param {GivenImage[] | undefined} images
 * @returns {string[] | undefined}
 */
function encodeImages(name, images) {
  if (images === undefined || images === null) return undefined
  if (!Array.isArray(images) || !images.every(isImage)) {
    throw new Error('it ran, but its images are not a list of { mediaType, data }.')
  }
  const files = images.map(({ data }) => toBuffer(data))
  if (files.reduce((total, file) => total + file.length, 0) > MAX_TOTAL_BYTES) {
    throw new ToolError('TOO_LARGE', `${name} ran, but its images are over 64 MB. Ask for less.`)
  }
  return files.map((file) => file.toString('base64'))
}

/**
 * @param {GivenImage} image
 * @returns {Image}
 */
function toBase64Image({ mediaType, data }) {
  return { mediaType, data: toBuffer(data).toString('base64') }
}

/** @param {GivenImage} image */
function isImage(image) {
  return typeof image?.mediaType === 'string' && (typeof image.data === 'string' || image.data instanceof Uint8Array)
}

/**
 * Node also reads base64 with line breaks, without padding, or in the URL alphabet, none of which a provider takes.
 * @param {string | Uint8Array} data
 */
function toBuffer(data) {
  if (typeof data === 'string') return Buffer.from(data.replace(DATA_URL_START, ''), 'base64')
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength)
}

module.exports = { encodeImages, toBase64Image }
