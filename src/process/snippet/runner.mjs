// Runs beside a JavaScript or TypeScript snippet. The result goes to a file, where printing cannot disturb it.

import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'

const beside = (/** @type {string} */ name) => new URL(name, import.meta.url)

/**
 * @param {string} _key
 * @param {unknown} value
 */
function refuseLoss(_key, value) {
  const kind = Object.prototype.toString.call(value).slice(8, -1)
  if (kind === 'Number' && !Number.isFinite(value)) throw new TypeError(`it holds ${value}`)
  if (!/^(Object|Array|String|Number|Boolean|Null|Undefined)$/.test(kind)) throw new TypeError(`it holds a ${kind}`)
  return value
}

/** @param {unknown} result */
function save(result) {
  try {
    writeFileSync(beside('result.json'), JSON.stringify(result, refuseLoss) ?? 'null')
  } catch (error) {
    const reason = error instanceof Error ? error.message.split('\n')[0] : error
    console.error(`The returned value is not JSON: ${reason}. Return plain objects, arrays, strings and numbers.`)
    process.exitCode = 1
  }
}

// Otherwise process.exit() loses what a full pipe has not taken yet.
for (const stream of [process.stdout, process.stderr]) Reflect.get(stream, '_handle')?.setBlocking?.(true)

let isOver = true
// A snippet that waits for ever should time out, not end as if it had finished.
const keepAlive = setInterval(() => {}, 60_000)
// Imported outside the try, so that the runtime reports a syntax error with its line.
const { default: snippet } = await import(beside(process.argv[2]).href)
try {
  const result = await snippet(JSON.parse(readFileSync(beside('input.json'), 'utf8')), createRequire(import.meta.url))
  // One that returns nothing may have left its work to a call that it did not await.
  isOver = result !== undefined
  save(result)
} catch (error) {
  if (error instanceof Error) error.stack = error.stack?.replace(/\n +at .*(runner\.mjs|node:internal).*/g, '')
  console.error(error)
  process.exitCode = 1
}
clearInterval(keepAlive)
const stop = () => {
  console.error('The snippet had ended, so the work that it left pending was stopped. Await it to let it finish.')
  process.exit()
}
if (isOver) setTimeout(stop, 500).unref()
