import assert from 'node:assert/strict'
import { test } from 'node:test'
import { kit, utf16, workspace } from './helpers.mjs'

const lines = (count, line = (n) => `const v${n} = ${n}`) =>
  Array.from({ length: count }, (_, n) => `${line(n + 1)}\n`).join('')
const numbered = (text) => text.replace(/^.*\n/gm, (line, at) => `${text.slice(0, at).split('\n').length}\t${line}`)
const signed = (sign, text) => text.replace(/^(?=.*\n)/gm, sign)
const patch = (body) => ({ patch: `*** Begin Patch\n${body}*** End Patch` })
const LONG = lines(200)

/** Each way to give a file new content. */
const WAYS = {
  write_file: (path, _old, content) => ({ path, content }),
  edit_file: (path, old, content) => ({ path, old_string: old, new_string: content }),
  apply_patch: (path, old, content) => patch(`*** Update File: ${path}\n${signed('-', old)}${signed('+', content)}`),
}

async function change(t, tool, old, content, path = 'a.js') {
  const editStyle = tool === 'apply_patch' ? 'patch' : 'replace'
  const { ok, disk } = kit(t, old ? { [path]: old } : {}, { readGuard: 'off', editStyle })
  const result = await ok(tool, WAYS[tool](path, old, content))
  assert.equal(disk(path), Buffer.from(content).toString('latin1'))
  for (const warning of result.data.warnings ?? []) assert.ok(result.text.includes(`[Warning: ${warning}]`))
  return result.data.warnings
}

for (const tool of Object.keys(WAYS)) {
  test(`${tool} warns of a placeholder`, async (t) => {
    for (const placeholder of [
      '// ... rest of the file unchanged ...',
      '  # ... existing code ...',
      '/* … other methods … */',
      '{/* ...same as before */}',
      '<!-- The rest of the page remains the same -->',
      '// rest of the code',
      '[remaining tests omitted for brevity]',
      '// ...',
    ]) {
      const warnings = await change(t, tool, LONG, `const v1 = 0\nconst v2 = 0\n${placeholder}\n`)
      assert.equal(warnings?.length, 1, placeholder)
      assert.match(warnings[0], /Line 3 of a\.js looks like a placeholder.*from 200 lines to 3/)
    }
  })

  test(`${tool} warns of line numbers`, async (t) => {
    const old = 'a\n\n\tb\nc\n'
    for (const content of [numbered(old), numbered('x\ny\n'), '    41\tx\n    42\ty\n', 'a\n\n\tb\n4\td\n']) {
      assert.match((await change(t, tool, old, content))?.join() ?? '', /line numbers/, content)
    }
    assert.match((await change(t, tool, '1\ta\n2\tb\n', numbered('1\ta\n2\tb\n'), 'a.tsv')).join(), /line numbers/)
  })

  test(`${tool} gives no warning for an ordinary change`, async (t) => {
    for (const [old, content, path] of [
      [LONG, 'export {}\n'],
      [LONG, `${LONG}// ... existing code ...\n`],
      [`// ... rest unchanged ...\n${LONG}`, 'x\n// ... rest unchanged ...\n'],
      [LONG, 'f(\n  ...rest\n)\n[...existing, ...other]\n(...remaining)\nlog("... rest of the file unchanged")\n'],
      [LONG, '// The rest of the buffer is zeroed.\n// Existing users keep their rights.\n// Loading...\n'],
      [LONG, 'def f():\n    ...\n', 'a.pyi'],
      ['id\tname\n', '1\tapple\n2\tpear\n', 'a.tsv'],
      ['1\tapple\n', '1\tapple\n2\tpear\n3\tplum\n', 'a.txt'],
      ['x\n', '1\tapple\t3\n2\tpear\t5\n', 'a.txt'],
      ['x\n', '1. one\n2. two\n'],
      ['x\n', '1\n2\n3\n'],
    ]) {
      assert.equal(await change(t, tool, old, content, path), undefined, content.slice(-80))
    }
  })
}

test('a new file with the line numbers of a read is warned of', async (t) => {
  assert.match((await change(t, 'write_file', '', numbered(lines(5)))).join(), /line numbers/)
})

test('a write that turns CRLF into LF is warned of, and the advice ends the warning', async (t) => {
  const { ok, disk } = kit(t, { a: 'a\r\nb\r\n', wide: utf16('a\r\n'), mixed: 'a\r\nb\nc\n' }, { readGuard: 'off' })
  const write = async (path, content) => (await ok('write_file', { path, content })).data.warnings
  assert.match((await write('a', 'a\nc\n')).join(), /CRLF.*LF/)
  assert.equal(disk('a'), 'a\nc\n')
  assert.equal(await write('a', 'a\r\nc\r\n'), undefined)
  assert.equal(await write('a', 'no line break'), undefined)
  assert.equal(await write('mixed', 'a\n'), undefined)
  assert.match((await write('wide', 'b\n')).join(), /CRLF/)
})

test('a patch that replaces or moves a file is compared with what was there', async (t) => {
  const { ok } = kit(t, { a: 'a\r\n', b: LONG }, { editStyle: 'patch' })
  for (const path of ['a', 'b']) await ok('read_file', { path })
  const move = `*** Update File: b\n*** Move to: c\n${signed('-', lines(9))}+// ... existing code ...\n`
  const { warnings } = (await ok('apply_patch', patch(`*** Add File: a\n+b\n${move}`))).data
  assert.match(warnings.join('\n'), /^a had CRLF.*\nLine 1 of c looks like a placeholder/)
})

test("a Workspace's results have no warnings", async (t) => {
  const result = await workspace(t, { a: 'a\r\n' }).ws.write({ path: 'a', content: 'a\n' })
  assert.deepEqual(result, { path: 'a', bytes: 2, created: false })
})

for (const resultChars of [500, 1000, 3000]) {
  const options = { readGuard: 'off', limits: { resultChars } }

  test(`within ${resultChars} characters, a diff is cut at a whole line and the warning stays`, async (t) => {
    const args = WAYS.edit_file('a', LONG, 'é😀\n// ... rest of the file unchanged ...\n')
    const { text, data } = await kit(t, { a: LONG }, options).ok('edit_file', args)
    assert.ok(text.length <= resultChars && text.length > resultChars - 30)
    const [, shown] = /^Edited a.*?\n(.*\n)\[The diff is cut here.*?\]\n\[Warning: .*put that text back\.\]$/s.exec(
      text,
    )
    assert.ok(data.diff.startsWith(shown) && data.diff.endsWith('unchanged ...\n'))
  })

  test(`within ${resultChars} characters, a patch of many files counts what it cannot list`, async (t) => {
    const sections = lines(200, (n) => `*** Add File: folder/file${n}\n+1\ta\n+2\tb`)
    const { text, data } = await kit(t, {}, { ...options, editStyle: 'patch' }).ok('apply_patch', patch(sections))
    assert.ok(text.length <= resultChars)
    assert.match(text, /^Applied the patch: added .* more files\.\n.*\[Warning: .*more warnings\. .*\]$/s)
    assert.deepEqual([data.files.length, data.warnings.length], [200, 200])
  })

  test(`within ${resultChars} characters, a miss keeps its advice`, async (t) => {
    const content = lines(12, (n) => `\t${n} ${'word '.repeat(45)}.`)
    const args = WAYS.edit_file('a', content.replaceAll('\t', '  '), 'x')
    const { text } = await kit(t, { a: content }, options).fails('edit_file', args, 'NO_MATCH')
    assert.ok(text.length <= resultChars)
    assert.match(text, /^No match in a\. Lines 1-12.*\n(\d+\t.*\.\n)*(\[No room.*\n)?Copy .* a tab for each →\.$/)
  })
}

test('a diff that diffBytes cuts is shown up to its last whole line', async (t) => {
  const { ok } = kit(t, { a: LONG }, { readGuard: 'off', limits: { diffBytes: 100 } })
  assert.match((await ok('edit_file', WAYS.edit_file('a', LONG, 'x'))).text, /\n-const v\d = \d\n\[The diff is cut/)
})
