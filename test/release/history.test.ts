import { expect, test } from 'vitest';
import { released } from './released.ts';

test('the log has every entry and field that the release printed, and its mark', async () => {
  const { fixture, json } = released('history');
  expect(await json('log')).toMatchObject(fixture.log);
  expect((await json('log', '--since', 'bedtime', '--failed')).map(({ number }) => number)).toEqual([2, 4]);
});

test('the saved prompts of the hook, the worker and the reviewer are printed as they were', async () => {
  const { box, fixture } = released('history');
  for (const [which, text] of Object.entries(fixture.prompts)) {
    expect((await box.cli(['log', '--prompt', ...which.split(' ')])).stdout).toBe(text);
  }
});

test('the report shows what was parked, proven, reviewed and decided', async () => {
  const { box } = released('history');
  const page = box.read((await box.cli(['report'])).stdout.trim());
  const commit = box.git('rev-parse', '--short=7', 'HEAD').trim();
  for (const text of [
    'I need the key',
    'ralph-parked/B',
    'Build C',
    commit,
    'test -f C.txt',
    'Add a header',
    'Commas, not tabs',
  ]) {
    expect(page).toContain(text);
  }
});
