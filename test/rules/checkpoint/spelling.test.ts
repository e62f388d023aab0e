import { expect, test } from 'vitest';
import { respelled } from '../../../src/system/spelling.ts';
import { project } from '../../support/proof.ts';

test('a file is found under the case that the disk has for it and for its folders', () => {
  const box = project({ 'src/cart.js': '', 'src/Tax.js': '', 'same.js': '' });
  const listed = ['Src/Cart.js', 'Src/Tax.js', 'same.js', 'SAME.js', 'gone.js'];
  expect(Object.fromEntries(respelled(box.project, listed))).toEqual({
    'Src/Cart.js': 'src/cart.js',
    'Src/Tax.js': 'src/Tax.js',
  });
});
