// Each test makes a call fail, does just what the error says, and expects that to work.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { bytes, kit, plant, random } from './helpers.mjs'

const signed = (sign, text) => text.split('\n').map((line) => sign + line)
const patch = (...lines) => ({ patch: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') })
const update = (...lines) => patch('*** Update File: a', ...lines)
const REPLACERS = {
  edit_file: (old, text) => ({ path: 'a', old_string: old, new_string: text }),
  apply_patch: (old, text) => update(...signed('-', old), ...signed('+', text)),
}
const editor = (t, tool, a, options) =>
  kit(t, { a }, { readGuard: 'off', editStyle: tool === 'apply_patch' ? 'patch' : 'replace', ...options })

/** The old text of a reader who knows nothing but the message, and reads the file only if told to. */
async function follow(message, ok) {
  const [, first, last] = /Read lines (\d+)-(\d+) and copy/.exec(message) ?? []
  if (first) {
    const { data } = await ok('read_file', { path: 'a', offset: Number(first), limit: last - first + 1 })
    return data.content.replace(/\r?\n$/, '')
  }
  assert.match(message, /Copy .* from there, without the line numbers/)
  let old = [...message.matchAll(/^\d+\t(.*)$/gm)].map((match) => match[1]).join('\n')
  if (message.includes('a tab for each →')) old = old.replaceAll('→', '\t')
  if (message.includes('a space for each ·')) old = old.replaceAll('·', ' ')
  if (message.includes('the character itself for each <U+…>')) {
    old = old.replace(/<U\+(\w+)>/g, (_, code) => String.fromCodePoint(Number.parseInt(code, 16)))
  }
  return old
}

for (const [tool, replace] of Object.entries(REPLACERS)) {
  for (const [difference, real, sent] of [
    ['trailing spaces', 'one  \ntwo', 'one\n two'],
    ['tabs', '\tif (x) {\n\t  go()', '  if (x) {\n    go()'],
    ['spaces', '    go()', '\tgo()'],
    ['a non-breaking space', 'one\u00a0two\u200b', 'one two'],
    ['quotes', 'say “hi”', 'say "hi"'],
    ['decomposed accents', 'cafe\u0301 한'.normalize('NFD'), 'café 한'],
    ['composed accents', 'café', 'cafe\u0301'],
    ['a value', '\tconst timeout = 1000 ', '\tconst timeout = 3000'],
    ['lines that have the marks themselves', '\ta → b · c  \nd', '  a → b · c\nd'],
    ['a line too long to show', `\t${'word '.repeat(90)}.`, `  ${'word '.repeat(90)}.`],
    ['more lines than are shown', `${'\tstep()\n'.repeat(20)}end`, `${'  step()\n'.repeat(20)}end`],
  ]) {
    test(`${tool}: the advice on ${difference} works`, async (t) => {
      const { ok, fails, disk } = editor(t, tool, `top\n${real}\nbottom\n`)
      const { text } = await fails(tool, replace(sent, 'new'), 'NO_MATCH')
      await ok(tool, replace(await follow(text, ok), 'new'))
      assert.equal(disk('a'), 'top\nnew\nbottom\n')
    })
  }

  test(`${tool}: the advice on a random slip works`, async (t) => {
    const { ok, toolkit, root, disk } = editor(t, tool, '')
    const pieces = [' ', '  ', '\t', '\u00a0', '\u200b', '→', '·', '’', 'É', 'e\u0301', '<U+0041>', 'x']
    const slips = [
      (text) => text.replaceAll('\t', '  '),
      (text) => text.replace(/\s+$/gm, ''),
      (text) => text.replace(/^\s+/gm, ''),
      (text) => text.replace(/\u00a0|\u200b/g, ' '),
      (text) => text.replaceAll('’', "'").normalize('NFC'),
      (text) => text.toLowerCase(),
    ]
    let followed = 0
    for (let seed = 1; seed <= 400; seed++) {
      const { pick, some } = random(seed)
      const noise = () => some(0, 3, () => pick(pieces)).join('')
      const real = some(1, 15, (_, n) => `${noise()}word${n}${noise()};${noise()}`).join('\n')
      const ending = pick(['\n', '\r\n'])
      plant(root, { a: `top\n${real}\nbottom\n`.replaceAll('\n', ending) })
      const result = await toolkit.call(tool, replace(pick(slips)(pick(slips)(real)), 'new'))
      if (result.ok) continue
      await ok(tool, replace(await follow(result.text, ok), 'new'))
      assert.equal(disk('a'), `top${ending}new${ending}bottom${ending}`, `seed ${seed}`)
      followed++
    }
    assert.ok(followed > 200)
  })

  // The file, the old and new text as sent, the advice, and the same two as advised.
  for (const [before, sent, advice, advised] of [
    ['a\n\nb\n', ['1\ta\n2\n3\tb', '1\tc'], /old and the new text without them/, ['a\n\nb', 'c']],
    ['a\nb\n', ['a\\nb', 'c'], /those characters themselves/, ['a\nb', 'c']],
    ['a\n', ['\na', '\nc'], /Leave them out|Leave out the empty lines/, ['a', 'c']],
  ]) {
    test(`${tool}: the advice ${advice.source} works`, async (t) => {
      const { ok, fails, disk } = editor(t, tool, before)
      await fails(tool, replace(...sent), 'NO_MATCH', advice)
      await ok(tool, replace(...advised))
      assert.equal(disk('a'), 'c\n')
    })
  }

  test(`${tool}: lines that would be ambiguous once corrected are said to be`, async (t) => {
    const { ok, fails, disk } = editor(t, tool, 'a\n\tgo()\nb\n\tgo()\n')
    await fails(tool, replace('  go()', 'x'), 'NO_MATCH', /more than once, so add lines/)
    await fails(tool, replace('\tgo()', 'x'), 'AMBIGUOUS_MATCH', /lines 2, 4.* more .* around the one you mean/)
    await ok(tool, replace('b\n\tgo()', 'b\nx'))
    assert.equal(disk('a'), 'a\n\tgo()\nb\nx\n')
  })
}

test('advice on line endings is given only if they are all that is wrong', async (t) => {
  const { ok, fails, disk } = editor(t, 'edit_file', 'a\n\tb\nc\r\n')
  const edit = REPLACERS.edit_file
  await fails('edit_file', edit('a\r\n  b', 'x'), 'NO_MATCH', /a tab for each/)
  await fails('edit_file', edit('a\r\n\tb', 'x'), 'NO_MATCH', /plain line breaks/)
  await ok('edit_file', edit('a\n\tb', 'x'))
  await fails('edit_file', edit('C\r', 'y'), 'NO_MATCH', /Copy the old text/)
  await fails('edit_file', edit('c\r', 'y\r'), 'NO_MATCH', /Leave the CR out/)
  await ok('edit_file', edit('c', 'y'))
  await fails('edit_file', edit('y\r\n', 'y\n'), 'INVALID_ARGUMENT', /write the whole file/)
  await ok('write_file', { path: 'a', content: 'x\ny\n' })
  assert.equal(disk('a'), 'x\ny\n')
})

test('a hunk with part of a line is shown the whole line', async (t) => {
  const { ok, fails, disk } = editor(t, 'apply_patch', '\tgo(1) // why\n')
  const { text } = await fails('apply_patch', update('-go(1)', '+x'), 'NO_MATCH', /only part of a line/)
  await ok('apply_patch', REPLACERS.apply_patch(await follow(text, ok), 'x'))
  assert.equal(disk('a'), 'x\n')
})

for (const [sent, code, advice, advised] of [
  [['-a', '*** End of File'], 'NO_MATCH', /line 1.*Remove "\*\*\* End of File"/, ['-a']],
  [['@@ c', '-a'], 'NO_MATCH', /line 1.*after @@, or nothing/, ['@@', '-a']],
  [['@@', ' c', '@@', '-a'], 'NO_MATCH', /Remove that hunk/, ['@@', '-a']],
  [['@@ z', '-a'], 'NO_MATCH', /no line "z".*or nothing/, ['@@', '-a']],
  [['@@', '-a', '@@', '-a', '-b', '+b'], 'INVALID_ARGUMENT', /Merge them/, ['-a', '-b', '+b']],
  [['@@ -7,0 +8 @@', '+d', '@@', '-a', '-b'], 'AMBIGUOUS_MATCH', /Give an unchanged line/, ['@@', '-a', ' b']],
  [['-a', 'b'], 'INVALID_ARGUMENT', /starts with a space/, ['-a', ' b']],
]) {
  test(`apply_patch: the advice ${advice.source} works`, async (t) => {
    const { ok, fails, disk } = editor(t, 'apply_patch', 'a\nb\nc\n')
    await fails('apply_patch', update(...sent), code, advice)
    await ok('apply_patch', update(...advised))
    assert.equal(disk('a'), 'b\nc\n')
  })
}

test('the advice on characters and bytes that cannot be written works', async (t) => {
  const { ok, fails, disk, root } = editor(t, 'edit_file', bytes('caf\xe9 x'))
  const edit = REPLACERS.edit_file
  await fails('edit_file', edit('x', '日'), 'UNSUPPORTED', /write the whole file with encoding utf-8/)
  await ok('write_file', { path: 'a', content: 'café 日', encoding: 'utf-8' })
  plant(root, { a: bytes('\xc3\xa9 a\xffb') })
  await fails('edit_file', edit('a\ufffdb', 'x\ufffdy'), 'UNSUPPORTED', /each side of them separately/)
  await ok('edit_file', edit('a', 'x'))
  await ok('edit_file', edit('b', 'y'))
  assert.equal(disk('a'), '\xc3\xa9 x\xffy')
})

test('a partial read is told where the unread part starts, also after an edit', async (t) => {
  const { ok, fails, disk } = editor(t, 'edit_file', 'a\nb\nc\n', { readGuard: 'changed' })
  const write = { path: 'a', content: 'new' }
  await ok('read_file', { path: 'a', limit: 2 })
  await fails('write_file', write, 'PARTIAL_READ', /line 3 is the first unread/)
  await ok('edit_file', REPLACERS.edit_file('a', 'A'))
  await fails('write_file', write, 'PARTIAL_READ', /line 1 is the first unread/)
  await ok('read_file', { path: 'a', offset: 1 })
  await ok('write_file', write)
  assert.equal(disk('a'), 'new')
})

test('a line of ... that stands for other lines is named, and both ways round it work', async (t) => {
  const a = "'use strict'\n\nconst S = require('s')\nconst compare = (a, b) => {\n  const x = a\n  return x - b\n}\n"
  const head = ' const compare = (a, b) => {'
  for (const dots of ['...', '…', '  // ... the body ...']) {
    for (const instead of [['@@'], ['   const x = a', '   return x - b']]) {
      const { ok, fails, disk } = editor(t, 'apply_patch', a)
      const hunk = (...middle) => update('@@', head, ...middle, '-}', '+};')
      const { text } = await fails('apply_patch', hunk(` ${dots}`), 'NO_MATCH', /Write out the lines.*only @@/)
      assert.ok(text.includes(`The line "${dots.trim()}" is taken as text`), text)
      await ok('apply_patch', hunk(...instead))
      assert.equal(disk('a'), a.replace('}', '};'))
    }
  }
  const { fails } = editor(t, 'edit_file', 'def f():\n  ...\ndef g():\n  x = 1\n  return x\n')
  const replacing = (old) => REPLACERS.edit_file(old, 'y')
  await fails('edit_file', replacing('def g():\n  ...\n  return x'), 'NO_MATCH', /one edit for each part/)
  await fails('edit_file', replacing('def f(a):\n  ...\ndef g():'), 'NO_MATCH', /nearest/)
})
