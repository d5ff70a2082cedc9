'use strict'

// One signal often serves a whole run. However many calls watch it, it gets one listener, which goes with the last of
// them: Node prints a warning at the eleventh.

const POLL_MS = 500

/** @import { SignalLike } from '../index.js' */

/** @type {WeakMap<SignalLike, { callbacks: Set<() => void>, stop(): void }>} */
const watched = new WeakMap()

/**
 * Calls back when the signal fires. It is also polled, so any object with an `aborted` property will do.
 * @param {SignalLike | null | undefined} signal
 * @param {() => void} callback
 * @returns {() => void} stops watching
 */
function onAbort(signal, callback) {
  if (typeof signal !== 'object' || signal === null) return () => {}
  const watch = watched.get(signal) ?? startWatching(signal)
  watch.callbacks.add(callback)
  return () => {
    if (watch.callbacks.delete(callback) && watch.callbacks.size === 0) watch.stop()
  }
}

/** @param {SignalLike} signal */
function startWatching(signal) {
  /** @type {Set<() => void>} */
  const callbacks = new Set()
  const look = () => {
    if (isAborted(signal)) for (const callback of callbacks) callback()
  }
  attempt(() => signal.addEventListener?.('abort', look))
  const timer = setInterval(look, POLL_MS).unref()
  const stop = () => {
    watched.delete(signal)
    clearInterval(timer)
    attempt(() => signal.removeEventListener?.('abort', look))
  }
  const watch = { callbacks, stop }
  watched.set(signal, watch)
  return watch
}

/** @param {() => void} listen */
function attempt(listen) {
  try {
    listen()
  } catch {
    // What cannot be listened to is still polled.
  }
}

/**
 * A getter that throws inside a timer would end the host, so it counts as an abort.
 * @param {SignalLike | null | undefined} signal
 */
function isAborted(signal) {
  try {
    return Boolean(signal?.aborted)
  } catch {
    return true
  }
}

module.exports = { isAborted, onAbort }
