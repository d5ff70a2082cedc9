import assert from 'node:assert/strict'
import { test } from 'node:test'
import { read, refused } from './documents-fixtures.mjs'
import { bytes, utf16 } from './helpers.mjs'

const rows = async (t, content, path = 'a.csv') => (await read(t, path, content)).rows
const html = async (t, content) => (await read(t, 'a.html', content)).text
const people = [
  { name: 'Zoë Müller', city: 'Köln' },
  { name: 'René', city: 'Besançon' },
]
const clean = 'name,city\nZoë Müller,Köln\nRené,Besançon\n'

test('text and Markdown come back as they are, with LF line endings', async (t) => {
  assert.deepEqual(await read(t, 'a.md', '# Hi\r\n\r\n*x*\r'), {
    source: 'a.md',
    type: 'markdown',
    text: '# Hi\n\n*x*\n',
  })
  assert.deepEqual(await read(t, 'a.txt', ''), { source: 'a.txt', type: 'text', text: '' })
})

test('bytes that mean nothing are pointed out, and a binary file is refused', async (t) => {
  assert.match((await read(t, 'a.txt', bytes('caf\xC3\xA9\n\xFF'))).warnings[0], /line 2.*UTF-8/)
  await refused(read(t, 'a.txt', bytes('\0\x01\x02\0\0\0')), 'BINARY_FILE', /binary/)
})

for (const [form, content] of Object.entries({
  semicolons: clean.replaceAll(',', ';'),
  tabs: clean.replaceAll(',', '\t'),
  'a sep= line': `sep=:\r\n${clean.replaceAll(',', ':')}`,
  'a space after each comma': clean.replaceAll(',', ', '),
  'a Markdown fence': `\`\`\`csv\n${clean}\`\`\`\n`,
  'NUL padding': clean.replace('Köln', 'Köln\0\0'),
  'a BOM': `\ufeff${clean}`,
  'UTF-16': utf16(clean),
  'UTF-16 with no BOM': Buffer.from(clean, 'utf16le'),
  'Windows-1252': bytes(clean),
  'CR-only lines': clean.replaceAll('\n', '\r'),
  'blank rows': `\n,\n${clean.replaceAll('\n', '\n\n,\n')}`,
  'a title above the header': `Staff\n${clean}`,
  'a padded title and a note': `Staff,\nAs of May,\n,\n${clean}`,
  'a title above semicolons': `Staff, by city\n\n${clean.replaceAll(',', ';')}`,
  'a delimiter at the end of each line': clean.replaceAll('\n', ',\n'),
  'spaces around quoted cells': clean.replaceAll(/,(.*)/g, ', "$1" '),
})) {
  test(`a CSV file with ${form} gives the same rows`, async (t) => assert.deepEqual(await rows(t, content), people))
}

test('a Shift-JIS table is decoded', async (t) => {
  const content = bytes('\x96\xBC\x91\x4F,\x8F\x5A\x8F\x8A\n\x8D\xB2\x93\xA1,\x93\x8C\x8B\x9E\x82\xCC\x95\x5C\n')
  assert.deepEqual(await rows(t, content), [{ 名前: '佐藤', 住所: '東京の表' }])
})

test('a title and empty rows stay in the text, and the guess is stated', async (t) => {
  const { text, warnings } = await read(t, 'a.csv', `Staff\n\n${clean}`)
  assert.equal(text, `Staff\n\n${clean}`)
  assert.match(warnings[0], /Line 3 was taken as the header/)
})

test('decimal commas do not split a table of semicolons, nor semicolons a single column', async (t) => {
  assert.deepEqual(await rows(t, 'a;b\n1,5;2,5\n3,5;4,5\n'), [
    { a: '1,5', b: '2,5' },
    { a: '3,5', b: '4,5' },
  ])
  assert.deepEqual(await rows(t, 'tags\na;b\nc;d\ne\n'), [{ tags: 'a;b' }, { tags: 'c;d' }, { tags: 'e' }])
})

test('where commas and semicolons both fit, semicolons win and the doubt is stated', async (t) => {
  const result = await read(t, 'a.csv', 'Artikel;Preis, EUR\nApfel;1,50\n')
  assert.deepEqual(result.rows, [{ Artikel: 'Apfel', 'Preis, EUR': '1,50' }])
  assert.deepEqual(result.warnings, ["Cells were split at ';', but ',' fits too."])
})

test('a semicolon in every row does not outweigh more columns of commas', async (t) => {
  const [first] = await rows(t, 'id,name,tags\n1,Ann,a;b\n2,Bob,c;d\n3,e;f\n')
  assert.deepEqual(first, { id: '1', name: 'Ann', tags: 'a;b' })
})

test('a header of years is found below a title', async (t) => {
  for (const content of ['Export\nLand;2023;2024\nDE;1;2\n', 'Sales,Q1,\nLand,2023,2024\nDE,1,2\n'])
    assert.deepEqual(await rows(t, content), [{ Land: 'DE', 2023: '1', 2024: '2' }])
})

test('a last line with a comma is not the header of nothing', async (t) => {
  assert.deepEqual(await rows(t, 'name\nJohn\nDoe, Jane\n'), [{ name: 'John' }, { name: 'Doe', column_2: ' Jane' }])
})

test('delimiter and headerLine settle what would be guessed', async (t) => {
  const links = 'url\nx/a;b\nx/c;d\n'
  for (const args of [{ delimiter: ',' }, { headerLine: 1 }]) {
    const { rows, warnings } = await read(t, 'a.csv', links, args)
    assert.deepEqual([rows, warnings], [[{ url: 'x/a;b' }, { url: 'x/c;d' }], undefined])
  }
  const result = await read(t, 'a.csv', 'a,b\r\n"note\r\nc;d\r\n1;2\r\n3\r\n', { headerLine: 3 })
  assert.deepEqual(result.rows, [
    { c: '1', d: '2' },
    { c: '3', d: '' },
  ])
  assert.match(result.warnings[0], /line 5 has 1/)
  await refused(read(t, 'a.csv', links, { headerLine: 4 }), 'INVALID_ARGUMENT', /no line 4/)
  await refused(read(t, 'a.csv', links, { delimiter: 'tab' }), 'INVALID_ARGUMENT', /one ASCII character/)
  await refused(read(t, 'a.txt', links, { delimiter: ';' }), 'INVALID_ARGUMENT', /Set type to csv/)
})

test('one column is found inside a fence and below comments, and a possible title is pointed out', async (t) => {
  for (const content of ['```csv\nname\nAnn\n```\n', '# Exported today\n# By hand\nname\nAnn\n'])
    assert.deepEqual(await rows(t, content), [{ name: 'Ann' }])
  assert.match((await read(t, 'a.csv', 'Staff\n\nname\nAnn\n')).warnings[0], /may be a title above line 3/)
  assert.equal((await read(t, 'a.csv', 'n\n1\n\n2\n3\n')).warnings, undefined)
})

test('ragged rows lose no cell', async (t) => {
  const result = await read(t, 'a.csv', 'a,b\n1\n2,3,4\n5,6,7\n')
  assert.deepEqual(result.rows, [
    { a: '1', b: '' },
    { a: '2', b: '3', column_3: '4' },
    { a: '5', b: '6', column_3: '7' },
  ])
  assert.match(result.warnings[0], /line 2 has 1/)
})

test('repeated and empty headers get keys of their own', async (t) => {
  assert.deepEqual(await rows(t, 'a,a,,b\n1,2,3,4\n'), [{ a: '1', a_2: '2', column_3: '3', b: '4' }])
  assert.deepEqual(await rows(t, 'a,a,a_2\n1,2,3\n'), [{ a: '1', a_3: '2', a_2: '3' }])
  assert.deepEqual(await rows(t, 'a,a,\nx,y,z\n'), [{ a: 'x', a_2: 'y', column_3: 'z' }])
  assert.deepEqual(await rows(t, 'a,,\n1,2,3\n4,5,6\n'), [
    { a: '1', column_2: '2', column_3: '3' },
    { a: '4', column_2: '5', column_3: '6' },
  ])
})

test('a header of two rows is pointed out', async (t) => {
  assert.match((await read(t, 'a.csv', 'Who,,Sums\nname,city,total\nAnn,Rome,1\n')).warnings[0], /Line 2 looks like/)
})

test('two stray quotes in a TSV file do not join the rows between them', async (t) => {
  assert.deepEqual(await rows(t, 'a\tb\n"1\t2\n3\t4"\n', 'a.tsv'), [
    { a: '"1', b: '2' },
    { a: '3', b: '4"' },
  ])
})

test('a header named __proto__ is a plain key', async (t) => {
  const [row] = await rows(t, '__proto__,b\n1,2\n')
  assert.deepEqual(Object.entries(row), [
    ['__proto__', '1'],
    ['b', '2'],
  ])
  assert.equal(Object.getPrototypeOf(row), Object.prototype)
})

test('quoted cells keep their delimiters, quotes and line breaks', async (t) => {
  assert.deepEqual(await rows(t, 'a,b\r\n"x,""y""\r\nz",5" disk\r\n"Big" Jim,\r\n'), [
    { a: 'x,"y"\r\nz', b: '5" disk' },
    { a: '"Big" Jim', b: '' },
  ])
})

test('a quote that never closes is an error in CSV, and plain text in TSV', async (t) => {
  await refused(rows(t, 'a,b\n1,2\n"3,4\n5,6\n'), 'BAD_DOCUMENT', /line 3 is not closed/)
  assert.deepEqual(await rows(t, 'a\tb\n"3\t4,5\n6\t7\n', 'a.tsv'), [
    { a: '"3', b: '4,5' },
    { a: '6', b: '7' },
  ])
})

test('a large table arrives whole and in order, though its text is cut', async (t) => {
  const expected = Array.from({ length: 50_000 }, (_, id) => ({ id: `${id}`, word: `é${id}` }))
  const result = await read(t, 'a.csv', `id,word\n${expected.map((row) => `${row.id},${row.word}\n`).join('')}`)
  assert.deepEqual([result.truncated, result.text.length], [true, 200_000])
  assert.deepEqual(result.rows, expected)
})

test('JSON gives what JSON.parse gives, at any size', async (t) => {
  const list = JSON.stringify(Array.from({ length: 20_000 }, (_, id) => ({ id, text: '"]\\' })))
  const wide = Array.from({ length: 20_000 }, (_, id) => `"k${id}": ${id}`)
  for (const text of [
    'null',
    ' 0 ',
    '"\\ud800"',
    `{"a.b": [1, ${list}, {"__proto__": ${list}}], "x": ${list}, ${wide}, "x": 1}`,
  ]) {
    assert.deepEqual((await read(t, 'a.json', text)).data, JSON.parse(text))
  }
})

test('a JSON error gives its line and column', async (t) => {
  await refused(read(t, 'a.json', '{\r  "é": tru,\r}'), 'BAD_DOCUMENT', /line 2, column 11/)
  await refused(read(t, 'a.json', '[1,\n2,\n]'), 'BAD_DOCUMENT', /line 3, column 1: trailing comma/)
  await refused(read(t, 'a.json', '{"a": [1'), 'BAD_DOCUMENT', /ends too early/)
  await refused(read(t, 'a.json', '{}\n{}\n'), 'BAD_DOCUMENT', /line 2.*JSON Lines/)
})

test('a JSON number that JavaScript rounds is pointed out', async (t) => {
  assert.match((await read(t, 'a.json', '[1,\n9007199254740993]')).warnings[0], /9007199254740993 on line 2/)
  assert.equal(
    (await read(t, 'a.json', '[9007199254740991, 0.30000000000000004, "9007199254740993"]')).warnings,
    undefined,
  )
})

test('HTML loses its scripts, styles and tags, and keeps its blocks on their own lines', async (t) => {
  const page = `<title> Tea &amp;\n cake </title><style>p{}</style><h1>Me<b>nu</b></h1><script>no()</script><!-- no -->
    <p>One\n  two<br>three<div>four</div><svg><title>no</title></svg><ol start=3><li>a<li>b</ol><pre> x\n  y</pre>`
  const { title, text } = await read(t, 'a.html', page)
  assert.deepEqual([title, text], ['Tea & cake', 'Menu\nOne two\nthree\nfour\n3. a\n4. b\n x\n  y'])
})

test('an HTML table keeps its columns', async (t) => {
  assert.equal(
    await html(t, '<table><tr><th>a<th>b<th>c<tr><td><p>1</p><td><td>3<tr><td colspan=2>4<td>5</table>'),
    'a\tb\tc\n1\t\t3\n4\t\t5',
  )
})

test('HTML honours its charset, unless it was since saved as UTF-8', async (t) => {
  assert.equal(await html(t, bytes('<meta charset="iso-8859-15"><p>5 \xA4')), '5 €')
  assert.equal(await html(t, bytes('<META http-equiv=Content-Type content="text/html; charset=koi8-r">\xC4\xC1')), 'да')
  assert.equal(await html(t, '<meta charset="iso-8859-1"><p>café'), 'café')
})
