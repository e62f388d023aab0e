import { expect, test } from 'vitest';
import { calculator } from '../support/calculator.ts';
import { sandbox } from '../support/fixtures.ts';

test("init detects the project's checks, and overwrites nothing", async () => {
  const box = sandbox();
  box.write('package.json', { scripts: { test: 'vitest', lint: 'biome ci', start: 'node .' } });
  box.write('package-lock.json', {});
  box.write('.omk/guardrails.md', 'Mine');

  expect((await box.cli(['init'])).stdout).toContain('Kept .omk/guardrails.md');

  expect(JSON.parse(box.read('.omk/ralph.json'))).toEqual({
    verify: ['npm run lint', 'npm test'],
  });
  expect([box.read('.omk/guardrails.md'), (await box.status()).backlog.total]).toEqual(['Mine', 0]);
});

test('init tries what it chose, and says how each check fares', async () => {
  const box = calculator(sandbox());
  box.write('package.json', { scripts: { typecheck: 'true', lint: 'no-such-linter', test: 'node --test' } });
  expect((await box.cli(['init'])).stdout).toMatch(
    /typecheck`…\n +It passes\..*lint`…\n +It needs no-such-linter.*test`…\n +It fails in adds small.*change "verify"/s,
  );
});

test('story add, edit and list keep the backlog in its dialect', async () => {
  const box = sandbox();
  box.write('prd.json', { version: 1, stories: [{ id: 'T-09', title: 'Old', priority: 4, passes: true }] });

  expect(
    (
      await box.cli([
        'story',
        'add',
        "Bo's",
        '"new"',
        '--accept',
        'works',
        '--verify',
        'make',
        '--no-test-writes',
      ])
    ).stdout,
  ).toBe('Added T-10.\n');
  await box.cli(['story', 'edit', 'T-09', '--reopen', '--depends-on', 'T-10']);

  expect(JSON.parse(box.read('prd.json')).stories).toEqual([
    { id: 'T-09', title: 'Old', priority: 4, passes: false, dependsOn: ['T-10'] },
    {
      id: 'T-10',
      title: `Bo's "new"`,
      description: '',
      acceptanceCriteria: ['works'],
      priority: 5,
      passes: false,
      validationCommand: 'make',
      noTestWrites: true,
    },
  ]);
  expect((await box.cli(['story', 'list'])).stdout).toBe(
    `ready   T-10: Bo's "new"\nwaiting T-09: Old (after T-10)\n`,
  );
});

test.for([
  [['story', 'add', 'x', '--id', 'A'], 'was not changed, because then two stories both have the id "A".'],
  [['story', 'edit', 'A', '--depends-on', 'A'], 'in a circle: A → A.'],
  [['story', 'edit', 'Z', '--priority', '1'], 'has no story "Z"'],
  [['story', 'edit', 'A'], 'nothing to change'],
  [['run', 'x', '--parallel', '2'], 'go with --backlog'],
  [['run', '--backlog', '--parallel', '2', '--no-commit'], 'cannot go with --no-commit'],
  [['run', '--backlog', 'other.json'], 'other.json does not exist'],
])('%j is refused, and changes nothing', async ([args, why]) => {
  const box = sandbox();
  box.write('prd.json', { userStories: [{ id: 'A', title: 'a' }] });
  const before = box.read('prd.json');
  expect(await box.cli(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
  expect([box.read('prd.json'), box.exists('.omk')]).toEqual([before, false]);
});
