// The main-process half of an agent app, for one window. It names no Electron module, so it runs under a test too.

import { ToolError, Toolkit, Workspace } from 'toolcrib'

const VIEWER_BYTES = 500 * 1024

/**
 * @typedef {object} Contents the part of `WebContents` that is used
 * @property {(channel: string, message: unknown) => void} send
 * @property {() => boolean} isDestroyed
 *
 * @typedef {object} Ipc the part of `ipcMain` that is used
 * @property {(channel: string, handler: (event: { sender: unknown }, request: never) => unknown) => void} handle
 * @property {(channel: string) => void} removeHandler
 */

/**
 * @param {Ipc} ipcMain
 * @param {Contents} contents the only page that may call
 * @param {import('toolcrib').ToolkitOptions} options
 */
export function attachBackend(ipcMain, contents, options) {
  /** @type {Map<string, (answer: boolean | string) => void>} */
  const questions = new Map()
  /** @type {Map<string, AbortController>} */
  const running = new Map()

  /** @type {Contents['send']} */
  const send = (channel, message) => {
    if (!contents.isDestroyed()) contents.send(channel, message)
  }

  // The user's own viewer. Reading through it tells the read guard nothing, since the model has not seen the file.
  const viewer = new Workspace(options.root, { deny: options.deny })
  const toolkit = new Toolkit({
    ...options,
    // An AbortSignal cannot cross IPC, so it stays here and withdraws the question.
    approve: ({ signal, ...call }) =>
      new Promise((resolve) => {
        questions.set(call.id, resolve)
        signal.addEventListener('abort', () => {
          if (questions.delete(call.id)) send('agent:withdrawn', { id: call.id })
        })
        send('agent:approval', call)
      }),
  })

  const handlers = {
    /** @param {{ path: string, offset?: number, column?: number }} request */
    'file:read': ({ path, offset, column }) => viewer.read({ path, offset, column, maxBytes: VIEWER_BYTES }),

    'agent:tools': () => toolkit.tools(),

    /** @param {import('toolcrib').ToolCall & { id: string }} call */
    async 'agent:call'({ id, name, args }) {
      if (typeof id !== 'string' || running.has(id))
        throw new ToolError('INVALID_ARGUMENT', 'Each call needs an id of its own.')
      const controller = new AbortController()
      running.set(id, controller)
      const onOutput = (/** @type {import('toolcrib').Output} */ chunk) => send('agent:output', { id, ...chunk })
      const result = await toolkit.call(name, args, { id, signal: controller.signal, onOutput })
      running.delete(id)
      return result
    },

    /** @param {{ id: string }} request */
    'agent:abort': ({ id }) => running.get(id)?.abort(),

    /** @param {{ id: string, answer: boolean | string }} request `true`, or the reason that the model will read */
    'agent:answer'({ id, answer }) {
      questions.get(id)?.(answer)
      questions.delete(id)
    },

    'review:begin': () => toolkit.checkpoint(),

    /** @param {{ checkpoint: string }} request */
    'review:changes': ({ checkpoint }) => toolkit.changes(checkpoint),

    /** @param {{ checkpoint: string, path: string }} request */
    'review:original': ({ checkpoint, path }) => toolkit.original(checkpoint, path),

    /** @param {{ checkpoint: string, paths?: string[], force?: boolean }} request */
    'review:undo': ({ checkpoint, paths, force }) => toolkit.restore(checkpoint, { paths, force }),

    /** @param {{ checkpoint: string }} request */
    'review:keep': ({ checkpoint }) => toolkit.dropCheckpoint(checkpoint),
  }

  for (const [channel, handler] of Object.entries(handlers)) {
    // Electron keeps only the message of a thrown error, so failures travel as values.
    ipcMain.handle(channel, async (event, request) => {
      try {
        if (event.sender !== contents) throw new ToolError('NOT_ALLOWED', 'This page may not use the agent.')
        return { value: await handler(request) }
      } catch (error) {
        const code = error instanceof ToolError ? error.code : 'INVALID_ARGUMENT'
        return { error: { code, message: error instanceof Error ? error.message : String(error) } }
      }
    })
  }

  return {
    /** Aborts the calls under way and stops every process. */
    async close() {
      for (const channel of Object.keys(handlers)) ipcMain.removeHandler(channel)
      await Promise.all([toolkit.close(), viewer.close()])
    },
  }
}
