// An app started from the Dock or a launcher gets a PATH without Homebrew, nvm and the like. The login shell has them.

import { execFile } from 'node:child_process'
import { detectShell } from 'toolcrib'

const MARK = '--path--'

/**
 * The PATH that the user's terminal has, or the app's own if the shell does not say.
 * @param {string} [shell]
 * @returns {Promise<string | undefined>}
 */
export async function loginPath(shell = detectShell().path) {
  if (process.platform === 'win32') return process.env.PATH
  // Startup files print things, and may wait for input.
  const args = ['-i', '-l', '-c', `echo; echo ${MARK}; /usr/bin/printenv PATH`]
  return new Promise((resolve) => {
    const child = execFile(shell, args, { timeout: 5000, killSignal: 'SIGKILL' }, (_error, stdout) => {
      resolve(stdout.split(`${MARK}\n`)[1]?.split('\n')[0] || process.env.PATH)
    })
    child.stdin?.end()
  })
}
