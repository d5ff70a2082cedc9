// Real git repositories for the tests, which neither read nor change the configuration of whoever runs them.

import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { kit, plant, tree } from './helpers.mjs'

/** Runs `work` with some environment variables changed. `undefined` removes one. */
export function withEnvironment(variables, work) {
  const assign = (values) => {
    for (const [name, value] of Object.entries(values)) {
      if (value === undefined) delete process.env[name]
      else process.env[name] = value
    }
  }
  const before = Object.fromEntries(Object.keys(variables).map((name) => [name, process.env[name]]))
  assign(variables)
  try {
    return work()
  } finally {
    assign(before)
  }
}

/** The variables under which git and a toolkit take their configuration from `home` alone. */
export const environmentOf = (home) => ({
  HOME: home,
  XDG_CONFIG_HOME: undefined,
  GIT_CONFIG_GLOBAL: undefined,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_DIR: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_WORK_TREE: undefined,
})

/** A function that runs git in `cwd` and gives its output. */
export function gitIn(cwd, variables) {
  const settings = ['user.name=Test', 'user.email=test@example.com', 'protocol.file.allow=always', 'gc.auto=0']
  const flags = settings.flatMap((setting) => ['-c', setting])
  const options = { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] }
  return (...args) => withEnvironment(variables, () => execFileSync('git', [...flags, ...args], options))
}

/**
 * A repository in which all of `tracked` is added, ignored or not, and `untracked` is not. It has a home folder of its
 * own. `open` makes a toolkit on it, or on a folder in it.
 */
export function repository(t, tracked = {}, untracked = {}, { init = [], variables = {} } = {}) {
  const outer = tree(t, { 'home/': '', 'top/': '' })
  const [home, top] = [join(outer, 'home'), join(outer, 'top')]
  const environment = { ...environmentOf(home), ...variables }
  const git = gitIn(top, environment)
  git('init', '--quiet', '--initial-branch=main', ...init)
  plant(top, tracked)
  git('add', '--force', '--all')
  plant(top, untracked)

  function open(folder = '.', options = {}) {
    const made = withEnvironment(environment, () => kit(t, {}, { root: join(top, folder), ...options }))
    const files = async (more) => (await made.ok('glob', { pattern: '**', ...more })).data.matches
    const found = async (more) => {
      const { data } = await made.ok('grep', { pattern: 'needle', output: 'files', ...more })
      return data.files.map((file) => file.path)
    }
    return { ...made, files, found }
  }
  return { outer, home, top, git, environment, open }
}
