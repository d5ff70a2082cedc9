'use strict'

// Keeps large results from filling the JavaScript heap, which would end the host with no error to catch.

/** The collector needs room to work in, and the host needs some for itself. */
const USABLE_SHARE = 0.7

/** What the results that are on their way will take. */
let claimedBytes = 0

/**
 * Sets room aside for a result. Give it back with `releaseHeap` once the result has arrived.
 * @param {number} bytes
 * @returns {boolean} false if there is none
 */
function claimHeap(bytes) {
  if (claimedBytes + bytes > freeBytes() * USABLE_SHARE) return false
  claimedBytes += bytes
  return true
}

/** @param {number} bytes */
function releaseHeap(bytes) {
  claimedBytes -= bytes
}

function freeBytes() {
  // Bun's heap has no fixed limit, and the one that it reports is made up.
  if (process.versions.bun) return Number.POSITIVE_INFINITY
  // Loaded here, since few programs ever get a large result.
  const { heap_size_limit, used_heap_size } = require('node:v8').getHeapStatistics()
  return heap_size_limit - used_heap_size
}

module.exports = { claimHeap, releaseHeap }
