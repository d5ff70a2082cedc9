// Checked by tsc, never run.

import { coreToolsSkill, ToolError, Toolkit, Workspace } from 'toolcrib'

await using toolkit = new Toolkit({ write: true, limits: { readBytes: 1 } })
const result = await toolkit.call('glob', { pattern: '*' }, { signal: AbortSignal.abort() })
if (result.ok) result.data.matches satisfies string[]
else result.error.code satisfies ToolError['code']
// @ts-expect-error only a successful result has data
result.data
// @ts-expect-error a misspelt option
new Toolkit({ wirte: true })

const workspace = new Workspace('.')
;(await workspace.read({ path: 'a' })).lines satisfies number
// @ts-expect-error new is required
await workspace.edit({ path: 'a', old: 'b' })

;(await coreToolsSkill.handleToolCall('wait')) satisfies string
new ToolError('IO', 'message') satisfies Error
new ToolError('BAD_DOCUMENT', 'message').cause?.kind satisfies string | undefined

new Toolkit({
  disable: ['open_url'],
  beforeCall: async ({ paths }) => (paths.includes('a') ? 'It is open.' : undefined),
  customTools: [
    {
      name: 'greet',
      description: 'Greet someone.',
      input_schema: { type: 'object', properties: { name: { type: 'string' } } },
      effect: 'read',
      run: ({ name }: { name: string }, { signal }) => ({ text: `Hello, ${name}.`, data: signal.aborted }),
    },
    // @ts-expect-error a tool must give text
    { name: 'count', description: 'Count.', input_schema: {}, effect: 'read', run: () => 1 },
  ],
})
