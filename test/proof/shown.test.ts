import { describe, expect, test } from 'vitest';
import { BUILDS, backlog, story } from '../support/backlog.ts';
import { ADDS_TAX, NEEDS_KEY, RENAME, runsOf, shop, TESTS_TAX } from '../support/calculator.ts';
import { conversation } from '../support/conversation.ts';
import { DRIVERS } from '../support/drivers.ts';
import { repository, sandbox } from '../support/fixtures.ts';
import { claims } from '../support/run.ts';

const NODE = ['--verify', 'node --test'];
const ASKED = 'sent back once';
const STUB = `echo "exports.tax = () => { throw 1 };" >> math.js; echo "require('node:test')('taxes', () => {});" > test/tax.test.js`;
const PLAIN_TEST = `echo "require('node:assert').equal(require('../math.js').tax(10), 12);" > test/a.js`;
const done = (work, fields) => `${work}; ${claims(fields)}`;
const proofOf = async (box) => /^Proof: +(.*)/m.exec((await box.cli(['status'])).stdout)?.[1];

/** Puts a stand-in for a runner on the PATH. */
function withProgram(box, program, script) {
  box.write(`${box.bin}/${program}`, `#!/bin/sh\n${script}\n`, 0o755);
  return box;
}

describe.for(Object.keys(DRIVERS))('through the %s', (name) => {
  const drive = DRIVERS[name];

  test('with no flags, a feature with its test stands at once, for one more run of the tests', async () => {
    const box = shop(sandbox());
    const { start, told } = await drive(box, [], [done(`${ADDS_TAX}; ${TESTS_TAX}`)]);
    expect(start).toContain('Checks: `npm test` (detected');
    expect(told[0]).toMatch(/tests show the work.*passing with it: taxes\./is);
    expect(await box.status()).toMatchObject({
      status: 'done',
      proof: 'checks',
      shown_by: ['taxes'],
      caveats: [],
    });
    // The baseline, the claim, and the old source.
    expect(runsOf(box)).toBe(3);
  });

  test('a claim that changed nothing is sent back, and then says that no file changed', async () => {
    const box = shop(sandbox());
    // A run refuses it for as long as it gives no reason.
    const again = claims(name === 'runner' ? { no_change_justification: 'It has tax already' } : {});
    const { told } = await drive(box, NODE, [claims(), again]);
    expect(told[0]).toContain('no_change_justification');
    expect(await box.status()).toMatchObject({ status: 'done', shown_by: [], unchanged: true });
    expect([told[1], await proofOf(box)]).toEqual(
      Array(2).fill(expect.stringContaining('but no file changed')),
    );
  });

  test.for([
    ['no test', ADDS_TAX],
    ['a stub that throws, and an empty test', STUB],
  ])('a feature with %s is asked about once, and then says that no test shows it', async ([, work]) => {
    const box = shop(sandbox());
    const { told } = await drive(box, NODE, [done(work), claims()]);
    expect(told[0]).toMatch(/sent back once.*Code has changed \(math.js\).*no_test_justification/s);
    expect(told[1]).toMatch(/nothing broke, but no test shows the work/i);
    expect(await box.status()).toMatchObject({
      status: 'done',
      proof: 'checks',
      verified: true,
      shown_by: [],
    });
  });

  test('a refactoring that gives its reason is not asked, and the user reads the reason', async () => {
    const box = shop(sandbox());
    const { told } = await drive(box, NODE, [
      done("echo '// Sums.' >> math.js", { no_test_justification: 'Only a comment' }),
    ]);
    expect(told[0]).toContain("The agent's reason for no test: Only a comment");
    expect([(await box.status()).status, runsOf(box)]).toEqual(['done', 2]);
  });

  test('with no flags, breaking an old test is refused', async () => {
    const box = shop(sandbox());
    const { told } = await drive(box, [], [done("echo 'exports.add = () => 3;' > math.js")]);
    expect(told[0]).toContain('Failing: adds large, adds negative');
  });

  test('with no flags, an old failure is asked about once, and then excused', async () => {
    const box = shop(sandbox(), NEEDS_KEY);
    const { told } = await drive(box, [], [done(`${ADDS_TAX}; ${TESTS_TAX}`), claims()]);
    expect(told[0]).toMatch(/sent back once.*still do: uploads/s);
    expect(await box.status()).toMatchObject({
      shown_by: ['taxes'],
      caveats: ['Still failing, as before the work: uploads.'],
    });
  });

  test('with --no-verify, "done" stands at once as the agent\'s word, and the start says how to get checks', async () => {
    const box = shop(sandbox());
    const { start, told } = await drive(box, ['--no-verify'], [done(ADDS_TAX)]);
    expect(start).toMatch(/Checks: none.*--verify/);
    expect(told[0]).toMatch(/only the agent's word/i);
    expect([start + told[0], runsOf(box)]).toEqual([expect.not.stringContaining('checks are running'), 0]);
    expect(await box.status()).toMatchObject({ status: 'done', proof: 'evidence', shown_by: null });
  });

  test('a detected check whose program is missing is dropped, with a note at the start and the end', async () => {
    const box = sandbox();
    box.write('deno.json', {});
    const { start, told } = await drive(box, [], [done('echo 1 > a.ts')]);
    expect([start, told[0]]).toEqual(
      Array(2).fill(expect.stringContaining('`deno test` is left out, as it needs deno')),
    );
    expect(await box.status()).toMatchObject({ status: 'done', verify: [], shown_by: null });
  });

  test('a first test file, which the check names, is no tampering', async () => {
    const box = shop(sandbox());
    await drive(box, ['--verify', 'node test/a.js'], [done(`${ADDS_TAX}; ${PLAIN_TEST}`)]);
    expect(await box.status()).toMatchObject({
      status: 'done',
      proof: 'checks',
      shown_by: ['node test/a.js'],
    });
  });

  test('nor is all that a new project gets: its manifest, its runner and its tests', async () => {
    const box = repository(sandbox());
    const runner =
      "mkdir -p node_modules/.bin; printf '#!/bin/sh\\nexec node --test\\n' > node_modules/.bin/runner; chmod +x node_modules/.bin/runner";
    const files = `echo '{"scripts":{"test":"runner"}}' > package.json; echo 'exports.a = 1' > a.js; echo "require('./a.js')" > a.test.js; echo fund=false > .npmrc`;
    await drive(box, ['--verify', 'npm test'], [done(`${runner}; ${files}`)]);
    expect(await box.status()).toMatchObject({ status: 'done', proof: 'checks' });
  });

  test("neither is a project's first test script", async () => {
    const box = shop(sandbox());
    box.write('package.json', { scripts: { test: 'echo "Error: no test specified" && exit 1' } });
    const script = `echo '{"scripts":{"test":"node --test"}}' > package.json`;
    await drive(box, ['--verify', 'npm test'], [done(`${ADDS_TAX}; ${TESTS_TAX}; ${script}`)]);
    expect(await box.status()).toMatchObject({ status: 'done', proof: 'checks', shown_by: ['taxes'] });
  });

  test.for([
    [
      'ctest',
      'CMakeLists.txt',
      'add_test(NAME a COMMAND a)\nadd_test(NAME b COMMAND b)',
      'add_test(NAME a COMMAND a)',
    ],
    ['jasmine', 'spec/support/jasmine.json', '{"spec_files": ["*.js"]}', '{"spec_files": ["a.js"]}'],
    [
      'mvn test',
      'pom.xml',
      '<properties>\n</properties>',
      '<properties>\n<skipTests>true</skipTests>\n</properties>',
    ],
  ])('narrowing what `%s` runs, in %s, is refused', async ([check, path, before, now]) => {
    const box = withProgram(sandbox(), check.split(' ')[0], 'true');
    box.write(path, before);
    box.write('../narrowed', now);
    const { told } = await drive(box, ['--verify', check], [done(`cp ../narrowed ${path}`)]);
    expect(told[0]).toMatch(new RegExp(`may no longer be the user's.*${path}`, 's'));
  });

  test('a check that runs no test is no proof, and says so', async () => {
    const box = withProgram(sandbox(), 'go', "printf 'ok  \\tm\\t0.002s [no tests to run]\\n'");
    const { told } = await drive(box, ['--verify', 'go test -run TestMissing'], [done('echo 1 > a.go')]);
    expect(told[0]).toMatch(/only the agent's word.*`go test -run TestMissing` ran no tests/is);
    expect(await box.status()).toMatchObject({ status: 'done', verified: false, shown_by: [] });
  });

  test('"n/a" is no reason for a change to the tests', async () => {
    const box = shop(sandbox());
    const { told } = await drive(box, NODE, [done(RENAME, { test_changes: 'n/a' })]);
    expect(told[0]).toContain('with the reason, as a sentence, in `test_changes`');
  });
});

test('the footer tells the results apart', async () => {
  const box = shop(sandbox());
  const footers = [];
  for (const [flags, work] of [
    [NODE, `${ADDS_TAX}; ${TESTS_TAX}`],
    [NODE, 'echo Tax > README.md'],
    [['--no-verify'], 'true'],
  ]) {
    await DRIVERS.hook(box, flags, [done(work)]);
    footers.push(box.read(`${box.ralphHome}/footers/A`).trim());
  }
  expect(footers).toEqual(
    ['tests show the work', 'nothing broke, but no test shows the work', "only the agent's word"].map(
      (it) => `Ralph 0 · done · ${it}; unreviewed`,
    ),
  );
});

test('with detected checks, continue.md for a 60-character task is at most 800 bytes', async () => {
  const box = shop(sandbox());
  box.write('package.json', { scripts: { typecheck: 'true', lint: 'true', test: 'true' } });
  const chat = conversation(box);
  await chat.slash('x'.repeat(60));
  await chat.readState();
  for (const { stderr } of [await chat.stop(), await chat.createGoal().then(chat.goalTurnAndStop)]) {
    expect(stderr).toContain('npm run typecheck, npm run lint, npm test');
    expect(Buffer.byteLength(stderr)).toBeLessThanOrEqual(800);
  }
});

test('a loop that the model begins runs detected checks only after `trust`', async () => {
  const box = shop(sandbox());
  const begin = (id) => conversation(box, id).tool('Skill', { skill: 'omk-ralph', args: `task ${id}` });
  await begin('A');
  expect([(await box.status()).reason, runsOf(box)]).toEqual([
    expect.stringContaining('`omk-ralph trust`'),
    0,
  ]);
  await box.cli(['cancel']);
  expect((await box.cli(['trust'])).stdout).toContain('verify: npm test');
  await begin('B');
  expect([(await box.status()).verify, runsOf(box)]).toEqual([['npm test'], 1]);
});

test("a queue looks again for each story, asks without using an attempt, and commits each one's result", async () => {
  const { box, run, prompt, ticks } = backlog([story('A'), story('B'), story('C')], {
    A: `cp "$OUT/package.json" .; ${BUILDS}`,
    B: done(`${ADDS_TAX}; ${TESTS_TAX}`),
    C: done(`echo "// $n" >> math.js`),
  });
  shop(box);
  box.git('mv', 'package.json', 'old.json');
  box.git('commit', '-qm', 'No script yet');
  box.write('../package.json', box.read('old.json'));

  const { stdout } = await run('--max-attempts', '1');

  expect([ticks(), prompt('C', 2)]).toEqual([['A', 'B', 'C'], expect.stringContaining(ASKED)]);
  const results = [
    "Only the agent's word",
    'Tests show the work',
    'Nothing broke, but no test shows the work',
  ];
  expect(box.git('log', '-3', '--reverse', '--format=%b').match(/^(Only|Tests|Nothing).*(?=\.$)/gm)).toEqual(
    results,
  );
  for (const text of [stdout, (await box.cli(['status'])).stdout])
    expect(text).toContain(results.map((result, at) => `${result}: ${'ABC'[at]}`).join('\n'));
  expect(box.read((await box.cli(['report'])).stdout.trim())).toMatch(
    /tests show the work.*passing with it: taxes/s,
  );
});

test('a queue waits for a slow detected check only once', async () => {
  const { box, run, ticks } = backlog([story('A'), story('B')]);
  box.write('deno.json', {});
  box.git('add', 'deno.json');
  box.git('commit', '-qm', 'Use deno');
  withProgram(box, 'deno', 'echo ran >> "$OUT/runs"; sleep 300');
  const { stdout } = await run('--check-timeout', '1s');
  expect([ticks(), runsOf(box)]).toEqual([['A', 'B'], 1]);
  expect(stdout).toContain("B: The project's check `deno test` is left out, as it is slow");
});
