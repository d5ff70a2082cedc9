// grep and glob with no index, on the Linux tree.

import assert from 'node:assert/strict'
import { Toolkit } from '../index.js'
import { compare, linuxTree, peer, race } from './measure.mjs'
import { ourGlob, ourGrep, ripgrep } from './peers.mjs'

const root = linuxTree()
const toolkit = new Toolkit({ root, index: false })
const { glob: tinyglobby } = await peer('tinyglobby')

for (const [work, query] of Object.entries({
  'a rare word': { pattern: 'kvm_vcpu_halt' },
  'a rare word, any case': { pattern: 'KVM_VCPU_HALT', ignore_case: true },
  'a regex': { pattern: '\\w+_halt_poll\\w*\\(' },
  'a regex with no literal': { pattern: '[A-Z]{3}[0-9]{9}[a-z]' },
  'a common word, stopping at the cap': { pattern: 'return' },
})) {
  assert.deepEqual(await ourGrep(toolkit, query), await ripgrep(root, query, ['--sort=path']))
  const times = await race(
    { toolcrib: () => ourGrep(toolkit, query), ripgrep: () => ripgrep(root, query) },
    { rounds: 7 },
  )
  compare(`grep with no index, ${work}`, times, { ripgrep: 1 })
}

const pattern = '**/*.rs'
const theirs = () => tinyglobby(pattern, { cwd: root, dot: true, followSymbolicLinks: false })
assert.deepEqual((await ourGlob(toolkit, pattern)).sort(), (await theirs()).sort())
const times = await race({ toolcrib: () => ourGlob(toolkit, pattern), tinyglobby: theirs }, { rounds: 15 })
compare(`glob ${pattern} with no index`, times, { tinyglobby: 1.5 })
