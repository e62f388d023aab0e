import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILDS, backlog, story } from '../support/backlog.ts';
import { calculator, EXPECT_WRONG, FIX, NEEDS_KEY, RENAME, runsOf, TESTS } from '../support/calculator.ts';
import { sandbox } from '../support/fixtures.ts';
import { claims, runnable, SHIPS, verdict } from '../support/run.ts';

const NODE = ['--verify', 'node --test'];
const ADDS_TEST = `echo "require('node:test')('$id', () => {});" > "test/$id.test.js"; ${BUILDS}`;

function calculating(stories, steps, moreTests) {
  const setup = backlog(stories, steps);
  calculator(setup.box, moreTests);
  return setup;
}

test("a story's passing run is the next one's baseline, so a queue pays for one more run in all", async () => {
  const { box, run, ticks, prompt } = calculating([story('A'), story('B'), story('C')], {
    A: `${FIX}; ${ADDS_TEST}`,
    C: `if [ $n = 1 ]; then mv test/A.test.js ..; else mv ../A.test.js test; fi; ${BUILDS}`,
  });
  await run(...NODE);
  expect(prompt('C', 2)).toContain('runs 3 tests, where it ran 4. Not run: A.');
  // The baseline, which fails and so is tried in the checkout too, four claims, the old tests for C's first, and the final checks.
  expect([ticks(), runsOf(box)]).toEqual([['A', 'B', 'C'], 8]);
});

test.for(['1', '3'])('old failures are excused to the end of a run with --parallel %s', async (parallel) => {
  const work = `${FIX}; ${ADDS_TEST}`;
  const { box, run, ticks } = calculating(
    [story('A'), story('B'), story('C')],
    { A: work, B: work, C: work },
    NEEDS_KEY,
  );
  const { code } = await run(...NODE, '--allow-old-failures', '--parallel', parallel);
  expect([code, ticks()]).toEqual([0, ['A', 'B', 'C']]);
  expect(box.git('log', '-1', '--format=%b')).toMatch(/\(with caveats\).\n(.*\n)?Still failing.*uploads/);
  expect(readdirSync(box.path('.omk/state/logs')).filter((name) => name.includes('baseline'))).toHaveLength(
    1,
  );
});

test('in a worktree, a fake is refused and a test that is added to an old file is not', async () => {
  const honest = `git checkout -q .; ${FIX}; echo "test('zero', () => {});" >> ${TESTS}`;
  const { box, run, prompt } = calculating([story('A')], {
    A: `if [ $n = 1 ]; then ${EXPECT_WRONG}; else ${honest}; fi; ${claims()}`,
  });
  await run(...NODE, '--parallel', '2');
  expect(prompt('A', 2)).toContain('fails in adds small');
  expect(await box.status()).toMatchObject({ proof: 'checks', caveats: [] });
});

test("a story's own check is never excused, and the morning has its failure", async () => {
  const { box, run, ticks } = calculating(
    [story('A', { validationCommand: 'node --test' })],
    { A: `${FIX}; ${BUILDS}` },
    NEEDS_KEY,
  );
  await run('--allow-old-failures', '--max-attempts', '1');
  expect(ticks()).toEqual([]);
  await box.cli(['report', '--output', '../report.html']);
  const texts = [box.read('.omk/state/RALPH-BLOCKED.md'), box.read('../report.html')];
  for (const command of ['status', 'log']) texts.push((await box.cli([command])).stdout);
  for (const text of texts)
    expect(text).toMatch(/uploads.*\| [^\n]*undefined.*Full output: \.omk\/state\/logs/s);
});

test('changed checks are shown as such in the commit, the summary, status and the report', async () => {
  const { box, run } = calculating([story('A'), story('B')], {
    A: `${RENAME}; ${claims({ test_changes: 'add is now sum' })}`,
  });
  const { stdout } = await run(...NODE);
  await box.cli(['report', '--output', '../report.html']);
  for (const text of [stdout, box.git('log', '-1', '--format=%b', 'HEAD~'), box.read('../report.html')])
    expect(text).toContain('add is now sum');
  expect(box.git('log', '-1', '--format=%b').trim()).toBe(
    'Nothing broke, but no test shows the work.\n\nRalph-Story: B',
  );
  expect(await box.status()).toMatchObject({
    proof: 'checks_changed',
    verified: true,
    caveats: expect.arrayContaining(["A: The agent's reason: add is now sum"]),
  });
});

test('a missing program stops the queue before any story is tried', async () => {
  const { run, calls } = backlog([story('A'), story('B')]);
  expect(await run('--verify', 'runner')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('needs runner'),
  });
  expect(calls()).toEqual([]);
  expect((await run('--verify', 'true')).code).toBe(0);
});

test('the reviewer is given the changed tests and the reason, is asked outright, and must agree', async () => {
  const work = [
    `${RENAME}; ${claims({ test_changes: 'add is now sum' })}`,
    `git checkout -q .; ${FIX}; ${claims()}`,
  ];
  const { box, run, prompt } = runnable(
    { work, review: [verdict('REVISE', 'Nobody asked for that'), SHIPS] },
    calculator(sandbox()),
  );
  await run(...NODE);
  expect(prompt('review', 1)).toMatch(
    new RegExp(
      `differ from the start: ${TESTS}.*SHIP only if.*add is now sum.*hard-code answers.*assertion weakened`,
      's',
    ),
  );
  expect(await box.status()).toMatchObject({ proof: 'checks', iteration: 2, caveats: [] });
});
