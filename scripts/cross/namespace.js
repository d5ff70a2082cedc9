'use strict'

// Makes this machine look enough like a target's, in namespaces that end with the command and leave the system alone.

const fs = require('node:fs')
const { join } = require('node:path')
const { scratch } = require('../run.js')
const { condaFolder } = require('../tools.js')
const { debianRoot } = require('./debian.js')

/** @import { Target } from './targets.js' */

const SETUP = `set -e
if [ -n "$1" ]; then
  mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
  printf %s "$1" > /proc/sys/fs/binfmt_misc/register
  # On qemu's default processor, Wine hangs as it starts.
  export QEMU_CPU=cortex-a72
fi
if [ -n "$2" ]; then mount --bind "$2" /usr/bin/ldd; fi
if [ -n "$3" ]; then mount -t overlay -o "lowerdir=/usr/lib:$3" none /usr/lib; fi
shift 3
exec "$@"`

/**
 * @param {Target} target
 * @param {string[]} command
 * @param {string[]} [libraries] folders whose content is added to /usr/lib
 */
function inNamespace(target, command, libraries = []) {
  const emulation = target.processor === 'aarch64' ? arm64Rule() : ''
  const ldd = target.system === 'musl' ? muslLdd() : ''
  if (!emulation && !ldd) return command
  const unshare = join(condaFolder('util-linux', ['util-linux>=2.40']), 'bin/unshare')
  // Some tests change their user, if they are root.
  const users = process.getuid?.() === 0 ? ['--map-users=all', '--map-groups=all'] : ['--map-root-user']
  const settings = [emulation, ldd, libraries.join(':')]
  return [unshare, '--user', '--mount', ...users, 'sh', '-c', SETUP, 'sh', ...settings, ...command]
}

/** Has the kernel start arm64 programs with qemu. Namespaces have their own such rules from Linux 6.7 on. */
function arm64Rule() {
  const root = debianRoot('qemu', 'amd64', ['qemu-user'])
  const rule = fs.readFileSync(join(root, 'usr/share/qemu/binfmt.d/qemu-aarch64.conf'), 'utf8')
  return rule.trim().replace(/[^:]+:[A-Z]+$/, () => `${join(root, 'usr/bin/qemu-aarch64')}:PF`)
}

/** The addon's loader tells the C library by reading this file. */
function muslLdd() {
  const ldd = join(scratch(), 'ldd')
  fs.writeFileSync(ldd, 'musl\n')
  return ldd
}

module.exports = { inNamespace }
