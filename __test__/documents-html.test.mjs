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
    ['2<sup>n - 1</sup> (1+r)<sup>10</sup> e<sup>-x</sup> 2<sup>n</sup>', '2^(n - 1) (1+r)^10 e^-x 2^n'],
    ['in 2019.<sup>12</sup> <sup>1</sup>10 mg<sup>[3]</sup>', 'in 2019.^12 1 10 mg[3]'],
    ['<del>10<sup>6</sup></del> <b style="text-decoration:line-through">30</b>60', '~~10^6 30~~60'],
    ['<math><mfrac><mn>1</mn><msqrt><mn>2</mn></msqrt></mfrac></math>', '1/√(2)'],
    ['<math><mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac><mi>x</mi></math>', '2 1/2 x'],
    [
      '<math><mfrac><mstyle><mrow><mi>a</mi><mi>b</mi></mrow></mstyle><mroot><mn>27</mn><mn>3</mn></mroot></mfrac></math>',
      '(ab)/root(27, 3)',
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
