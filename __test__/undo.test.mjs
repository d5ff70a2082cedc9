// Checkpoints that cover commands.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { eventually, inHost, isAlive, kit, link, needs, plant, snapshot, tree, unixOnly } from './helpers.mjs'

const exact = (root) => snapshot(root, { modes: true })
const listed = (changes) => changes.map(({ path, kind, notCovered }) => `${kind} ${path}${notCovered ? '!' : ''}`)
const sqlite = (path, sql) =>
  execFileSync('python3', [
    '-c',
    'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])',
    path,
    sql,
  ])

/** A toolkit that covers commands, with a checkpoint made. */
async function undoing(t, files, options) {
  const made = kit(t, files, { exec: true, undoCommands: true, readGuard: 'off', ...options })
  const { toolkit, root } = made
  const before = exact(root)
  const checkpoint = await toolkit.checkpoint()
  return {
    ...made,
    before,
    checkpoint,
    async sh(command) {
      const result = await made.ok('run_command', { command })
      assert.equal(result.data.exitCode, 0, result.text)
      return result
    },
    changes: async () => listed(await toolkit.changes(checkpoint)),
    restore: (how) => toolkit.restore(checkpoint, how),
  }
}

test('without undoCommands, original refuses what a command has changed', unixOnly, async (t) => {
  const files = { 'a.js': '1', 'b.js': '1', 'c.js': '1', 'd.js': '1', 'lib/e.js': '1', 'one/f': '1', 'two/f': '2' }
  const { ok, toolkit } = kit(t, files, { exec: true, readGuard: 'off' })
  const checkpoint = await toolkit.checkpoint()
  const original = (path) => toolkit.original(checkpoint, path)
  await ok('write_file', { path: 'lib/new.js', content: '' })
  await ok('run_command', { command: 'echo 2 > b.js; echo 2 > d.js; rm c.js; rm -r one; mv two one' })
  await ok('edit_file', { path: 'd.js', old_string: '2', new_string: '3' })
  for (const path of ['b.js', 'c.js', 'd.js', 'one/f', 'two/f']) {
    await assert.rejects(original(path), { code: 'UNSUPPORTED', message: /is not known/ }, path)
  }
  const known = await Promise.all(['a.js', 'lib/e.js', 'lib/new.js', 'lib/never.js'].map(original))
  assert.deepEqual(known, ['1', '1', null, null])
  assert.equal(await toolkit.original(await toolkit.checkpoint(), 'b.js'), '2\n')
})

test('original and restore refuse what is not a path before they follow it', unixOnly, async (t) => {
  const { toolkit, checkpoint, restore } = await undoing(t, { 'a/b.js': '1' })
  const refusal = { code: 'INVALID_ARGUMENT', message: /is not a path/ }
  for (const path of ['a/'.repeat(100_000), 'a/\0/b.js']) {
    await assert.rejects(toolkit.original(checkpoint, path), refusal)
    await assert.rejects(restore({ paths: [path] }), refusal)
  }
})

for (const [mode, index] of Object.entries({ 'with a watch': true, 'by stat sweep': { watch: false } })) {
  describe(mode, unixOnly, () => {
    test('a command is listed, reviewed and undone', async (t) => {
      const files = { 'b.js': '1\n', 'c.js': 'gone\n', 'same.js': 'same\n' }
      const { sh, toolkit, checkpoint, restore, root, before } = await undoing(t, files, { index })
      const { text, data } = await sh('sed -i.bak s/1/2/ b.js; rm c.js b.js.bak; echo new > d.js; touch same.js')
      assert.equal(text, '(no output)\n[Changed: b.js, c.js (deleted), d.js (new)]')
      assert.deepEqual(data.changes, [
        { path: 'b.js', kind: 'modified' },
        { path: 'c.js', kind: 'deleted' },
        { path: 'd.js', kind: 'added' },
      ])
      const changes = await toolkit.changes(checkpoint)
      assert.deepEqual(listed(changes), listed(data.changes))
      assert.match(changes[0].diff, /^-1\n\+2$/m)
      const originals = ['b.js', 'c.js', 'd.js', 'same.js', 'never.js'].map((path) =>
        toolkit.original(checkpoint, path),
      )
      assert.deepEqual(await Promise.all(originals), ['1\n', 'gone\n', null, 'same\n', null])
      assert.deepEqual(await restore(), ['b.js', 'c.js', 'd.js'])
      assert.deepEqual(exact(root), before)
      assert.deepEqual((await sh('true')).data.changes, [])
    })

    test('modes, links, folders, binary files and swaps come back, and a moved file keeps its identity', async (t) => {
      const big = randomBytes(3_000_000)
      const files = {
        big,
        run: 'x',
        to: link('run'),
        'd/e/f': 'f',
        'empty/': '',
        file: 'file',
        'dir/g': 'g',
        'm/n': 'n',
      }
      const { sh, restore, root, before } = await undoing(t, files, { index })
      const identity = fs.statSync(join(root, 'm/n')).ino
      await sh('echo > big; chmod 755 run; ln -sfn big to; rm -r d empty; chmod 700 dir')
      await sh('rm file; mkdir file; echo 1 > file/in; rm -r dir; ln -s file dir; mv m moved')
      await restore()
      assert.deepEqual(exact(root), before)
      assert.equal(fs.statSync(join(root, 'm/n')).ino, identity)
    })

    test('a rewrite that keeps size and mtime is seen, as is a write through a hard link that is gone', async (t) => {
      const { sh, changes, restore, root, before } = await undoing(t, { a: 'aaa', b: 'bbb' }, { index })
      const spare = join(tree(t), 'times')
      await sh(`touch -r a ${spare}; printf AAA > a; touch -r ${spare} a`)
      await sh('ln b twin; printf BBB > twin; rm twin')
      assert.deepEqual(await changes(), ['modified a', 'modified b'])
      await restore()
      assert.deepEqual(exact(root), before)
    })

    test("someone else's change is left alone, and a file that both changed needs force", async (t) => {
      const files = { mine: '1', theirs: '1', first: '1', last: '1' }
      const { sh, changes, restore, root, toolkit, checkpoint } = await undoing(t, files, { index })
      plant(root, { theirs: 'person', first: 'person', added: 'person' })
      await sh('echo agent >> mine; echo agent >> first; echo agent >> last')
      fs.appendFileSync(join(root, 'last'), 'person')
      assert.deepEqual(await changes(), ['modified first', 'modified last', 'modified mine'])
      const originals = ['theirs', 'first', 'added'].map((path) => toolkit.original(checkpoint, path))
      assert.deepEqual(await Promise.all(originals), ['1', '1', null])
      const conflicts = (await toolkit.changes(checkpoint)).map((change) => change.conflict)
      assert.deepEqual(conflicts, [true, true, undefined])
      await assert.rejects(restore(), { code: 'STALE_READ', message: /changed first, last since/ })
      assert.deepEqual(await restore({ paths: ['mine'] }), ['mine'])
      await restore({ force: true })
      assert.deepEqual(snapshot(root), { ...files, theirs: 'person', added: 'person' })
      assert.deepEqual(await changes(), [])
    })

    test("a person's work that a command destroys comes back", async (t) => {
      const { sh, restore, root } = await undoing(t, { reverted: 'old', deleted: 'old' }, { index })
      const theirs = { reverted: 'person', deleted: 'person', 'new/file': 'person' }
      plant(root, theirs)
      await sh('printf old > reverted; rm -r deleted new')
      await restore()
      assert.deepEqual(snapshot(root), theirs)
    })

    test('small ignored files are covered, and what is not covered is listed and never touched', async (t) => {
      const files = {
        '.gitignore': '.env\n*.log\nout/\n',
        '.env': 'secret',
        'big.log': 'x'.repeat(200),
        'out/a': 'a',
        'node_modules/p/i.js': 'i',
        huge: 'x'.repeat(2000),
        grows: 'small',
      }
      const limits = { undoFileBytes: 1000, undoIgnoredFileBytes: 100 }
      const { sh, changes, restore, root, toolkit, checkpoint } = await undoing(t, files, { index, limits })
      const { text } = await sh('rm .env big.log; echo b > out/b; rm -r node_modules; echo >> huge; cat huge >> grows')
      assert.match(text, /\[Changed: \.env \(deleted\), big\.log \(deleted\), grows, huge\]$/)
      const uncovered = [
        'deleted big.log!',
        'modified grows!',
        'modified huge!',
        'deleted node_modules!',
        'modified out!',
      ]
      assert.deepEqual(await changes(), ['deleted .env', ...uncovered])
      await assert.rejects(toolkit.original(checkpoint, 'huge'), { code: 'UNSUPPORTED' })
      await assert.rejects(toolkit.original(checkpoint, 'node_modules/p/i.js'), { code: 'UNSUPPORTED' })
      await assert.rejects(restore({ paths: ['huge'] }), { code: 'UNSUPPORTED', message: /too large/ })
      const after = snapshot(root)
      assert.deepEqual(await restore({ force: true }), ['.env'])
      assert.deepEqual(snapshot(root), { ...after, '.env': 'secret' })

      await sh('echo small again > grows')
      await restore()
      assert.equal(snapshot(root).grows, 'small')
    })

    test('a file from an uncovered place, or one that only became visible, is not added and stays', async (t) => {
      const files = { '.gitignore': 'gen/\n', 'dist/x': 'x', 'dist/d/y': 'y', 'gen/z': 'z', 'src/a': 'a' }
      const { sh, changes, restore, root } = await undoing(t, files, { index })
      const { data } = await sh('mv dist/x dist/d src/; echo > .gitignore')
      assert.deepEqual(
        data.changes.filter((change) => change.kind === 'added'),
        [],
      )
      await sh('sed -i.bak s/x/X/ src/x; rm src/x.bak; echo made > dist/m')
      await sh('mv src/x src/w; mv dist/m src/')
      assert.deepEqual(await changes(), [
        'modified .gitignore',
        'modified dist!',
        'modified gen!',
        'modified src/d/y!',
        'added src/m',
        'modified src/w!',
      ])
      await restore({ force: true })
      const left = { '.gitignore': 'gen/\n', 'dist/': '', 'gen/z': 'z', 'src/a': 'a', 'src/d/y': 'y', 'src/w': 'X' }
      assert.deepEqual(snapshot(root), left)
    })

    test('a rule that comes to hide a folder does not put it out of reach', async (t) => {
      const { sh, restore, root, before } = await undoing(t, { 'src/a': 'a', 'src/b': 'b' }, { index })
      await sh('echo src/ > .gitignore')
      await sh('rm src/a; echo 2 > src/b')
      await restore()
      assert.deepEqual(exact(root), before)
    })

    test("a background process's changes are uncertain, and changes after it has ended are not", async (t) => {
      const { ok, sh, restore, root, toolkit, checkpoint } = await undoing(t, { a: '1', b: '1', c: '1' }, { index })
      const { id } = (await ok('start_process', { command: 'echo 2 > a; echo 2 > b; echo ready; read x' })).data
      await ok('read_process', { id, until: 'ready' })
      await sh('echo 2 > c')
      await ok('stop_process', { id })
      plant(root, { later: 'person' })
      const changes = (await toolkit.changes(checkpoint)).map(({ path, uncertain }) => [path, uncertain])
      assert.deepEqual(changes, [
        ['a', true],
        ['b', true],
        ['c', undefined],
      ])
      assert.deepEqual(await restore(), ['c'])
      assert.deepEqual(await restore({ paths: ['a'] }), ['a'])
      assert.deepEqual(await restore({ force: true }), ['b'])
      assert.deepEqual(snapshot(root), { a: '1', b: '1', c: '1', later: 'person' })
    })

    test("what a person saves while a server runs outlives the agent's commands", async (t) => {
      const { ok, sh, restore, root, toolkit, checkpoint, before } = await undoing(t, { a: 'old' }, { index })
      await ok('start_process', { command: 'read x' })
      const theirs = { a: 'person', mine: 'person' }
      plant(root, theirs)
      await sh('printf old > a; rm mine')
      await restore()
      assert.deepEqual(snapshot(root), theirs)
      assert.ok((await toolkit.changes(checkpoint)).every((change) => change.uncertain))
      assert.deepEqual([await restore(), await toolkit.original(checkpoint, 'a')], [[], 'old'])
      await sh('echo agent >> a; mv mine moved')
      await restore({ force: true })
      assert.deepEqual([exact(root), await toolkit.changes(checkpoint)], [before, []])
    })

    test('a file that a moved-in one has replaced comes back with force', async (t) => {
      const { sh, changes, restore, root } = await undoing(t, { a: 'old', 'dist/a': 'built' }, { index })
      await sh('mv dist/a a')
      assert.deepEqual([await changes(), await restore()], [['modified a!', 'modified dist!'], []])
      await restore({ force: true })
      assert.equal(snapshot(root).a, 'old')
    })

    test('file tools and commands take turns on one file, and a restore can be undone', async (t) => {
      const { ok, sh, restore, root, before, toolkit } = await undoing(t, { a: 'one\n' }, { index })
      await ok('edit_file', { path: 'a', old_string: 'one', new_string: 'two' })
      await sh('mkdir d; mv a d/b; echo three >> d/b')
      await ok('move_path', { from: 'd', to: 'e' })
      await sh('cp e/b c')
      const after = exact(root)
      const redo = await toolkit.checkpoint()
      await restore()
      assert.deepEqual(exact(root), before)
      await toolkit.restore(redo)
      assert.deepEqual(exact(root), after)
    })
  })
}

test('git checkout is undone, and nothing in .git is touched', {
  skip: unixOnly.skip || needs('git').skip,
}, async (t) => {
  const root = tree(t, { a: '1', 'build/plan.ts': '1' })
  const git = 'git -c user.name=Test -c user.email=test@example.com'
  const script = `git init -q . && git add -A && ${git} commit -qm one && git checkout -qb other && echo 2 > build/plan.ts
    git mv a b && ${git} commit -qam two && git checkout -q -`
  execFileSync('sh', ['-c', script], { cwd: root })
  const { sh, changes, restore } = await undoing(t, {}, { root })
  await sh('git checkout -q other')
  assert.deepEqual(await changes(), ['deleted a', 'added b', 'modified build/plan.ts'])
  const gitFolder = exact(join(root, '.git'))
  await restore()
  assert.deepEqual(exact(join(root, '.git')), gitFolder)
  assert.deepEqual([fs.readdirSync(root), snapshot(join(root, 'build'))], [['.git', 'a', 'build'], { 'plan.ts': '1' }])
})

test('a SQLite file and its sidecars are never touched', {
  skip: unixOnly.skip || needs('python3').skip,
}, async (t) => {
  const root = tree(t, { 'notes-journal': 'text' })
  sqlite(join(root, 'data'), 'create table t (a)')
  const { sh, changes, restore } = await undoing(t, {}, { root })
  await sh('cp data copy; printf x >> data; echo x > data-wal; rm notes-journal')
  assert.deepEqual(await changes(), ['added copy!', 'modified data!', 'added data-wal!', 'deleted notes-journal'])
  const after = snapshot(root)
  await restore({ force: true })
  assert.deepEqual(snapshot(root), { ...after, 'notes-journal': 'text' })
})

test('a moved-in file is never removed, however it comes', unixOnly, async (t) => {
  const root = tree(t, { 'dist/again': '1', 'dist/restored': '2', 'build/x': '3', 'src/': '' })
  fs.linkSync(join(root, 'build/x'), join(root, 'build/y'))
  const { ok, sh, restore, toolkit } = await undoing(t, {}, { root })
  await ok('start_process', { command: 'read x' })
  const notes = join(tree(t, { notes: 'made while a server ran' }), 'notes')
  await sh(`mv ${notes} dist/again dist/restored src/; mv build out`)
  await sh('mv src/again dist/')
  await sh('mv dist/again src/other')
  const later = await toolkit.checkpoint()
  await sh('rm src/restored')
  await toolkit.restore(later)
  await restore()
  const kept = Object.keys(snapshot(root))
  assert.deepEqual(kept, ['dist/', 'out/x', 'out/y', 'src/notes', 'src/other', 'src/restored'])
})

test('a command that writes more than the budget can still be undone for the rest', unixOnly, async (t) => {
  const files = { a: 'a', 'a-journal': 'no database', 'm/1': '', 'm/2': '', 'm/3': '', 'm/4': '' }
  const { sh, restore, root } = await undoing(t, files, { limits: { undoBytes: 2_000_000, undoPaths: 8 } })
  await sh('rm a-journal; mv m n; for n in 1 2 3; do head -c 900000 /dev/urandom > big$n; done')
  await restore()
  const left = Object.entries(snapshot(root)).filter(([path]) => !path.startsWith('big'))
  assert.deepEqual(Object.fromEntries(left), files)
})

test('original never follows a link that was not there at the checkpoint', unixOnly, async (t) => {
  const files = { a: 'a', b: 'b', 'v1/f': '1', 'v2/f': '2', current: link('v1'), steady: link('v1') }
  for (const undoCommands of [false, true]) {
    const { sh, toolkit, checkpoint, root } = await undoing(t, files, { undoCommands })
    const original = (path) => toolkit.original(checkpoint, path).catch((error) => error.code)
    fs.rmSync(join(root, 'a'))
    plant(root, { a: link('b') })
    await sh('rm current; ln -s v2 current')
    const expected = [undoCommands ? 'a' : 'UNSUPPORTED', 'UNSUPPORTED', '1']
    assert.deepEqual(await Promise.all(['a', 'current/f', 'steady/f'].map(original)), expected)
  }
})

test("a person's change to a folder's mode is not discarded without force", unixOnly, async (t) => {
  const { sh, restore, root } = await undoing(t, { 'src/': '' })
  await sh('chmod 775 src')
  fs.chmodSync(join(root, 'src'), 0o700)
  await assert.rejects(restore(), { code: 'STALE_READ' })
})

test('a file that both a command and another toolkit change is uncertain', unixOnly, async (t) => {
  const { ok, root, toolkit, checkpoint } = await undoing(t, { a: 'one\n' })
  const other = kit(t, {}, { root, readGuard: 'off' })
  const onOutput = () => other.ok('edit_file', { path: 'a', old_string: 'one', new_string: 'two' })
  const command = 'echo agent >> a; echo go; until grep -q two a; do sleep 0.01; done'
  await ok('run_command', { command }, { onOutput })
  const [change] = await toolkit.changes(checkpoint)
  assert.deepEqual([change.path, change.uncertain], ['a', true])
})

test('a denied file is restored, and never shown', unixOnly, async (t) => {
  const files = { '.env': 'hunter2', 'keys/a': 'hunter2', moved: 'plain', 'x.pem': 'hunter2' }
  const made = await undoing(t, files, { deny: ['.env', 'keys', '*.pem'] })
  const { sh, toolkit, checkpoint, restore, root, before } = made
  const { text } = await sh('echo hunter3 > .env; rm -r keys; mv x.pem visible; mv moved y.pem')
  assert.doesNotMatch(text, /\.env|keys|pem/)
  const changes = await toolkit.changes(checkpoint)
  assert.equal(changes.length, 6)
  assert.doesNotMatch(JSON.stringify(changes), /hunter/)
  for (const path of ['.env', 'keys/a'])
    await assert.rejects(toolkit.original(checkpoint, path), { code: 'NOT_ALLOWED' })
  await restore()
  assert.deepEqual(exact(root), before)
})

test('snippets, custom tools, sub-tasks and what a command leaves running all count', unixOnly, async (t) => {
  const root = tree(t)
  const run = () => String(fs.writeFileSync(join(root, 'custom'), ''))
  const customTools = [{ name: 'mine', description: 'Writes.', input_schema: { type: 'object' }, effect: 'write', run }]
  const spawnTask = async (task) => (await task.toolkit.call('run_command', { command: 'touch task' })).text
  const { ok, sh, toolkit, checkpoint } = await undoing(t, {}, { root, customTools, spawnTask })
  const ran = await ok('run_code', { code: 'require("fs").writeFileSync(input, "")', input: join(root, 'snippet') })
  assert.deepEqual(ran.data.changes, [{ path: 'snippet', kind: 'added' }])
  assert.match(ran.text, /\[Changed: snippet \(new\)\]$/)
  await ok('mine')
  await ok('spawn_task', { prompt: 'Go.' })
  const go = join(tree(t), 'go')
  const { data } = await sh(`(until [ -e ${go} ]; do sleep 0.01; done; touch late) > /dev/null 2>&1 & echo $!`)
  fs.writeFileSync(go, '')
  await eventually(() => !isAlive(data.stdout))
  const changes = (await toolkit.changes(checkpoint)).map(({ path, uncertain }) => (uncertain ? `${path}?` : path))
  assert.deepEqual(changes, ['custom', 'late?', 'snippet', 'task'])
})

test("what a hook or another toolkit changes is not the agent's, even while a command runs", unixOnly, async (t) => {
  const root = tree(t)
  const hook = (name) => () => fs.writeFileSync(join(root, name), '') ?? true
  const { ok, changes } = await undoing(t, {}, { root, beforeCall: () => void hook('saved')(), approve: hook('asked') })
  const other = kit(t, {}, { root })
  const onOutput = () => other.ok('write_file', { path: 'theirs', content: 'x' })
  const command = 'echo go; until [ -e theirs ]; do sleep 0.01; done; touch mine'
  const { data } = await ok('run_command', { command }, { onOutput })
  assert.deepEqual([listed(data.changes), await changes()], [['added mine'], ['added mine']])
})

test('an aborted or timed-out command is covered', unixOnly, async (t) => {
  const { toolkit, ok, changes } = await undoing(t, {})
  const abort = new AbortController()
  const options = { signal: abort.signal, onOutput: () => abort.abort() }
  const aborted = await toolkit.call('run_command', { command: 'touch a; echo go; sleep 60' }, options)
  assert.equal(aborted.error.code, 'ABORTED')
  assert.ok((await ok('run_command', { command: 'touch b; sleep 60', timeout_ms: 1000 })).data.timedOut)
  assert.deepEqual(await changes(), ['added a', 'added b'])
})

test('with no checkpoint, a command reports its changes and nothing is stored', unixOnly, async (t) => {
  const [root, temporary] = [tree(t, { a: '1' }), tree(t)]
  const [text, stored] = await inHost(
    `const toolkit = new Toolkit({ root: ${JSON.stringify(root)}, preset: 'coding', exec: true })
    const { text } = await toolkit.call('run_command', { command: 'rm a; for n in 1 2 3 4 5 6 7 8 9; do touch f$n; done' })
    return [text, fs.readdirSync(process.env.TMPDIR)]`,
    { env: { ...process.env, TMPDIR: temporary } },
  )
  assert.match(text, /\[Changed: a \(deleted\), f1 \(new\), .*, f7 \(new\) and 2 more\]$/)
  assert.deepEqual(stored, [])
})

test(
  'the baseline reports progress, can be aborted, and holds commands back until it is whole',
  unixOnly,
  async (t) => {
    const files = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`f${n}`, randomBytes(600_000)]))
    const events = []
    const { toolkit, ok, root } = kit(t, files, {
      exec: true,
      undoCommands: true,
      onEvent: (event) => events.push(event),
    })
    const before = exact(root)
    await assert.rejects(toolkit.checkpoint({ signal: AbortSignal.abort() }), { code: 'ABORTED' })
    assert.deepEqual(await toolkit.checkpoints(), [])

    let removing
    const onProgress = () => {
      removing ??= ok('run_command', { command: 'rm f*' })
    }
    const checkpoint = await toolkit.checkpoint({ onProgress })
    await removing
    const { files: done, totalFiles, bytes, totalBytes } = events.findLast((event) => event.type === 'progress')
    assert.deepEqual([done, totalFiles, bytes, totalBytes], [40, 40, 24_000_000, 24_000_000])
    await toolkit.restore(checkpoint)
    assert.deepEqual(exact(root), before)
  },
)

test('a root that is too large is refused with the reason, and commands and file tools go on', unixOnly, async (t) => {
  const files = { a: 'x'.repeat(600), b: 'y'.repeat(600), c: '' }
  for (const [limits, reason] of [
    [{ undoPaths: 2 }, /over 2 files and folders/],
    [{ undoBytes: 1000 }, /take over 1000 bytes/],
  ]) {
    const { ok, sh, toolkit, checkpoint, changes, restore, root } = await undoing(t, files, { limits })
    assert.match((await toolkit.checkpoints())[0].notCovered, reason)
    await ok('write_file', { path: 'c', content: 'new' })
    const { text, data } = await sh('rm a')
    assert.match(text, /not covered by undo/)
    assert.match(data.notCovered, reason)
    assert.deepEqual(await changes(), ['modified .!', 'modified c'])
    await assert.rejects(toolkit.original(checkpoint, 'a'), { code: 'UNSUPPORTED' })
    assert.deepEqual(await restore(), ['c'])
    assert.deepEqual(snapshot(root), { b: files.b, c: '' })
  }
})

test('what is past the budget is listed and left, and the rest is still undone', unixOnly, async (t) => {
  const limits = { undoBytes: 1_500_000, undoPaths: 20 }
  const { sh, changes, restore, root } = await undoing(t, { a: randomBytes(900_000), b: 'b' }, { limits })
  await sh('head -c 900000 /dev/urandom > a')
  await sh('rm b; mkdir -p many/in; for n in $(seq 30); do touch many/in/$n; done')
  assert.deepEqual(await changes(), ['modified a!', 'deleted b', 'added many!'])
  assert.deepEqual(await restore(), ['b'])
  assert.equal(fs.readdirSync(join(root, 'many/in')).length, 30)
})

test('a user who is not root gets back what a command locked or wrote in a read-only folder', unixOnly, async (t) => {
  const root = tree(t)
  fs.chmodSync(root, 0o777)
  const [before, after] = await inHost(
    `process.chdir(${JSON.stringify(root)})
    const sh = (command) => require('node:child_process').execSync(command, { encoding: 'utf8' })
    const state = () => sh('find . -mindepth 1 | sort | xargs ls -ld | cut -c1-10; cat a d/b ro/c')
    sh('mkdir d ro; echo a > a; echo b > d/b; echo c > ro/c; chmod 555 ro')
    const toolkit = new Toolkit({ exec: true, undoCommands: true })
    const [before, checkpoint] = [state(), await toolkit.checkpoint()]
    await toolkit.call('run_command', { command: 'chmod 000 a d; chmod u+w ro; rm ro/c; touch ro/n; chmod u-w ro' })
    await toolkit.restore(checkpoint)
    await toolkit.close()
    return [before, state()]`,
    { unprivileged: true },
  )
  assert.equal(after, before)
})

test('the temporary store is private, and goes with close', unixOnly, async (t) => {
  const [root, temporary] = [tree(t, { a: 'secret' }), tree(t)]
  const [modes, left] = await inHost(
    `const toolkit = new Toolkit({ root: ${JSON.stringify(root)}, undoCommands: true })
    await toolkit.checkpoint()
    process.chdir(process.env.TMPDIR)
    const modes = fs.readdirSync('.').map((name) => fs.statSync(name).mode & 0o777)
    await toolkit.close()
    return [modes, fs.readdirSync('.')]`,
    { env: { ...process.env, TMPDIR: temporary } },
  )
  assert.deepEqual([modes, left], [[0o700], []])
})
