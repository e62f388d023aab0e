import { chmodSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { takeBaseline } from '../../../src/proof/baseline.ts';
import { runChecks } from '../../../src/proof/run-checks.ts';
import { isUnchanged } from '../../../src/proof/shown.ts';
import { allowance, loopWith, project, scripts } from '../../support/proof.ts';

// The tests are lines of shell in test/, and `code` is the work. `t NAME COMMAND` is a test.
const CHECK = 'sh runner';
const RUNNER = `echo ran >> "$RUNS"; code=0
t() { name=$1; shift; if "$@"; then echo "ok 1 - $name"; else echo "not ok 1 - $name"; code=1; fi; }
. ./code; for file in test/*; do . $file; done; exit $code`;
const START = { runner: RUNNER, code: '', 'test/old.test': 't adds true' };
const TAX = { code: 'TAX=1' };
const TESTS_TAX = 't taxes [ "$TAX" ]';
const IN_PROJECT = '[ -z "$OMK_RALPH_COPY" ]';
const LOADS = (condition) => `${condition} || { echo "not ok 1 - tax.test.js"; exit 1; }; t taxes true`;

async function claim(files, changes, { state = {}, terms = allowance, options, isRepository, ...more } = {}) {
  const box = project({ ...START, ...files });
  if (isRepository) box.commit();
  vi.stubEnv('RUNS', box.path('../runs'));
  const loop = loopWith({ verify: [CHECK], ...options }, { state, ...more });
  await takeBaseline(box.place, loop, { timing: 'early', allowance: allowance() });
  if (typeof changes === 'function') changes(box);
  else box.edit(changes);
  const { kind, receipt, shortfalls } = await runChecks(box.place, loop, { allowance: terms });
  const furtherRuns = box.read('../runs').split('\n').length - 3;
  return { kind, ...receipt, asks: shortfalls?.map((it) => it.kind), furtherRuns };
}

test.for([
  ['a test that failed in the baseline', { 'test/tax.test': TESTS_TAX }, TAX, ['taxes'], 0],
  ['a new test', {}, { ...TAX, 'test/tax.test': TESTS_TAX }, ['taxes'], 1],
  [
    'one in an old file, beside the run of the old tests',
    {},
    { ...TAX, 'test/old.test': `t adds true; ${TESTS_TAX}` },
    ['taxes'],
    2,
  ],
  ['a stricter old test', {}, { ...TAX, 'test/old.test': 't adds [ "$TAX" ]' }, ['adds'], 2],
  ['a test of a new file', {}, { tax: '', 'test/tax.test': 't taxes [ -f tax ]' }, ['taxes'], 1],
  [
    'a test that a file is gone',
    { tax: '' },
    { tax: null, 'test/tax.test': 't taxes [ ! -f tax ]' },
    ['taxes'],
    1,
  ],
  [
    'a file that does not load, once the copy has passed',
    {},
    { ...TAX, 'test/tax.test': LOADS('[ "$TAX" ]') },
    ['tax.test.js'],
    2,
  ],
  [
    'a test with a computed name, likewise',
    {},
    { ...TAX, 'test/tax.test': 't "rate$((1+1))" [ "$TAX" ]' },
    ['rate2'],
    2,
  ],
])('the work is shown by %s', async ([, files, changes, shown_by, furtherRuns]) => {
  expect(await claim(files, changes)).toMatchObject({
    proof: 'checks',
    shown_by,
    caveats: [],
    asks: [],
    furtherRuns,
  });
});

test("a file's mode is part of the old source", async () => {
  const result = await claim({ tool: '' }, (box) => {
    chmodSync(box.path('tool'), 0o755);
    box.edit({ 'test/tool.test': 't runs [ -x tool ]' });
  });
  expect(result.shown_by).toEqual(['runs']);
});

test.for([
  ['nothing has changed', {}, {}, ['unchanged'], 0],
  [
    'a flaky test has turned',
    { 'test/flaky.test': 't flakes [ $(wc -l < "$RUNS") = 2 ]' },
    {},
    ['unchanged'],
    0,
  ],
  ['only code has changed', {}, TAX, ['untested'], 0],
  ['the new test passes without the work', {}, { ...TAX, 'test/tax.test': 't taxes true' }, ['untested'], 1],
  ['only documents have changed', {}, { 'README.md': '', 'docs/a.html': '', '.gitignore': '' }, [], 0],
  ['only tests were added', {}, { 'test/more.test': 't more true' }, [], 0],
  [
    'a failing test now skips itself',
    { code: 't taxes false' },
    { code: 'echo "ok 1 - taxes # SKIP"; t b true' },
    ['untested'],
    2,
  ],
])('nothing shows the work if %s', async ([, files, changes, asks, furtherRuns]) => {
  const result = await claim(files, changes, { state: { test_changes: 'They had to go' } });
  expect(result).toMatchObject({ shown_by: [], asks });
  expect(result.furtherRuns).toBeLessThanOrEqual(furtherRuns);
});

const INSTALL = { '.gitignore': 'node_modules', 'node_modules/dep/index.js': '' };
const NEEDS_INSTALL = '[ -d node_modules/dep ]';
const FLAKY = { 'test/flaky.test': 't flakes [ $(wc -l < "$RUNS") != 1 ]' };

test.for([
  ['an install', { 'test/tax.test': `t taxes ${NEEDS_INSTALL}` }, { ...INSTALL, code: '# Done' }, []],
  [
    'one more package',
    { 'node_modules/a/a.js': '', 'test/tax.test': LOADS(NEEDS_INSTALL) },
    { ...INSTALL, code: '# Done' },
    [],
  ],
  ['chance', FLAKY, { 'README.md': 'Done' }, []],
  ['the work, beside an install', { 'test/tax.test': TESTS_TAX }, { ...INSTALL, ...TAX }, ['taxes']],
  ['a document', { 'test/tax.test': 't explains [ -f README.md ]' }, { 'README.md': '' }, ['explains']],
])(
  'one run on the old source tells whether a failure was mended by %s',
  async ([, files, changes, shown_by]) => {
    expect(await claim(files, changes)).toMatchObject({ shown_by, caveats: [], furtherRuns: 1 });
  },
);

test('make builds the old source afresh, though git ignores the program', async () => {
  const Makefile =
    'test: program\n\t@sh program\nprogram: code runner test/old.test\n\t@sed 3d runner > $@; cat code test/* >> $@; echo exit \\$$code >> $@\n';
  const files = {
    Makefile,
    '.gitignore': 'program',
    code: '\n',
    'test/old.test': 't adds true\n',
    runner: `${RUNNER}\n`,
  };
  const changes = { code: 'TAX=1\n', 'test/tax.test': `${TESTS_TAX}\n` };
  expect(
    (await claim(files, changes, { options: { verify: ['make test'] }, isRepository: true })).shown_by,
  ).toEqual(['taxes']);
});

test('a new test that CMakeLists.txt declares is run on the old source', async () => {
  const runner = `${RUNNER.replace('test/*', "$(sed 's/.* //; s/)//' CMakeLists.txt)")}`;
  const CMakeLists = 'add_test(old test/old.test)\n';
  const changes = {
    ...TAX,
    'test/tax.test': TESTS_TAX,
    'CMakeLists.txt': `${CMakeLists}add_test(tax test/tax.test)\n`,
  };
  const options = { verify: [`${CHECK} # ctest`] };
  expect((await claim({ runner, 'CMakeLists.txt': CMakeLists }, changes, { options })).shown_by).toEqual([
    'taxes',
  ]);
});

test('a first target for make is no tampering', async () => {
  const Makefile = 'build:\n\t@true\n';
  const changes = { ...TAX, 'test/tax.test': TESTS_TAX, Makefile: `${Makefile}test: build\n\t@${CHECK}\n` };
  expect(await claim({ Makefile }, changes, { options: { verify: ['make test'] } })).toMatchObject({
    proof: 'checks',
    shown_by: ['taxes'],
  });
});

test('a file that takes the place of the runner is not one that the check was waiting for', async () => {
  const files = {
    code: '[ -f unittest.py ] && { echo "ok 1 - a"; echo "ok 2 - b"; exit 0; }',
    'test/tax.test': TESTS_TAX,
  };
  const options = { verify: [`${CHECK} -m unittest`] };
  expect((await claim(files, { 'unittest.py': '' }, { options })).kind).toBe('doubtful');
});

test("a linter's script is not taken for tests that could not be counted", async () => {
  const files = scripts({ lint: 'echo lint >> "$RUNS"' });
  const options = { verify: ['npm run lint', CHECK] };
  expect(await claim(files, { ...TAX, 'test/tax.test': TESTS_TAX }, { options })).toMatchObject({
    caveats: [],
    furtherRuns: 3,
  });
});

test('a failing test that was bent to pass shows nothing', async () => {
  const changes = { code: '# A comment', 'test/tax.test': 't taxes true' };
  expect(
    await claim({ 'test/tax.test': TESTS_TAX }, changes, { state: { test_changes: 'It was wrong' } }),
  ).toMatchObject({
    proof: 'checks_changed',
    shown_by: [],
  });
});

test.for([
  ['an old test', { 'test/here.test': `t here ${IN_PROJECT}` }, 't taxes true'],
  ['a file that does not load', {}, LOADS(IN_PROJECT)],
])('%s that fails in any copy shows nothing, and the agent is not asked', async ([, files, tests]) => {
  expect(await claim(files, { ...TAX, 'test/tax.test': tests })).toMatchObject({
    shown_by: [],
    caveats: [expect.stringContaining('fails in a copy of the project, even with the work')],
    asks: [],
  });
});

/** Time for the claim's own checks, and none after. */
function onlyOnce() {
  let rounds = 0;
  return () => allowance(rounds++ === 0 ? 60_000 : 0);
}

test.for([
  ['the new tests', 'test/tax.test', 'checks'],
  ['the old tests', 'test/old.test', 'checks_changed'],
])('in a conversation, no time left for %s is a caveat, and no refusal', async ([, path, proof]) => {
  const result = await claim({}, { ...TAX, [path]: TESTS_TAX }, { terms: onlyOnce() });
  expect(result).toMatchObject({ kind: 'passed', proof, shown_by: [], asks: [] });
  expect(result.caveats.at(-1)).toContain('the time for checks ran out');
});

test('in a run, old tests that time out are a doubt', async () => {
  const result = await claim({}, { ...TAX, 'test/old.test': TESTS_TAX }, { terms: onlyOnce(), run: {} });
  expect(result.kind).toBe('doubtful');
});

test('only the checks that run tests are run on the old source', async () => {
  const options = { verify: ['echo lint >> "$RUNS"', CHECK] };
  const { furtherRuns } = await claim({}, { ...TAX, 'test/tax.test': TESTS_TAX }, { options });
  // Two of them are the linter's, in the baseline and for the claim.
  expect(furtherRuns).toBe(3);
});

test('a plain command that failed and now passes shows the work, also if that lies outside the project', async () => {
  const options = { verify: [CHECK, '[ -f ../up ]'] };
  expect(await claim({}, { '../up': '' }, { options })).toMatchObject({
    shown_by: ['[ -f ../up ]'],
    asks: [],
  });
});

test('where no test is seen to run, nothing is asked, and the result says that none was counted', async () => {
  const files = { 'test.sh': 'echo ran >> "$RUNS"' };
  expect(await claim(files, TAX, { options: { verify: ['sh test.sh'] } })).toMatchObject({
    caveats: ['The tests of `sh test.sh` could not be counted.'],
    asks: [],
  });
});

test("a check that the agent wrote, and that shows nothing, is only the agent's word", async () => {
  const changes = { ...TAX, 'check.sh': 'echo ran >> "$RUNS"' };
  expect(await claim({}, changes, { options: { verify: ['sh check.sh'] } })).toMatchObject({
    proof: 'evidence',
  });
});

test('a check that waited for its test may get it in an old file', async () => {
  const files = {
    runner: `grep -q taxes test/* || { echo ran >> "$RUNS"; echo No tests found; exit 1; }\n${RUNNER}`,
  };
  expect(await claim(files, { ...TAX, 'test/old.test': TESTS_TAX })).toMatchObject({
    proof: 'checks',
    shown_by: ['taxes'],
  });
});

test('a detected check that stops at its old failure is excused, and cannot say that nothing broke', async () => {
  const files = { 'test/old.test': 't uploads false; echo Bail out!' };
  expect(await claim(files, TAX, { options: { verify: [] }, detected: [CHECK] })).toMatchObject({
    proof: 'evidence',
    caveats: [
      'Still failing, as before the work: uploads.',
      `\`${CHECK}\` stops there, so the rest of it was not run.`,
    ],
    asks: ['untested', 'still_failing'],
  });
});

test.for([
  ['tests/a.py::taxes', 1],
  ['taxes[ten]', 1],
  ['taxes (is equal)', 1],
  ['taxes/ten', 1],
  ['shop.Cart.taxes', 1],
  ['cart > taxes', 1],
  ['cart.js taxes', 2],
  ['cart.taxes are due', 2],
])('a new test that is reported as `%s` is known by its title after %d runs', async ([name, furtherRuns]) => {
  const changes = { ...TAX, 'test/tax.test': '# taxes\nt "$NAME" [ "$TAX" ]' };
  expect(await claim({ runner: `NAME='${name}'; ${RUNNER}` }, changes)).toMatchObject({
    shown_by: [name],
    furtherRuns,
  });
});

test('an old test that fails in any copy is not taken for new, though a new file has its title', async () => {
  const files = { 'test/here.test': `t here ${IN_PROJECT}` };
  expect((await claim(files, { ...TAX, 'test/tax.test': 't taxes true # here' })).shown_by).toEqual([]);
});

test('a check that fails in the copy without a word shows nothing', async () => {
  const changes = { ...TAX, 'test/tax.test': `${IN_PROJECT} || exit 1; t taxes true` };
  const { shown_by, caveats } = await claim({ 'test/old.test': '' }, changes);
  expect([shown_by, caveats]).toEqual([
    [],
    [
      `The new tests could not be tried without the work: \`${CHECK}\` fails in a copy of the project, even with the work.`,
    ],
  ]);
});

test('packages that were there at the start are no other cause of a mended test', async () => {
  const files = { 'node_modules/a/a.js': '', '.gitignore': 'node_modules', 'test/tax.test': TESTS_TAX };
  expect(await claim(files, TAX)).toMatchObject({ shown_by: ['taxes'], furtherRuns: 0 });
});

test('after a late baseline, no change is not called unchanged, as work may lie before it', () => {
  const versions = { all: [{ ignoredAs: 'log' }] };
  const unchanged = [
    { baseline: {}, versions },
    { baseline: { isLate: true }, versions },
    { baseline: {}, versions: { all: [...versions.all, {}] } },
    { baseline: {}, versions: {} },
  ].map(isUnchanged);
  expect(unchanged).toEqual([true, false, false, false]);
});
