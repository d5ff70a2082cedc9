'use strict'

// A watch of a toolkit's root. The addon finds the changes; this asks for them on a timer that does not keep Node alive.

const { ToolError } = require('./error.js')
const { notify } = require('./hooks.js')

/** @import * as api from '../index.js' */
/** @import { ToolkitBridge } from './bridge.js' */

const MIN_PAUSE_MS = 100
/** Where every file has to be looked at, a poll may take this share of the time. */
const BUSY_SHARE = 0.1

/**
 * @param {ToolkitBridge} bridge
 * @param {AbortSignal} closed
 * @param {Parameters<api.Toolkit['watch']>[0]} listener
 * @returns {ReturnType<api.Toolkit['watch']>}
 */
function watch(bridge, closed, listener) {
  if (typeof listener !== 'function') throw new ToolError('INVALID_ARGUMENT', 'watch takes a function.')
  if (closed.aborted) throw new ToolError('NOT_ALLOWED', 'This Toolkit is closed. Create a new one.')
  const id = bridge.query('startWatch')
  const stopped = new AbortController()
  /** @type {NodeJS.Timeout | undefined} */
  let timer

  async function poll() {
    const start = performance.now()
    try {
      /** @type {api.WatchedChange[]} */
      const changes = await bridge.method('pollWatch', { id }, { signal: stopped.signal })
      if (changes.length > 0 && !stopped.signal.aborted) notify(listener, changes)
    } finally {
      const pause = Math.max(MIN_PAUSE_MS, (performance.now() - start) / BUSY_SHARE)
      // A poll that fails loses nothing: the next one finds the same changes.
      if (!stopped.signal.aborted && !closed.aborted) timer = setTimeout(() => poll().catch(() => {}), pause).unref()
    }
  }

  function stop() {
    if (stopped.signal.aborted) return
    stopped.abort()
    clearTimeout(timer)
    // A toolkit that has closed has freed the watch already.
    bridge.method('stopWatch', { id }).catch(() => {})
  }

  const ready = poll()
  ready.catch((error) => {
    if (error?.code !== 'TOO_LARGE') return
    stop()
    process.emitWarning(`toolcrib cannot watch this root. ${error.message}`)
  })
  return Object.assign(stop, { ready })
}

module.exports = { watch }
