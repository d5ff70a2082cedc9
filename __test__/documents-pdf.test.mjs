import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { Documents } from '../index.js'
import { deflate, form, pdf, read, refused, say, stream } from './documents-fixtures.mjs'
import { bytes, eventually, isAlive, kit, needs, plantProgram, tree } from './helpers.mjs'

const text = async (t, content, options) => (await read(t, 'a.pdf', pdf([content], options))).text
const show = (instructions, font = 'F') => `BT /${font} 10 Tf 72 700 Td ${instructions} ET `
const image = 'q 9 0 0 9 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID ( EI Q '

function rc4(key, data) {
  const box = Array.from({ length: 256 }, (_, at) => at)
  const swap = (a, b) => ([box[a], box[b]] = [box[b], box[a]])
  for (let [i, j] = [0, 0]; i < 256; i++) {
    j = (j + box[i] + key[i % key.length]) % 256
    swap(i, j)
  }
  let j = 0
  return data.map((byte, at) => {
    const i = (at + 1) % 256
    j = (j + box[i]) % 256
    swap(i, j)
    return byte ^ box[(box[i] + box[j]) % 256]
  })
}

/** With the standard's first scheme, 40-bit RC4. */
function encrypted(content, password) {
  const md5 = (...parts) => createHash('md5').update(Buffer.concat(parts)).digest()
  const padding = Buffer.from('28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a', 'hex')
  const key = md5(Buffer.concat([bytes(password), padding], 32), padding, bytes('\xFC\xFF\xFF\xFFid')).subarray(0, 5)
  const data = rc4(md5(key, bytes('\x05\0\0\0\0')).subarray(0, 10), bytes(content)).toString('latin1')
  const settings = `<< /Filter /Standard /V 1 /R 2 /P -4 /O <${padding.toString('hex')}> /U <${rc4(key, padding).toString('hex')}> >>`
  return pdf([stream(data)], { objects: [settings], trailer: '/Encrypt 3 0 R /ID [(id) (id)]' })
}

for (const [reader, options, skip] of [
  ['the built-in reader', { pdftotext: false }, false],
  ['pdftotext', { pdftotext: 'pdftotext' }, needs('pdftotext').skip],
]) {
  const extract = (t, content, args) => read(t, '-a.pdf', content, args, options)

  test(`${reader} counts pages and reads those chosen`, { skip }, async (t) => {
    const file = pdf(['one', 'two', 'caf\\351', 'four'].map((word) => say(word)))
    assert.deepEqual(await extract(t, file), {
      source: '-a.pdf',
      type: 'pdf',
      pages: 4,
      text: 'one\n\ntwo\n\ncafé\n\nfour',
    })
    assert.equal((await extract(t, file, { pages: '2-3' })).text, 'two\n\ncafé')
    assert.equal((await extract(t, file, { pages: '4-9, 1' })).text, 'one\n\nfour')
    await refused(extract(t, file, { pages: '5-' }), 'INVALID_ARGUMENT', /no page 5; it has 4 pages/)
    await refused(extract(t, file, { pages: '3-2' }), 'INVALID_ARGUMENT', /"3-5"/)
  })

  test(`${reader} names the pages that have no text or that failed`, { skip }, async (t) => {
    const result = await extract(
      t,
      pdf([say('one'), '', image, image, stream('\xFF\xFF\xFF\xFF', '/Filter /FlateDecode'), say('six')]),
    )
    assert.equal(result.text, 'one\n\nsix')
    assert.match(
      result.warnings.join('\n'),
      /^Could not read all of page 5: .*\nNo text on pages 3-4, only images.*\nNo text on page 2\.$/,
    )
  })

  test(`${reader} does not pass a scan off as an empty document`, { skip }, async (t) => {
    await refused(extract(t, pdf([image, image])), 'BAD_DOCUMENT', /pages 1-2, only images.*OCR/)
  })

  test(`${reader} says that a file needs a password, and reads one that needs none`, { skip }, async (t) => {
    await refused(extract(t, encrypted(say('secret'), 'key')), 'BAD_DOCUMENT', /password-protected/)
    assert.equal((await extract(t, encrypted(say('open'), ''))).text, 'open')
  })

  test(`${reader} refuses a form that draws itself, and a file that is cut short`, { skip }, async (t) => {
    await refused(
      extract(t, pdf(['/X Do'], { objects: [form('/X Do')], forms: '/X 3 0 R' })),
      'BAD_DOCUMENT',
      /draws itself/,
    )
    await refused(extract(t, pdf([say('one')]).subarray(0, 400)), 'BAD_DOCUMENT', /cut short/)
  })

  test(`${reader} reaches the end of a long file by offset`, { skip }, async (t) => {
    const file = pdf(Array.from({ length: 210 }, (_, at) => say(`page ${at + 1}`)))
    const first = await extract(t, file, { maxChars: 100 })
    const rest = await extract(t, file, { offset: first.nextOffset })
    assert.equal(first.text + rest.text, Array.from({ length: 210 }, (_, at) => `page ${at + 1}`).join('\n\n'))
  })
}

for (const scheme of ['128 --use-aes=n', '128 --use-aes=y', '256 --force-R5', '256']) {
  test(`a file that qpdf encrypts with ${scheme} is read, unless it needs a password`, needs('qpdf'), async (t) => {
    const cwd = tree(t, { 'a.pdf': pdf([say('open')]) })
    const locked = (password, objects) => {
      const encrypt = ['--allow-weak-crypto', '--encrypt', password, 'owner', ...scheme.split(' '), '--']
      return execFileSync('qpdf', [...encrypt, `--object-streams=${objects}`, 'a.pdf', '-'], { cwd })
    }
    for (const objects of ['disable', 'generate']) {
      assert.equal((await read(t, 'a.pdf', locked('', objects))).text, 'open')
      await refused(read(t, 'a.pdf', locked('key', objects)), 'BAD_DOCUMENT', /password-protected/)
    }
  })
}

test('words are made by where their glyphs stand', async (t) => {
  assert.equal(await text(t, show('[(B) -30 (ea) 40 (utiful) -280 (day)] TJ')), 'Beautiful day')
  assert.equal(await text(t, 'BT /F 10 Tf 78.67 700 Td (e) Tj -6.67 0 Td (B) Tj ET'), 'Be')
  assert.equal(await text(t, show('2 Tc (SPREAD) Tj')), 'SPREAD')
  assert.equal(await text(t, `0 1 -1 0 800 0 cm ${show('[(turned) -280 (text)] TJ')}`), 'turned text')
})

test('every way of starting a line starts one, and a hyphenated word is joined', async (t) => {
  assert.equal(
    await text(t, show(`12 TL (a) Tj (b) ' 0 0 (c) " T* (hy-) Tj T* (phen) Tj 0 -40 TD (d) Tj`)),
    'a\nb\nc\nhyphen\n\nd',
  )
})

test('text that is drawn twice to look bold is read once', async (t) => {
  assert.equal(await text(t, show('(all good) Tj 0.3 0 Td (all good) Tj')), 'all good')
})

test('a row that is drawn from right to left is still one line', async (t) => {
  assert.equal(await text(t, show('200 0 Td (c) Tj -100 0 Td (b) Tj -100 0 Td (a) Tj')), 'a b c')
})

test('a form is read with its own fonts, in its own place', async (t) => {
  const greek = '/Matrix [1 0 0 1 0 -12] /Resources << /Font << /F << /Subtype /Type1 /BaseFont /Symbol >> >> >>'
  assert.equal(await text(t, `${say('ab')}/X Do`, { objects: [form(say('ab'), greek)], forms: '/X 3 0 R' }), 'ab\nαβ')
})

test('glyph names, ligatures and separate accents become plain letters', async (t) => {
  const fonts =
    '/G << /Subtype /Type1 /BaseFont /Times-Roman /Encoding << /Differences [1 /fi /f_f /uni0416 /a.sc /dieresis] >> >>'
  assert.equal(await text(t, show('[(\\1\\2\\3\\4 \\5) 400 (u)] TJ', 'G'), { fonts }), 'fiffЖa ü')
})

test('a composite font is read by its own map or its collection, and is never guessed', async (t) => {
  const font = (name, more, ordering = 'Identity') =>
    `/${name} << /Subtype /Type0 ${more} /DescendantFonts [<< /CIDSystemInfo << /Ordering (${ordering}) >> >>] >>`
  const fonts =
    font('M', '/Encoding /Identity-H /ToUnicode 3 0 R') +
    font('J', '/Encoding /90ms-RKSJ-H', 'Japan1') +
    font('U', '/Encoding /Identity-H')
  const options = { fonts, objects: [stream('2 beginbfrange <0001> <0002> <0041> <0003> <0004> <05D0> endbfrange')] }
  assert.equal(await text(t, show('<00020001> Tj', 'M'), options), 'BA')
  assert.equal(await text(t, show('<00040003> Tj', 'M'), options), 'אב')
  assert.equal(await text(t, show('<93FA967B41> Tj', 'J'), options), '日本A')
  await refused(text(t, show('<00020001> Tj', 'U'), options), 'BAD_DOCUMENT', /page 1: a font does not say/)
})

test('a font program that cannot be parsed costs no text', async (t) => {
  const fonts = '/G << /Subtype /Type1 /BaseFont /X /FontDescriptor << /FontFile3 3 0 R >> >>'
  assert.equal(await text(t, show('(fine) Tj', 'G'), { fonts, objects: [stream('junk', '/Subtype /Type1C')] }), 'fine')
})

test('replacement text and filled-in fields are read', async (t) => {
  const page = '/Annots [<< /Subtype /Widget /Rect [72 600 200 612] /V (Ann Lee) >>]'
  assert.equal(await text(t, `/Span << /ActualText (Name) >> BDC ${say('xx')} EMC`, { page }), 'Name\n\nAnn Lee')
})

test('packed streams are unpacked', async (t) => {
  const codes = [256, ...bytes(say('lzw')), 257].map((code) => code.toString(2).padStart(9, '0')).join('')
  const packed = String.fromCharCode(...codes.match(/.{1,8}/g).map((bits) => Number.parseInt(bits.padEnd(8, '0'), 2)))
  assert.equal(await text(t, stream(packed, '/Filter /LZWDecode')), 'lzw')
  assert.equal(await text(t, stream("6<#'\\7Na]6<+[75+?:QDA12A3.9($~>", '/Filter /ASCII85Decode')), 'ok')
  const hex = bytes(deflate(say('deep'))).toString('hex')
  assert.equal(await text(t, stream(`${hex}>`, '/Filter [/ASCIIHexDecode /FlateDecode]')), 'deep')
  assert.equal(await text(t, stream('\x0FBT /F 9 Tf 9 9 T\x01d(\xFEa\x02)Tj\x80', '/Filter /RunLengthDecode')), 'aaa')
})

test('objects are found inside object streams, by a packed index or without it', async (t) => {
  const objects = ['<< /Pages 4 0 R >>', '<< /Kids [5 0 R] >>', '<< /Contents 1 0 R >>'].map((text) => text.padEnd(30))
  const list = '3 0 4 30 5 60 '
  const content = `%PDF-1.5\n1 0 obj ${stream(say('inside'))} endobj\n`
  const body = `${content}2 0 obj ${stream(deflate(list + objects.join('')), `/Type /ObjStm /N 3 /First ${list.length} /Filter /FlateDecode`)} endobj\n`
  const rows = String.fromCharCode(0, 1, 9, 0, 1, content.length, 0, 2, 2, 2, 0, 0, 2, 0, 0)
  const keys =
    '/Type /XRef /Root 3 0 R /W [1 1 0] /Index [1 5] /Filter /FlateDecode /DecodeParms << /Predictor 12 /Columns 2 >>'
  const file = `${body}6 0 obj ${stream(deflate(rows), keys)} endobj\n`
  for (const end of [`startxref\n${body.length}\n%%EOF`, ''])
    assert.equal((await read(t, 'a.pdf', bytes(file + end))).text, 'inside')
})

test('a file whose index or lengths are wrong is still read', async (t) => {
  const good = pdf([say('found')]).toString('latin1')
  for (const broken of [
    good.replace('\n', '\n% shifted\n'),
    good.replace(/\/Length \d\d/, '/Length 11'),
    good.replace(/\d{10} 00000 n/g, '0000000009 00000 n'),
    `junk\n${good}`,
  ]) {
    assert.equal((await read(t, 'a.pdf', bytes(broken))).text, 'found')
  }
})

function program(t, code) {
  const root = tree(t, { 'a.pdf': pdf([say('built in')]) })
  return { root, documents: new Documents({ root, pdftotext: plantProgram(root, 'pdftotext', code) }) }
}

test('pdftotext reads first only when asked to, and is found on the PATH of the moment', async (t) => {
  const [{ root }, before] = [program(t, "print('outside\\f')"), process.env.PATH]
  t.after(() => (process.env.PATH = before))
  const extract = async (options) => (await new Documents({ root, ...options }).extract({ path: 'a.pdf' })).text
  process.env.PATH = root
  assert.deepEqual([await extract(), await extract({ pdftotext: false })], ['built in', 'built in'])
  assert.equal(await extract({ pdftotext: true }), 'outside')
  process.env.PATH = join(root, 'nothing')
  assert.equal(await extract({ pdftotext: true }), 'built in')
  await refused(extract({ pdftotext: 'pdftotext' }), 'UNSUPPORTED', /not found/)
})

const UNMAPPED = { fonts: '/U << /Subtype /Type0 /Encoding /Identity-H /DescendantFonts [<< >>] >>' }

test('pdftotext takes a page that the built-in reader fails on, but none whose font maps no glyphs', async (t) => {
  const { root } = program(t, `print('outside ' + args.join(' ') + '\\f')`)
  const pages = [say('one'), stream('\xFF\xFF', '/Filter /FlateDecode'), show('<00020001> Tj', 'U'), image]
  fs.writeFileSync(join(root, 'b.pdf'), pdf(pages, UNMAPPED))
  const extract = async (options) => {
    const { ok } = kit(t, {}, { root, env: { PATH: root }, ...options })
    return (await ok('extract_document', { path: 'b.pdf' })).data
  }
  const { text, warnings } = await extract()
  assert.match(text, /^one\n\noutside .*-layout .*-f 2 -l 2 [^\n]*$/)
  assert.match(
    warnings.join('\n'),
    /^Text is missing from page 3.*\n.*damaged or unusual on page 2.*\nNo text on page 4/,
  )
  assert.equal((await extract({ pdftotext: false })).text, 'one')
})

test('where pdftotext reads first, its guess at unmapped glyphs comes with a warning', async (t) => {
  const { root, documents } = program(t, "print('#$\\f')")
  fs.writeFileSync(join(root, 'a.pdf'), pdf([show('<00020001> Tj', 'U')], UNMAPPED))
  assert.match((await documents.extract({ path: 'a.pdf' })).warnings[0], /text of page 1 may be wrong/)
})

test('the built-in reader takes over when pdftotext fails or hangs', async (t) => {
  assert.equal((await program(t, 'sleep(999_000)').documents.extract({ path: 'a.pdf' })).text, 'built in')
  assert.equal(
    (await program(t, "echo('half'); process.exit(1)").documents.extract({ path: 'a.pdf' })).text,
    'built in',
  )
})

test('pdftotext gets its turn at a file that the built-in reader cannot open', async (t) => {
  const { root, documents } = program(t, "print('one\\ftwo\\f')")
  fs.writeFileSync(join(root, 'a.pdf'), '%PDF-1.4 broken')
  const { text, pages, warnings } = await documents.extract({ path: 'a.pdf', pages: 2 })
  assert.deepEqual([text, pages], ['two', 2])
  assert.match(warnings[0], /damaged/)
})

test('an abort ends pdftotext and removes its copy', async (t) => {
  const note = join(tree(t), 'ran')
  const code = `replace(${JSON.stringify(note)}, JSON.stringify([process.pid, process.cwd()])); stay()`
  const { documents } = program(t, code)
  const controller = new AbortController()
  const pending = documents.extract({ path: 'a.pdf' }, { signal: controller.signal })
  await eventually(() => fs.existsSync(note))
  const [pid, folder] = JSON.parse(fs.readFileSync(note, 'utf8'))
  controller.abort()
  await refused(pending, 'ABORTED', /aborted/)
  assert.deepEqual([isAlive(pid), fs.existsSync(folder)], [false, false])
})
