import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { classify } from '../../src/checks/classify.ts';
import { plainText } from '../../src/loop/text.ts';
import { readOurs } from '../support/fixtures.ts';

// Each file is a real tool's output on a small broken project, named <class>.<tool>.txt. Only paths were changed.
test.for(readdirSync(`${import.meta.dirname}/outputs`))('%s is classified as its name says', (name) => {
  expect(classify(plainText(readOurs(`test/checks/outputs/${name}`)))).toBe(name.split('.')[0]);
});
