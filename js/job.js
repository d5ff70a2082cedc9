'use strict'

// One native job, from JavaScript's side: watches its signal, and takes its messages until it ends.

const { claimHeap, releaseHeap } = require('./heap.js')
const { ResultBuilder, readMessage } = require('./message.js')
const { onAbort } = require('./signal.js')

/** @import { NativeJob } from '../binding.js' */
/** @import { BaselineProgress, Output, SignalLike } from '../index.js' */
/** @import { Completion, Question, Verdict } from './protocol.js' */

/**
 * @typedef {object} Listeners
 * @property {SignalLike | null} [signal]
 * @property {(chunk: Output) => void} [onOutput] must not throw
 * @property {(progress: BaselineProgress) => void} [onProgress] must not throw
 * @property {(question: Question, signal: AbortSignal) => Promise<Verdict | Completion>} [onQuestion] must not reject;
 *   the signal fires if the call ends before the answer
 */

/** How long an aborted call gets to stop and clean up, before it is answered without waiting where that is safe. */
const ABORT_GRACE_MS = 100

/**
 * A worker that is told to end during a native call may run on, with each such call giving `undefined`. If that were a
 * failure, a caller that loops would get one after another without ever yielding, and the worker would never end.
 * @returns {Promise<never>}
 */
const untilWorkerEnds = () => new Promise(() => {})

/** @type {WeakSet<NativeJob>} */
const abortedJobs = new WeakSet()

/** @param {NativeJob} job */
function abortJob(job) {
  abortedJobs.add(job)
  job.cancel()
  setTimeout(() => job.abandon(), ABORT_GRACE_MS).unref()
}

/**
 * @param {NativeJob} job
 * @param {Listeners} listeners
 * @returns {Promise<unknown>} the job's result
 */
async function followJob(job, { signal, onOutput, onProgress, onQuestion }) {
  const unwatch = onAbort(signal, () => abortJob(job))
  const result = new ResultBuilder()
  let heapBytes = 0
  /** @type {AbortController | undefined} */
  let unanswered
  try {
    for (;;) {
      const message = readMessage(await (job.next() ?? untilWorkerEnds()))
      const { header, bodies } = message
      switch (header.type) {
        case 'output':
          onOutput?.({ stream: header.stream, text: String(bodies[0]) })
          break
        case 'progress':
          onProgress?.(header.progress)
          break
        case 'piece':
          result.addPiece(header.path, String(bodies[0]))
          break
        case 'claimHeap': {
          const isClaimed = claimHeap(header.bytes)
          if (isClaimed) heapBytes += header.bytes
          job.answer(JSON.stringify(isClaimed))
          break
        }
        case 'question':
          // It may have been on its way when the abort came, and a custom tool must not start after that.
          if (abortedJobs.has(job)) break
          unanswered = new AbortController()
          // Not awaited: the call must be able to end while the host is still thinking.
          onQuestion?.(header.question, unanswered.signal).then((answer) => {
            unanswered = undefined
            job.answer(JSON.stringify(answer))
          })
          break
        default:
          return result.finish(message)
      }
    }
  } finally {
    releaseHeap(heapBytes)
    unwatch()
    unanswered?.abort()
  }
}

module.exports = { abortJob, followJob, untilWorkerEnds }
