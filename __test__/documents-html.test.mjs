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

test('formatting that carries meaning is kept', async (t) => {
  for (const [html, text] of [
    ['$<del>100 or <b>more</b></del><ins>80</ins>', '$~~100 or more~~80'],
    ['101<sub>2</sub> H<sub>2</sub>O 2<sup>1<i>0</i></sup>', '101_2 H2O 2^10'],
    [
      '<math><mfrac><mn>1</mn><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow></mfrac><mo>-</mo><msup><mn>10</mn><mn>3</mn></msup></math>',
      '1/(a+b)-10^3',
    ],
    ['<table><tr><td>Pro<td><img alt=Yes><td><img alt=icon> Paid</table>', 'Pro\tYes\tPaid'],
    ['<ol type=a><li>x<li>y</ol><ol reversed><li>x<li>y</ol>', 'a. x\nb. y\n2. x\n1. y'],
    ['<p><template shadowrootmode=open>shown</template><template>unused</template>', 'shown'],
  ]) {
    assert.equal(await textOf(t, html), text)
  }
})

test('a self-closed tag in XHTML does not swallow what follows', async (t) => {
  const page =
    '<?xml version="1.0"?><html><head><title/></head><body><p>One</p><script src="a.js"/><p>Two</p></body></html>'
  assert.equal(await textOf(t, page), 'One\nTwo')
})
