import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { plainText } from '../../../src/base/text.ts';
import { classify } from '../../../src/proof/classify.ts';
import { readOurs } from '../../support/fixtures.ts';

// Each file is a real tool's output on a small broken project, named <class>.<tool>.txt. Only paths were changed.
test.for(readdirSync(`${import.meta.dirname}/outputs`))('%s is classified as its name says', (name) => {
  expect(classify(plainText(readOurs(`test/rules/proof/outputs/${name}`)))).toBe(name.split('.')[0]);
});
