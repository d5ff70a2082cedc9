// Spawns ripgrep for `ripgrepHost` in peers.mjs, and sends back what it found.

import { ripgrep } from './peers.mjs'

process.on('message', async (/** @type {{ cwd: string, query: import('./peers.mjs').Query }} */ { cwd, query }) => {
  const found = await ripgrep(cwd, query)
  process.send?.(found)
})
