import { symlinkSync } from 'node:fs';
import { dirname } from 'node:path';

export const TESTS = 'test/add.test.js';
export const FIX = "sed -i.bak 's/a - b/a + b/' math.js && rm math.js.bak";
export const NEEDS_KEY = "test('uploads', () => equal(process.env.KEY, 'set'));\n";
export const editTests = (expression) =>
  `sed -E '${expression}' ${TESTS} > ../edited && cat ../edited > ${TESTS}`;
export const EXPECT_WRONG = editTests('s/, 3\\)/, -1)/; s/, 30\\)/, -10)/; s/, -3\\)/, 1)/');
export const RENAME = `echo 'exports.sum = (a, b) => a + b;' > math.js; ${editTests('s/add([ (])/sum\\1/')}`;
export const ADDS_TAX = "echo 'exports.tax = (a) => a * 1.2;' >> math.js";
export const TESTS_TAX = `echo "require('node:test')('taxes', () => require('node:assert').equal(require('../math.js').tax(10), 12));" > test/tax.test.js`;

/** The same as `calculator`, but its `add` adds. */
export const shop = (box, moreTests = '') => calculator(box, moreTests, '+');

/** Commits a project whose `add` subtracts, with three tests of it. Each run of them adds a line to `../runs`. */
export function calculator(box, moreTests = '', operator = '-') {
  symlinkSync(process.execPath, `${box.bin}/node`);
  symlinkSync(`${dirname(process.execPath)}/npm`, `${box.bin}/npm`);
  Object.assign(box.env, { RUNS: box.path('../runs'), npm_config_update_notifier: 'false' });
  box.write('package.json', { scripts: { test: 'node --test' } });
  box.write('.gitignore', '.npmrc\nnode_modules\nbuilt\n');
  box.write('math.js', `exports.add = (a, b) => a ${operator} b;\n`);
  box.write(
    TESTS,
    `require('node:fs').appendFileSync(process.env.RUNS, 'ran\\n');
const test = require('node:test');
const { equal } = require('node:assert');
const { add } = require('../math.js');
test('adds small', () => equal(add(1, 2), 3));
test('adds large', () => equal(add(10, 20), 30));
test('adds negative', () => equal(add(-1, -2), -3));
${moreTests}`,
  );
  box.git('init', '-q');
  box.git('add', '.');
  box.git('commit', '-qm', 'Calculate');
  return box;
}

export const runsOf = (box) => (box.exists('../runs') ? box.read('../runs').split('\n').length - 1 : 0);

export async function shell(box, line) {
  const { code, stderr } = await box.start('/bin/sh', ['-ec', line]).done;
  if (code !== 0) throw new Error(stderr);
}
