import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Documents } from '../index.js'
import { tree } from './helpers.mjs'

const textOf = async (t, html) =>
  (await new Documents({ root: tree(t, { 'a.html': html }) }).extract({ path: 'a.html' })).text

test('an HTML cell stays in its column below a rowspan, and on its row despite a line break', async (t) => {
  const table =
    '<table><tr><td rowspan=2>EU<td>Paris<br>centre<td>1<tr><td>Rome<td>2<tr><td>US<td><p>a<p>b<td>3</table>'
  assert.equal(await textOf(t, table), 'EU\tParis centre\t1\n\tRome\t2\nUS\ta b\t3')
})

test('a superscript never runs into the number before it', async (t) => {
  assert.equal(await textOf(t, '<p>10<sup>2</sup> m<sup>2</sup>, the 4<sup>th</sup>'), '10^2 m2, the 4th')
})
