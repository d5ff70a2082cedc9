// The document reader: whether a large table stalls the event loop, and how well it reads real files. TOOLCRIB_CORPUS
// names a folder of those: pdf/ with pdftotext's output beside each file as .txt, docx/, and csv/ with the expected
// records beside each file as .json.

import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { Documents } from '../index.js'
import { compare, figure, longestStall, median, peer, race, round, scratch, time } from './measure.mjs'

/** @param {string} text */
const words = (text) =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? []

/**
 * How many of `wanted` are in `found`, each counted as often as it occurs in both.
 * @param {string[]} wanted
 * @param {string[]} found
 */
function shared(wanted, found) {
  /** @type {Map<string, number>} */
  const left = new Map()
  for (const word of found) left.set(word, (left.get(word) ?? 0) + 1)
  return wanted.filter((word) => {
    const count = left.get(word) ?? 0
    left.set(word, count - 1)
    return count > 0
  }).length
}

/**
 * @param {string} folder
 * @param {string} extension
 */
const named = (folder, extension) => readdirSync(folder).filter((name) => name.endsWith(extension))

async function largeFiles() {
  const root = scratch()
  const record = (/** @type {number} */ id) => ({
    id,
    name: `Customer ${id}`,
    city: 'Lyon',
    total: id * 0.25,
    note: 'paid in full',
  })
  /** @param {(id: number) => string} line */
  const fill = (line) => {
    const lines = []
    for (let size = 0; size < 25 * 2 ** 20 - 1024; size += lines[lines.length - 1].length + 1)
      lines.push(line(lines.length))
    return lines
  }
  writeFileSync(
    join(root, 'a.csv'),
    `${Object.keys(record(0))}\n${fill((id) => `${Object.values(record(id))}`).join('\n')}`,
  )
  writeFileSync(join(root, 'a.json'), `{"result":{"items":[${fill((id) => JSON.stringify(record(id)))}]}}`)
  const documents = new Documents({ root })
  for (const path of ['a.csv', 'a.json']) {
    const [times, stalls] = /** @type {number[][]} */ ([[], []])
    for (let turn = 0; turn < 5; turn++) {
      times.push(await time(async () => stalls.push(await longestStall(() => documents.extract({ path })))))
    }
    figure(`25 MB of ${path.slice(2).toUpperCase()}`, median(times), 'ms')
    figure('    longest stall', median(stalls), 'ms')
  }
}

/** @param {string} root */
async function pdf(root) {
  const documents = new Documents({ root, pdftotext: false, maxChars: 2 ** 30 })
  /** @type {[string, number, number][]} */
  const scores = []
  let elapsed = 0
  for (const path of named(root, '.pdf')) {
    const beside = join(root, path.replace(/pdf$/, 'txt'))
    const reference = existsSync(beside) ? readFileSync(beside, 'utf8') : ''
    if (words(reference).length < 5) continue
    const start = performance.now()
    const { text } = await documents.extract({ path }).catch(() => ({ text: '' }))
    elapsed += performance.now() - start
    const score = (/** @type {(text: string) => string[]} */ split) =>
      (2 * shared(split(reference), split(text))) / (split(reference).length + split(text).length)
    scores.push([path, score(words), score((text) => text.match(/\S+/g) ?? [])])
  }
  const mean = (/** @type {1 | 2} */ column) => scores.reduce((sum, score) => sum + score[column], 0) / scores.length
  console.log(`Built-in PDF reader, ${scores.length} files in ${round(elapsed)} ms`)
  console.log(`    mean word F1: ${round(mean(1))} (target 0.92: ${mean(1) >= 0.92 ? 'met' : 'MISSED'})`)
  console.log(`    with words split at white space only, and case kept: ${round(mean(2))}`)
  for (const [path, score] of scores.filter((score) => score[1] < 0.95)) console.log(`    ${path}: ${round(score)}`)
}

/**
 * Every run of text in a Word file, found without the reader's help.
 * @param {string} file
 */
function runsOf(file) {
  const entities = /** @type {Record<string, string>} */ ({ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" })
  const parts = execFileSync('unzip', ['-Z1', file], { encoding: 'utf8' }).split('\n')
  const holdsText = /^word\/(document|footnotes|endnotes|comments|header|footer)\d*\.xml$/
  const xml = execFileSync('unzip', ['-p', file, ...parts.filter((name) => holdsText.test(name))], {
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  })
  return [...xml.matchAll(/<[wm]:t(?: [^>]*)?(?<!\/)>([^<]*)</g)].map(([, run]) =>
    run.replace(/&(#?)(\w+);/g, (_, numeric, name) =>
      numeric ? String.fromCodePoint(Number(`0${name}`)) : entities[name],
    ),
  )
}

/** @param {string} root */
async function word(root) {
  const { default: mammoth } = await peer('mammoth')
  const documents = new Documents({ root, maxChars: 2 ** 30 })
  const squeeze = (/** @type {string} */ text) => text.replace(/\s/g, '')
  const ours = (/** @type {string} */ path) => documents.extract({ path }).then(({ text }) => text)
  const theirs = async (/** @type {string} */ path) =>
    `${(await mammoth.extractRawText({ path: join(root, path) })).value}`
  const [paths, readable] = [named(root, '.docx'), /** @type {string[]} */ ([])]
  const losses = { toolcrib: /** @type {string[]} */ ([]), mammoth: /** @type {string[]} */ ([]) }
  for (const path of paths) {
    const [runs, our, their] = [
      runsOf(join(root, path)),
      await ours(path).catch(() => null),
      await theirs(path).catch(() => null),
    ]
    const loses = (/** @type {string | null} */ text) => {
      const squeezed = squeeze(text ?? '')
      return text === null || runs.some((run) => !squeezed.includes(squeeze(run)))
    }
    if (our === null || loses(our) || (their && [...squeeze(their)].length > shared([...squeeze(their)], [...our])))
      losses.toolcrib.push(path)
    if (loses(their)) losses.mammoth.push(path)
    if (our !== null && their !== null) readable.push(path)
  }
  console.log(
    `Word files that lose text, of ${paths.length}: ${losses.toolcrib.length} (mammoth: ${losses.mammoth.length}) ${losses.toolcrib}`,
  )
  const all = (/** @type {typeof ours} */ read) => async () => {
    for (const path of readable) await read(path)
  }
  compare(
    `Reading ${readable.length} Word files in turn`,
    await race({ toolcrib: all(ours), mammoth: all(theirs) }, { rounds: 5 }),
    { mammoth: 5 },
  )
}

/** @param {string} root */
async function tables(root) {
  const documents = new Documents({ root })
  const expected = (/** @type {string} */ path) => join(root, path.replace(/csv$/, 'json'))
  const [paths, wrong] = [
    named(root, '.csv').filter((path) => existsSync(expected(path))),
    /** @type {string[]} */ ([]),
  ]
  for (const path of paths) {
    const { rows } = await documents.extract({ path }).catch(() => ({ rows: null }))
    if (!isDeepStrictEqual(rows, JSON.parse(readFileSync(expected(path), 'utf8')))) wrong.push(path)
  }
  console.log(`CSV files that differ from their expected records, of ${paths.length}: ${wrong.length} ${wrong}`)
}

await largeFiles()
const corpus = process.env.TOOLCRIB_CORPUS
if (corpus) {
  for (const [name, score] of Object.entries({ pdf, docx: word, csv: tables })) {
    if (existsSync(join(corpus, name))) await score(join(corpus, name))
    else console.log(`${name}/ was skipped: it is not in ${corpus}.`)
  }
} else {
  console.log(
    'Real files were skipped. To score them, set TOOLCRIB_CORPUS to a folder with pdf/, docx/ and csv/ in it.',
  )
}
