// Draws times as bars on a logarithmic scale.

import { round } from './measure.mjs'

/**
 * @param {string} title
 * @param {Record<string, number>} times in milliseconds; names that start with "toolcrib" are ours
 * @returns {string} SVG
 */
export function chart(title, times) {
  const rows = Object.entries(times).sort((a, b) => a[1] - b[1])
  const [left, perDecade, step] = [190, 120, 28]
  const x = (/** @type {number} */ time) => Math.round(left + perDecade * Math.log10(Math.max(time, 0.11) * 10))
  const bottom = 44 + step * rows.length
  const grid = [0.1, 1, 10, 100, 1000].map(
    (time) =>
      `<path d="M${x(time)} 38V${bottom}" stroke="#ddd"/><text x="${x(time)}" y="${bottom + 16}" text-anchor="middle" fill="#666">${time} ms</text>`,
  )
  const bars = rows.map(([name, time], index) => {
    const [y, fill] = [44 + step * index, name.startsWith('toolcrib') ? '#1a7f64' : '#9aa0a6']
    return `<text x="${left - 8}" y="${y + 14}" text-anchor="end">${name}</text><rect x="${left}" y="${y}" width="${x(time) - left}" height="20" fill="${fill}"/><text x="${x(time) + 6}" y="${y + 14}">${round(time)}</text>`
  })
  const size = `width="760" height="${bottom + 28}"`
  const heading = `<rect ${size} fill="#fff"/><text x="12" y="22" font-weight="bold">${title}</text>`
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13">\n${[heading, ...grid, ...bars].join('\n')}\n</svg>\n`
}
