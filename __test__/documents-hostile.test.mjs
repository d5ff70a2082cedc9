// Each file is read in a process of its own, which must answer, print nothing and stay within its memory.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Documents } from '../index.js'
import { assemble, deflate, docx, form, paragraph, pdf, pptx, say, stream, table, xlsx } from './documents-fixtures.mjs'
import { inHost, random, tree } from './helpers.mjs'

const MB = 2 ** 20
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at))
const spaces = (megabytes) => ' '.repeat(megabytes * MB)
const catalogue = '<< /Pages 2 0 R >>'
const chain = (count, content, last) => ({
  objects: times(count, (at) =>
    form(at < count - 1 ? content : last, `/Resources << /XObject << /X ${at + 4} 0 R >> >>`),
  ),
  forms: '/X 3 0 R',
})

for (const [what, path, make, expected] of [
  ['a truncated Word file', 'a.docx', () => docx(paragraph('x')).subarray(0, 300), /^BAD_DOCUMENT.*cut short/],
  ['Word XML that breaks off', 'a.docx', () => docx('<w:p><w:r><w:t>x'), /^BAD_DOCUMENT.*document\.xml/],
  ['a zip that inflates enormously', 'a.docx', () => docx(spaces(70)), /^TOO_LARGE.*unpacks/],
  ['a zip that hides its size', 'a.docx', () => docx(spaces(70), {}, { claim: 999 }), /^(TOO_LARGE|BAD_DOCUMENT)/],
  [
    'an XML entity bomb',
    'a.docx',
    () => docx(`<!DOCTYPE a [<!ENTITY b "&b;&b;">]>${paragraph('&b;')}`),
    /^BAD_DOCUMENT.*entity/,
  ],
  [
    'tables nested 10,000 deep',
    'a.docx',
    () =>
      docx(
        times(10_000, () => 0).reduce((inner) => `<w:tbl><w:tr><w:tc>${inner}</w:tc></w:tr></w:tbl>`, paragraph('x')),
      ),
    /^x$/,
  ],
  ['XML nested a million deep', 'a.docx', () => docx('<a>'.repeat(1e6)), /^BAD_DOCUMENT.*nested/],
  ['a sheet that inflates enormously', 'a.xlsx', () => xlsx({ S: spaces(70) }), /^TOO_LARGE/],
  [
    'a cell in the far corner of a sheet',
    'a.xlsx',
    () => xlsx({ S: '<row><c r="A1"><v>1</v></c><c r="XFD1048576"><v>2</v></c></row>' }),
    /^\[Sheet 1: S\]\n1\n\t/,
  ],
  [
    'one long string in every cell',
    'a.xlsx',
    () => xlsx({ S: '<row><c t="s"><v>0</v></c></row>'.repeat(1e5) }, { strings: ['x'.repeat(MB)] }),
    /^\[Sheet 1: S\]\nxxx/,
  ],
  [
    'one long font in every style',
    'a.xlsx',
    () =>
      xlsx(
        { S: '' },
        {
          styles: `<fonts><font><name val="${'x'.repeat(MB)}"/></font></fonts><cellXfs>${'<xf fontId="0"/>'.repeat(1e4)}</cellXfs>`,
        },
      ),
    /^TOO_LARGE/,
  ],
  ['100,000 nested divs', 'a.html', () => '<div>'.repeat(1e5), /^BAD_DOCUMENT.*512 deep/],
  [
    'unclosed tags that every block copies',
    'a.html',
    () => `<p>${times(400, (at) => `<b id=${at}>`).join('')}${'<p>x'.repeat(1e6)}`,
    /^TOO_LARGE/,
  ],
  ['JSON nested a million deep', 'a.json', () => '['.repeat(1e6) + ']'.repeat(1e6), /^BAD_DOCUMENT.*nested/],
  ['a long header over many rows', 'a.csv', () => `${'h'.repeat(MB)}\n${'1\n'.repeat(1e6)}`, /^TOO_LARGE/],
  ['millions of columns', 'a.csv', () => ','.repeat(20 * MB), /^TOO_LARGE.*columns/],
  [
    'a PDF page that inflates enormously',
    'a.pdf',
    () => pdf([stream(deflate(deflate(spaces(200))), '/Filter [/FlateDecode /FlateDecode]')]),
    /^TOO_LARGE/,
  ],
  ['PDF forms nested 5,000 deep', 'a.pdf', () => pdf(['/X Do'], chain(5000, '/X Do', '')), /^BAD_DOCUMENT.*nested/],
  [
    'PDF forms that multiply',
    'a.pdf',
    () => pdf(['/X Do'], chain(20, '/X Do '.repeat(9), say('x'))),
    /^x.*Could not read all of page 1/,
  ],
  [
    'a PDF page tree that contains itself',
    'a.pdf',
    () => assemble([catalogue, '<< /Kids [2 0 R 2 0 R] >>']),
    /^BAD_DOCUMENT.*contains itself/,
  ],
  [
    'a PDF page tree 100,000 deep',
    'a.pdf',
    () => assemble([catalogue, ...times(1e5, (at) => `<< /Kids [${at + 3} 0 R] >>`)]),
    /^BAD_DOCUMENT/,
  ],
  ['PDF arrays nested a million deep', 'a.pdf', () => pdf(['['.repeat(1e6)]), /^BAD_DOCUMENT.*too deep/],
  [
    'PDF lengths that refer on and on',
    'a.pdf',
    () =>
      pdf([`<< /Length 3 0 R >>\nstream\n${say('x')}\nendstream`], { objects: times(1e5, (at) => `${at + 4} 0 R`) }),
    /^x$/,
  ],
  [
    'a PDF font that maps every code',
    'a.pdf',
    () =>
      pdf(['BT /G 9 Tf 9 9 Td (\\1) Tj ET'], {
        fonts: '/G << /ToUnicode 3 0 R >>',
        objects: [stream('1 beginbfrange <00000000> <FFFFFFFF> <0041> endbfrange')],
      }),
    /^B$/,
  ],
]) {
  test(`the host survives ${what}`, async (t) => {
    const { answer, peak } = await inHost(
      `const answer = await new Documents({ pdftotext: false }).extract({ path: '${path}' })
        .then(({ text, warnings = '' }) => text.slice(0, 99) + warnings, (error) => error.code + ' ' + error.message)
      return { answer, peak: process.resourceUsage().maxRSS / 1024 }`,
      { cwd: tree(t, { [path]: make() }) },
    )
    assert.match(answer, expected)
    assert.ok(peak < 1024, `${peak} MB`)
  })
}

test('random damage gives text or a plain error', async (t) => {
  const { int, pick } = random(5)
  const cells = [paragraph('a'), paragraph('b')]
  const samples = {
    pdf: pdf([say('one'), '/X Do'], chain(2, '/X Do', say('two'))),
    docx: docx(table(cells)),
    xlsx: xlsx({ S: '' }),
    pptx: pptx(cells, ''),
  }
  const files = times(600, (at) => {
    const [type, sample] = pick(Object.entries(samples))
    const copy = Buffer.from(sample)
    for (let left = 1 + int(4); left > 0; left--) copy[int(copy.length)] = pick([0, 255, ...Buffer.from('09-[<(/ ')])
    return [`${at}.${type}`, copy]
  })
  const documents = new Documents({ root: tree(t, Object.fromEntries(files)), pdftotext: false })
  for (const [path] of files) {
    await documents
      .extract({ path })
      .catch((error) => assert.match(`${error.code} ${error.message}`, /^(BAD_DOCUMENT|TOO_LARGE) (?!.*Internal)/))
  }
})
