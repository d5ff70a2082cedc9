// The store beside better-sqlite3 with the same table and durability, and how it scales.

import assert from 'node:assert/strict'
import { join } from 'node:path'
import { KV } from '../index.js'
import { run, top } from '../scripts/run.js'
import { compare, figure, peer, race, scratch } from './measure.mjs'

const { default: Database } = await peer('better-sqlite3')
try {
  new Database(':memory:').close()
} catch {
  run('npm', ['run', 'install'], { cwd: join(top, 'bench/node_modules/better-sqlite3') })
}
const folder = scratch()
const keyOf = (/** @type {number} */ index) => `user:${String(index).padStart(7, '0')}`
const value = { name: 'a value of ordinary size', visits: 12 }

/**
 * Makes a store with `count` keys. Two copies of SQLite must not share a file in one process, so it is left closed.
 * @param {string} name
 * @param {number} count
 */
async function filled(name, count) {
  const [path, kv] = [join(folder, name), new KV(join(folder, name))]
  await kv.list()
  await kv.close()
  const database = new Database(path)
  const insert = database.prepare("INSERT INTO kv VALUES ('default', ?, ?, NULL, 0)")
  database.transaction(() => {
    for (let index = 0; index < count; index++) insert.run(keyOf(index), JSON.stringify(value))
  })()
  database.close()
  return path
}

let turn = 0
const next = (/** @type {number} */ count) => keyOf((turn++ * 7919) % count)
const [small, large] = [new KV(await filled('small', 1e5)), new KV(await filled('large', 1e6))]
const theirs = new Database(await filled('theirs', 1e5))
theirs.pragma('synchronous = NORMAL')
const select = theirs
  .prepare("SELECT value FROM kv WHERE ns = 'default' AND key = ? AND (expires_at IS NULL OR expires_at > ?)")
  .pluck()
const upsert = theirs.prepare(
  "INSERT INTO kv VALUES ('default', ?, ?, NULL, ?) ON CONFLICT DO UPDATE SET value = excluded.value, updated_at = excluded.updated_at",
)

const many = { rounds: 21, repeat: 300 }
const gets = {
  toolcrib: () => small.get({ key: next(1e5) }),
  'better-sqlite3': () => JSON.parse(select.get(next(1e5), Date.now())),
}
for (const get of Object.values(gets)) assert.deepEqual(await get(), value)
compare('get', await race(gets, many))
const sets = {
  toolcrib: () => small.set({ key: next(1e5), value }),
  'better-sqlite3': () => upsert.run(next(1e5), JSON.stringify(value), Date.now()),
}
compare('set', await race(sets, many))

for (const [work, call] of Object.entries({
  get: (/** @type {KV} */ kv, /** @type {number} */ count) => kv.get({ key: next(count) }),
  'list by prefix': (/** @type {KV} */ kv, /** @type {number} */ count) =>
    kv.list({ prefix: next(count).slice(0, -2) }),
})) {
  const times = await race({ small: () => call(small, 1e5), large: () => call(large, 1e6) }, many)
  figure(`${work}, 100,000 keys`, times.small, 'ms')
  figure('    1,000,000 keys', times.large, 'ms')
}
