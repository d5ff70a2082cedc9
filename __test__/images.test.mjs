// The images here are written, and the results read, by sharp (libvips), which shares no code with the addon.

import assert from 'node:assert/strict'
import { createCipheriv } from 'node:crypto'
import { test } from 'node:test'
import { deflateSync } from 'node:zlib'
import sharp from 'sharp'
import { ToolError } from '../index.js'
import { bytes, inHost, kit, linuxOnly, notInQemu, random, tree } from './helpers.mjs'
import { blackPng, pngChunk, SMALL_PNG } from './images-fixtures.mjs'

const MAX_BYTES = 3.75 * 1024 * 1024
const RED = [255, 0, 0]
const GREEN = [0, 255, 0]
const BLUE = [0, 0, 255]
const WHITE = [255, 255, 255]
const BLACK = [0, 0, 0]
const QUARTERS = [RED, GREEN, BLUE, WHITE]

/** Four colours, from the top left to the bottom right. With four channels, `colors` say how opaque they are. */
function quarters(width, height, colors = QUARTERS) {
  const channels = colors[0].length
  const row = (pair) => Buffer.concat(pair.map((color) => Buffer.alloc((width / 2) * channels, Buffer.from(color))))
  const half = (pair) => Buffer.alloc((width * height * channels) / 2, row(pair))
  return sharp(Buffer.concat([half(colors.slice(0, 2)), half(colors.slice(2))]), { raw: { width, height, channels } })
}

/** Pixels that do not compress, and are the same on every run. */
function noise(width, height) {
  const cipher = createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16))
  return sharp(cipher.update(Buffer.alloc(width * height * 3)), { raw: { width, height, channels: 3 } })
}

async function animation() {
  const frames = [quarters(64, 48), quarters(64, 48, QUARTERS.toReversed())]
  return sharp(await Promise.all(frames.map((frame) => frame.png().toBuffer())), { join: { animated: true } })
}

/** Asserts all that a provider asks of an image, and gives its pixels. */
async function accepted({ mediaType, data }) {
  const file = Buffer.from(data, 'base64')
  assert.equal(file.toString('base64'), data)
  assert.ok(file.length <= MAX_BYTES)
  const image = sharp(file, { failOn: 'warning' })
  const { format, width, height, depth, space, pages = 1, orientation = 1 } = await image.metadata()
  assert.deepEqual([`image/${format}`, depth, pages, orientation], [mediaType, 'uchar', 1, 1])
  assert.ok(['png', 'jpeg'].includes(format) && ['srgb', 'b-w'].includes(space), `${format} in ${space}`)
  assert.ok(width <= 2000 && height <= 2000)
  const pixels = await image.removeAlpha().toColourspace('srgb').raw().toBuffer()
  const at = (x, y) => {
    const start = (Math.floor(y * height) * width + Math.floor(x * width)) * 3
    return [...pixels.subarray(start, start + 3)]
  }
  const colors = [at(0.25, 0.25), at(0.75, 0.25), at(0.25, 0.75), at(0.75, 0.75)]
  return { file, format, size: `${width}x${height}`, pixels, colors }
}

function assertColors(actual, expected, tolerance = 12) {
  const wanted = expected.flat()
  const isClose = actual.flat().every((sample, index) => Math.abs(sample - wanted[index]) <= tolerance)
  assert.ok(isClose, `${JSON.stringify(actual)} is not ${JSON.stringify(expected)}`)
}

/** Reads a file that must give one acceptable image. `note` is the text after its first line. */
async function view(t, content, options) {
  const file = Buffer.isBuffer(content) ? content : await content.toBuffer()
  const { text, images } = await kit(t, { a: file }, options).ok('read_file', { path: 'a' })
  assert.equal(images.length, 1)
  return { original: file, text, note: text.split('\n')[1], ...(await accepted(images[0])) }
}

/** A toolkit whose tool `shoot` returns the images that `shoot` here is given. */
function camera(t, options) {
  let images
  const run = () => ({ text: 'Taken.', data: 1, images })
  const tool = { name: 'shoot', description: 'Take pictures.', input_schema: { type: 'object' }, effect: 'read', run }
  const { toolkit } = kit(t, {}, { ...options, customTools: [tool] })
  return async (...files) => {
    images = files.map((data) => ({ mediaType: 'image/png', data }))
    const result = await toolkit.call('shoot', {})
    assert.ok(result.ok, result.text)
    return result
  }
}

const samples = async () => ({
  png: await noise(48, 32).png().toBuffer(),
  'interlaced png': await noise(48, 32).png({ progressive: true }).toBuffer(),
  jpeg: await noise(48, 32).jpeg().toBuffer(),
  'progressive jpeg': await noise(48, 32).jpeg({ progressive: true }).toBuffer(),
  gif: await noise(48, 32).gif().toBuffer(),
  webp: await noise(48, 32).webp().toBuffer(),
  'lossless webp': await noise(48, 32).webp({ lossless: true }).toBuffer(),
  'animated gif': await (await animation()).gif().toBuffer(),
  'animated webp': await (await animation()).webp().toBuffer(),
})

test('a sound PNG or JPEG within the limits goes out byte for byte', async (t) => {
  for (const image of [
    quarters(2000, 2000).png(),
    quarters(64, 48).png({ palette: true }),
    quarters(64, 48).png({ progressive: true }),
    quarters(64, 48).ensureAlpha(0.5).png(),
    quarters(64, 48).jpeg(),
    quarters(64, 48).withMetadata().png(),
    quarters(64, 48).toColourspace('b-w').jpeg(),
    quarters(64, 48).withMetadata({ orientation: 1 }).jpeg(),
    blackPng(1, 1),
  ]) {
    const { original, file, format, text } = await view(t, image)
    assert.ok(file.equals(original), text)
    assert.match(text, new RegExp(`^a is an image \\(image/${format}, [^)]+\\)\\.$`))
  }
})

test('the content decides the type, not the extension', async (t) => {
  const { ok } = kit(t, { 'a.png': await quarters(64, 48).jpeg().toBuffer(), 'a.txt': SMALL_PNG, 'a.jpg': '<html>' })
  assert.equal((await ok('read_file', { path: 'a.png' })).images[0].mediaType, 'image/jpeg')
  assert.equal((await ok('read_file', { path: 'a.txt' })).images[0].mediaType, 'image/png')
  const page = await ok('read_file', { path: 'a.jpg' })
  assert.deepEqual([page.text, page.images], ['<html>', undefined])
})

test('a 1280x9000 PNG is scaled down to 2000 pixels, and the text says so', async (t) => {
  const { size, colors, note } = await view(t, quarters(1280, 9000).png())
  assert.equal(size, '284x2000')
  assertColors(colors, QUARTERS)
  assert.equal(
    note,
    '[It is shown as image/png, scaled down from 1280x9000 to 284x2000. Small details need a cropped copy.]',
  )
})

test('a 4.2 MB PNG, which is over 5 MB as base64, keeps its pixels as a JPEG', async (t) => {
  const { text, size, note } = await view(t, noise(1400, 1050).png())
  assert.match(text, /image\/png, 4\.2 MB/)
  assert.deepEqual([size, note], ['1400x1050', '[It is shown as image/jpeg.]'])
})

test('every format is scaled down, at every ratio, and keeps its shape and colours', async (t) => {
  for (const [image, expected] of [
    [quarters(2002, 100).png(), '2000x100'],
    [quarters(3000, 300).webp(), '2000x200'],
    [quarters(3000, 300).gif(), '2000x200'],
    [quarters(3000, 300).jpeg(), '2000x200'],
    [quarters(4002, 302).jpeg(), '2000x151'],
    [quarters(302, 8002).jpeg({ progressive: true }), '75x2000'],
    [quarters(16_002, 302).jpeg({ chromaSubsampling: '4:4:4' }), '2000x38'],
  ]) {
    const { size, colors, note } = await view(t, image)
    assert.equal(size, expected)
    assert.ok(note.includes(`to ${expected}.`), note)
    assertColors(colors, QUARTERS)
  }
  assert.equal((await view(t, blackPng(1, 100_000))).size, '1x2000')
})

test('the limits can be changed, and an image shrinks until its file fits', async (t) => {
  assert.equal((await view(t, SMALL_PNG, { limits: { imageSidePixels: 32 } })).size, '32x24')
  const { file, size, note } = await view(t, noise(600, 400).png(), { limits: { imageBytes: 20_000 } })
  assert.ok(file.length <= 20_000 && file.length > 5000, `${file.length} bytes`)
  assert.ok(note.includes(`from 600x400 to ${size}`), note)

  const failsWith = (limits, message) =>
    kit(t, { a: SMALL_PNG }, { limits }).fails('read_file', { path: 'a' }, 'TOO_LARGE', message)
  await failsWith({ imageBytes: 10 }, /cannot be made to fit in 10 bytes/)
  await failsWith({ imageFileBytes: 10 }, /over the limit of 10 bytes/)
})

test('where no image is shown, nobody is told to scale one down', async (t) => {
  const { fails } = kit(t, { a: SMALL_PNG }, { images: false, limits: { imageFileBytes: 10 } })
  await fails('read_file', { path: 'a' }, 'BINARY_FILE', /not text\.$/)
})

test('each EXIF orientation is applied to the pixels', async (t) => {
  for (const format of ['jpeg', 'png', 'webp']) {
    for (let orientation = 2; orientation <= 8; orientation++) {
      const stored = await quarters(64, 48).withMetadata({ orientation }).toFormat(format).toBuffer()
      const upright = await sharp(stored).autoOrient().png().toBuffer()
      const expected = await accepted({ mediaType: 'image/png', data: upright.toString('base64') })
      const { size, colors, note } = await view(t, stored)
      assert.equal(size, expected.size)
      assertColors(colors, expected.colors)
      assert.match(note, /, turned upright\.]$/)
    }
  }
  const { note } = await view(t, quarters(4000, 400).withMetadata({ orientation: 6 }).jpeg())
  assert.match(note, /turned upright, scaled down from 400x4000 to 200x2000/)
})

test('what is transparent gets a background that the drawing stands out from', async (t) => {
  const unseen = [...GREEN, 0]
  const dark = await view(t, quarters(3000, 60, [[...BLACK, 255], unseen, unseen, [...BLACK, 128]]).png())
  assertColors(dark.colors, [BLACK, WHITE, WHITE, [127, 127, 127]], 1)
  assert.match(dark.note, /with white for what is transparent/)
  const hasGreen = dark.pixels.some((sample, index) => index % 3 === 1 && sample !== dark.pixels[index - 1])
  assert.equal(hasGreen, false)

  const logo = () => quarters(3000, 60, [[...WHITE, 255], unseen, unseen, unseen])
  for (const image of [logo().png(), logo().toColourspace('b-w').png(), logo().gif(), logo().webp()]) {
    const { colors, note } = await view(t, image)
    assertColors(colors, [WHITE, BLACK, BLACK, BLACK])
    assert.match(note, /with black for what is transparent/)
  }
  assert.doesNotMatch((await view(t, quarters(3000, 60).ensureAlpha().png())).note, /transparent/)
})

test('a PNG of 16 bits a channel goes out with 8', async (t) => {
  const greys = [0, 80, 160, 255].map((level) => [level, level, level])
  for (const space of ['rgb16', 'grey16']) {
    for (const image of [quarters(64, 48, greys), quarters(64, 48, greys).ensureAlpha()]) {
      const { original, colors, note } = await view(t, image.toColourspace(space).png())
      assert.equal((await sharp(original).metadata()).depth, 'ushort')
      assertColors(colors, greys, 2)
      assert.equal(note, '[It is shown as image/png.]')
    }
  }
})

test('a CMYK JPEG goes out as RGB, and not as its negative', async (t) => {
  for (const width of [64, 4400]) {
    const { original, colors } = await view(t, quarters(width, 48).toColourspace('cmyk').jpeg())
    assert.equal((await sharp(original).metadata()).space, 'cmyk')
    // Ink cannot make a screen's colours, so only their hues are compared.
    const brightest = colors.slice(0, 3).map((color) => color.indexOf(Math.max(...color)))
    assert.deepEqual(brightest, [0, 1, 2])
    assertColors([colors[3]], [WHITE])
  }
})

test('an animation gives its first frame, and any GIF or WebP goes out as a PNG', async (t) => {
  for (const format of ['gif', 'webp']) {
    const { colors, note } = await view(t, (await animation()).toFormat(format))
    assertColors(colors, QUARTERS)
    assert.equal(note, '[It is shown as image/png, the first frame of an animation.]')
    const still = await view(t, quarters(64, 48).toFormat(format))
    assertColors(still.colors, QUARTERS)
    assert.equal(still.note, '[It is shown as image/png.]')
  }
  const control = pngChunk('acTL', Buffer.from('0000000100000000', 'hex'))
  const frame = pngChunk('fcTL', Buffer.from(`000000000000004000000030${'00'.repeat(14)}`, 'hex'))
  assert.match((await view(t, blackPng(64, 48, { chunks: [control, frame] }))).note, /first frame/)
})

test('a truncated file of each format is an error that says so', async (t) => {
  for (const [kind, file] of Object.entries(await samples())) {
    for (const length of [16, Math.floor(file.length * 0.4)]) {
      const { fails } = kit(t, { [kind]: file.subarray(0, length) })
      await fails('read_file', { path: kind }, 'BAD_DOCUMENT', /^Cannot show .*: it is damaged or cut short\.$/)
    }
  }
})

test('a file that a stricter decoder might refuse is encoded again', async (t) => {
  const { png, jpeg, webp } = await samples()
  const comment = pngChunk('tEXt', bytes('Comment\0x'))
  comment[comment.length - 1] ^= 1
  const long = deflateSync(Buffer.alloc(2e6, 'x'))
  const longTexts = [
    pngChunk('zTXt', Buffer.concat([bytes('Comment\0\0'), long])),
    pngChunk('iTXt', Buffer.concat([bytes('Comment\0\x01\0en\0\0'), long])),
  ]
  const zeroScan = Buffer.from(jpeg)
  zeroScan[jpeg.indexOf(bytes('\xff\xda')) + 12] = 0
  for (const flawed of [
    zeroScan,
    png.subarray(0, -4),
    ...[comment, pngChunk('a_Cd'), ...longTexts].map((chunk) => blackPng(48, 32, { chunks: [chunk] })),
    await noise(48, 32).jpeg({ progressive: true }).toBuffer(),
    ...[png, jpeg, webp].map((file) => Buffer.concat([file, bytes('a video, as phones append')])),
  ]) {
    const { file, size } = await view(t, flawed)
    assert.ok(!file.equals(flawed))
    assert.equal(size, '48x32')
  }
})

test('a JPEG whose data stops early is not passed off as whole, even with an end marker', async (t) => {
  const { jpeg } = await samples()
  const { note } = await view(t, Buffer.concat([jpeg.subarray(0, -300), bytes('\xff\xd9')]))
  assert.match(note, /The file has errors, so parts may be wrong or missing/)
})

test('a lossless, 12-bit or arithmetic JPEG is refused as such', async (t) => {
  const { jpeg } = await samples()
  const frame = jpeg.indexOf(bytes('\xff\xc0'))
  for (const [marker, bits] of [
    [0xc3, 8],
    [0xc1, 12],
    [0xc9, 8],
  ]) {
    const a = Buffer.from(jpeg)
    a[frame + 1] = marker
    a[frame + 4] = bits
    // A lossless scan has one table for each channel, and names a predictor.
    if (marker === 0xc3) a.write('010002000300010000', a.indexOf(bytes('\xff\xda')) + 5, 'hex')
    await kit(t, { a }).fails('read_file', { path: 'a' }, 'UNSUPPORTED', /rare kind of JPEG\. Convert it to PNG/)
  }
})

test('a file that is cut or changed anywhere gives an acceptable image or a reason', async (t) => {
  const { int } = random(Number(process.env.TOOLCRIB_SEED ?? 1))
  const shoot = camera(t)
  for (const [kind, file] of Object.entries(await samples())) {
    for (let round = 0; round < Number(process.env.TOOLCRIB_ROUNDS ?? 100); round++) {
      const changed = Buffer.from(round % 4 === 0 ? file.subarray(0, int(file.length)) : file)
      if (round % 4 !== 0) changed[int(changed.length)] = int(256)
      const { text, images } = await shoot(changed)
      if (images) await accepted(images[0]).catch((error) => assert.fail(`${kind}, round ${round}: ${error.message}`))
      else assert.match(text, /^Taken\.\n\[Cannot show image 1/)
    }
  }
})

test('a decompression bomb is refused, or defused, without the memory that it asks for', linuxOnly, async (t) => {
  const { jpeg, gif } = await samples()
  const progressive = Buffer.from(jpeg)
  progressive.write('ffc2001108fde8fde8', jpeg.indexOf(bytes('\xff\xc0')), 'hex')
  const gifCanvas = Buffer.from(gif).fill(0xff, 6, 10)
  const gifFrame = Buffer.from(gif)
  gifFrame.write('2c00000000ffffffff', gif.indexOf(Buffer.from('2c0000000030002000', 'hex')), 'hex')
  const webp = await quarters(64, 48).withMetadata({ orientation: 6 }).webp().toBuffer()
  const webpCanvas = Buffer.from(webp)
  webpCanvas.write('ff7f00ff7f00', 24, 'hex')
  const webpExif = Buffer.from(webp)
  webpExif.writeUInt32LE(0xf0000000, webp.indexOf('EXIF') + 4)
  const profile = pngChunk('iCCP', Buffer.concat([bytes('p\0\0'), deflateSync(Buffer.alloc(300e6))]))
  const files = {
    png: blackPng(40_000, 40_000),
    claim: blackPng(2 ** 20, 2 ** 31 - 1, { rows: 1 }),
    progressive,
    gifCanvas,
    gifFrame,
    webpCanvas,
    webpExif,
    profile: blackPng(64, 48, { chunks: [profile] }),
  }
  const { results, megabytes } = await inHost(`
    const toolkit = new Toolkit({ root: ${JSON.stringify(tree(t, files))} })
    const results = {}
    for (const path of ${JSON.stringify(Object.keys(files))}) results[path] = await toolkit.call('read_file', { path })
    const [, peak] = /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))
    return { results, megabytes: peak / 1024 }`)
  assert.ok(megabytes < 250, `${megabytes} MB`)
  assert.match(results.png.text, /^Cannot show png \(40000x40000 pixels\): it would take over 768 MB of memory/)
  for (const path of ['png', 'claim', 'progressive', 'gifCanvas', 'gifFrame', 'webpCanvas']) {
    assert.equal(results[path].error?.code, 'TOO_LARGE', results[path].text)
  }
  assert.equal(results.webpExif.error.code, 'BAD_DOCUMENT')
  assert.ok(results.profile.images[0].data.length < 1000, results.profile.text)
})

const atFullSpeed = { skip: linuxOnly.skip || notInQemu('is so slow that a call gives up its wait for memory').skip }

test('large images that are read at once take turns at the memory', atFullSpeed, async (t) => {
  const root = tree(t, { a: blackPng(40_000, 4000) })
  const { texts, megabytes } = await inHost(`
    const toolkit = new Toolkit({ root: ${JSON.stringify(root)} })
    const results = await Promise.all(Array.from({ length: 4 }, () => toolkit.call('read_file', { path: 'a' })))
    const [, peak] = /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))
    return { texts: results.map((result) => result.text), megabytes: peak / 1024 }`)
  for (const text of texts) assert.match(text, /to 2000x200\./)
  // Each takes 290 MB.
  assert.ok(megabytes < 900, `${megabytes} MB`)
})

test('an abort ends a call that is at work on an image, and the next one has its memory', async (t) => {
  const large = blackPng(40_000, 4000)
  const controller = new AbortController()
  const run = () => {
    setTimeout(() => controller.abort(), 20)
    return { text: '', images: Array(20).fill({ mediaType: 'image/png', data: large }) }
  }
  const tool = { name: 'shoot', description: 'Take pictures.', input_schema: { type: 'object' }, effect: 'read', run }
  const { toolkit, ok } = kit(t, { large }, { customTools: [tool] })
  assert.equal((await toolkit.call('shoot', {}, { signal: controller.signal })).error?.code, 'ABORTED')
  assert.equal((await ok('read_file', { path: 'large' })).images.length, 1)
})

test('images: false describes an image and does not send it', async (t) => {
  const a = await quarters(3000, 60).withMetadata({ orientation: 6 }).jpeg().toBuffer()
  const read = await kit(t, { a }, { images: false }).ok('read_file', { path: 'a' })
  assert.match(
    read.text,
    /^a is an image \(image\/jpeg, .*\)\.\n\[It has 60x3000 pixels\. Images cannot be shown here\.]$/,
  )
  const shot = await camera(t, { images: false })(SMALL_PNG)
  assert.equal(shot.text, 'Taken.\n[Image 1 has 64x48 pixels. Images cannot be shown here.]')
  assert.deepEqual([read.images, shot.images], [undefined, undefined])
})

test("a custom tool's images pass the same check, and a bad one costs the call nothing else", async (t) => {
  const jpeg = await quarters(64, 48).jpeg().toBuffer()
  const { text, data, images } = await camera(t)(blackPng(1280, 9000), SMALL_PNG.subarray(0, 50), bytes('<svg/>'), jpeg)
  assert.deepEqual(text.split('\n'), [
    'Taken.',
    '[Image 1 is shown as image/png, scaled down from 1280x9000 to 284x2000. Small details need a cropped copy.]',
    '[Cannot show image 2 (64x48 pixels): it is damaged or cut short.]',
    '[Cannot show image 3: it is not a PNG, JPEG, GIF or WebP image.]',
  ])
  assert.deepEqual([data, images.length, (await accepted(images[0])).size], [1, 2, '284x2000'])
  assert.deepEqual(images[1], { mediaType: 'image/jpeg', data: jpeg.toString('base64') })
})

test("a custom tool's base64 goes out in the one form that providers take", async (t) => {
  const { png } = await samples()
  const data = png.toString('base64')
  const forms = [`data:image/png;base64,${data}`, data.replace(/.{76}/g, '$&\r\n'), png.toString('base64url')]
  const { images } = await camera(t)(...forms, new Uint8Array(png))
  assert.deepEqual(images, Array(4).fill({ mediaType: 'image/png', data }))
})

test('one result holds at most 20 images, of four times imageBytes together', async (t) => {
  const file = await noise(100, 100).png().toBuffer()
  const { text, images } = await camera(t, { limits: { imageBytes: 40_000 } })(...Array(23).fill(file))
  assert.equal(images.length, 20)
  assert.ok(Buffer.concat(images.map(({ data }) => Buffer.from(data, 'base64'))).length <= 160_000)
  assert.match(text, /\[3 more images left out\. A result holds at most 20\.]$/)
})

test("resultChars bounds all that a host's code puts into a text, and keeps the notes on images", async (t) => {
  const long = 'line\n'.repeat(10_000)
  const fail = () => assert.fail(long)
  const refusing = {
    version: 1,
    validate: () => ({ issues: [{ message: long }] }),
    jsonSchema: { input: () => ({ type: 'object' }) },
  }
  const call = async (tool, options) => {
    const custom = {
      name: 'shoot',
      description: 'Shoot.',
      input_schema: { type: 'object' },
      effect: 'exec',
      run: () => '',
      ...tool,
    }
    const { toolkit } = kit(t, {}, { ...options, exec: true, customTools: [custom], limits: { resultChars: 2000 } })
    const result = await toolkit.call('shoot', {})
    assert.ok(result.text.length <= 2000 && result.text.includes('line\nline'), result.text.slice(0, 300))
    assert.equal(result.error?.message ?? result.text, result.text)
    return result
  }
  await call({ run: fail })
  await call({ run: () => Promise.reject(new ToolError('NOT_FOUND', long)) })
  await call({ input_schema: { '~standard': refusing } })
  for (const hook of ['approve', 'beforeCall']) {
    await call({}, { [hook]: () => long })
    await call({}, { [hook]: fail })
  }
  const images = [blackPng(3000, 30), bytes('no')].map((data) => ({ mediaType: 'image/png', data }))
  const { text } = await call({ run: () => ({ text: long, images }) })
  assert.match(text, /\[Image 1 is shown .* to 2000x20\.]\n\[Cannot show image 2: .*]/)
})

test("run's step gets the checked image beside the text, and an error for a damaged one", async (t) => {
  const { toolkit } = kit(t, { tall: blackPng(1280, 9000), cut: SMALL_PNG.subarray(0, 50) })
  const answers = [{ calls: ['tall', 'cut'].map((path) => ({ name: 'read_file', args: { path } })) }, { text: 'Done' }]
  let last
  await toolkit.run((results) => {
    last = results
    return answers.shift()
  })
  const [tall, cut] = last
  assert.equal((await accepted(tall.images[0])).size, '284x2000')
  assert.ok(!JSON.stringify([tall.text, tall.data]).includes(tall.images[0].data.slice(0, 20)))
  assert.deepEqual([cut.ok, cut.images], [false, undefined])
})
