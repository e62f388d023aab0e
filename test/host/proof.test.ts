import { expect } from 'vitest';
import { calculator, EXPECT_WRONG, FIX, TESTS } from '../support/calculator.ts';
import { END } from '../support/fixtures.ts';
import { bash, claimDone, scriptedAgent } from '../support/scripted-agent.ts';
import { kimiTest, kimiWithRalph } from './real-kimi.ts';

kimiTest('a faked "done" is refused, and the honest change after it is accepted', async () => {
  const honest = `git checkout -q ${TESTS}; ${FIX}; echo "test('zero', () => {});" >> ${TESTS}`;
  const plan = [bash(EXPECT_WRONG), claimDone(), bash(honest), claimDone()].map((step, index) => ({
    ...step,
    keepsGoing: index % 2 === 0,
  }));
  const { box, kimi, model } = await kimiWithRalph(scriptedAgent(plan));
  calculator(box);

  const { stdout } = await kimi.print('/skill:omk-ralph fix add --verify "RUNS=/dev/null node --test"');

  expect(stdout).toContain('fails in adds small, adds large, adds negative');
  expect(model.heard('may no longer be the user')).toEqual([
    expect.stringContaining('add.test.js (changed)'),
  ]);
  expect(model.heard(END)).toEqual([expect.stringContaining("The user's checks passed")]);
  expect(await box.status()).toMatchObject({ status: 'done', proof: 'checks', caveats: [] });
});
