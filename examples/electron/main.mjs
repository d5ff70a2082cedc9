// The app's entry point: electron main.mjs <folder> <page.html>

import { fileURLToPath } from 'node:url'
import { app, BrowserWindow, ipcMain } from 'electron'
import { attachBackend } from './backend.mjs'
import { loginPath } from './login-path.mjs'

const [root, page] = process.argv.slice(-2)

app.whenReady().then(async () => {
  const env = { PATH: await loginPath() }
  const preload = fileURLToPath(new URL('preload.cjs', import.meta.url))
  const window = new BrowserWindow({ webPreferences: { preload } })
  // Another page in this window would inherit the agent.
  window.webContents.on('will-navigate', (event) => event.preventDefault())
  const node = { path: process.execPath, env: { ELECTRON_RUN_AS_NODE: '1' } }
  const options = { root, write: true, exec: true, deny: ['.env*'], env, runtimes: { js: node } }
  const backend = attachBackend(ipcMain, window.webContents, options)
  app.on('window-all-closed', () => backend.close().finally(() => app.quit()))
  await window.loadFile(page)
})
