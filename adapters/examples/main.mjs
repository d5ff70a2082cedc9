// What the examples share. Each exports `ask`, which the tests call with a scripted model, and runs it with a real one
// when started as `node examples/<name>.mjs <model> <prompt>` in the folder to work on.

import { pathToFileURL } from 'node:url'
import { Toolkit } from 'toolcrib'

/**
 * @param {string} url the example's own
 * @param {(job: { toolkit: Toolkit, model: string, prompt: string, signal: AbortSignal }) => Promise<unknown>} ask
 */
export async function main(url, ask) {
  if (!process.argv[1] || url !== pathToFileURL(process.argv[1]).href) return
  const [model, prompt] = process.argv.slice(2)
  if (!prompt) {
    console.error('Give a model and a prompt. The agent can read the current folder; add --act to let it edit and run.')
    process.exit(2)
  }
  const acts = process.argv.includes('--act')
  const toolkit = new Toolkit({ write: acts, exec: acts })
  const controller = new AbortController()
  process.once('SIGINT', () => controller.abort())
  try {
    console.log(await ask({ toolkit, model, prompt, signal: controller.signal }))
  } finally {
    await toolkit.close()
  }
}
