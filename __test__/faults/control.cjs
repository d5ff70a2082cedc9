'use strict'

// Gives orders to inject.c, from inside a process that has it loaded.

const fs = require('node:fs')
const { errno } = require('node:os').constants

const REPORT_DESCRIPTOR = 3
let reportOffset = 0

const order = (words) => fs.existsSync(`/toolcrib-fault/${words}`)

function describeRange({ error = 'EIO', first = 1, last = Number.MAX_SAFE_INTEGER }) {
  return `${first} ${last} ${error === 'KILL' ? 0 : errno[error]}`
}

/**
 * Runs `work` while the addon's system calls number `first` to `last` fail. `error` is a name such as EIO, or KILL.
 * With `only`, just the calls on a path that holds this text are counted. `second` is a later fault, with an `error`,
 * `first` and `last` of its own. With `appendTo`, no call fails: that file gains the line "by the user" just before it.
 */
async function withFault({ only, second, appendTo, ...range }, work) {
  if (only) order(`only ${only}`)
  if (second) order(`then ${describeRange(second)}`)
  if (appendTo) order(`append ${appendTo}`)
  order(`arm ${describeRange(range)}`)
  const [settled] = await Promise.allSettled([work()])
  order('disarm')

  const buffer = Buffer.alloc(100)
  const length = fs.readSync(REPORT_DESCRIPTOR, buffer, 0, buffer.length, reportOffset)
  reportOffset += length
  const [count, failedCall] = buffer.toString('latin1', 0, length).trim().split(' ')
  const failure = settled.reason && { code: settled.reason.code, message: settled.reason.message }
  return { value: settled.value, failure, count: Number(count), failedCall }
}

module.exports = { withFault }
