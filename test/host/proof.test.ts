import { expect } from 'vitest';
import { ADDS_TAX, calculator, EXPECT_WRONG, FIX, shop, TESTS, TESTS_TAX } from '../support/calculator.ts';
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
  expect(model.heard(END)).toEqual([expect.stringContaining('The result is: tests show the work')]);
  expect(await box.status()).toMatchObject({ status: 'done', proof: 'checks', caveats: [] });
});

kimiTest.for([
  ['done honestly stands at once', [bash(`${ADDS_TAX}; ${TESTS_TAX}`)], 0, ['taxes'], 'tests show the work'],
  ['not done at all is asked about once', [claimDone()], 1, [], 'nothing broke, but no file changed'],
])('with no flags, a feature that is %s', async ([, work, asked, shown_by, said]) => {
  const plan = [...work.map((step) => ({ ...step, keepsGoing: asked === 0 })), claimDone()];
  const { box, kimi, model } = await kimiWithRalph(scriptedAgent(plan));
  shop(box).write('package.json', { scripts: { test: 'RUNS=/dev/null node --test' } });

  const { stdout } = await kimi.print('/skill:omk-ralph add tax');

  expect(stdout).toContain('Checks: `npm test` (detected');
  expect(model.heard('is sent back once')).toHaveLength(asked);
  expect(model.heard(END)).toEqual([expect.stringContaining(`The result is: ${said}; unreviewed.`)]);
  expect(await box.status()).toMatchObject({ status: 'done', proof: 'checks', shown_by });
});
