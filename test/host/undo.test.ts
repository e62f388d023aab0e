import { expect } from 'vitest';
import { workIn } from '../support/files.ts';
import { END, repository } from '../support/fixtures.ts';
import { bash, claimDone, scriptedAgent } from '../support/scripted-agent.ts';
import { LOST, WIPE, withUsersWork } from '../support/users-work.ts';
import { kimiTest, kimiWithRalph } from './real-kimi.ts';

kimiTest('a wipe in a loop is told to the agent and the user, and undone', async () => {
  const { box, kimi, model } = await kimiWithRalph(
    scriptedAgent([bash(`${WIPE}; echo x > new`), claimDone()]),
  );
  const before = workIn(withUsersWork(repository(box)).project);

  await kimi.print('/skill:omk-ralph tidy up');

  expect(model.heard(`since this loop began: ${LOST.join(', ')}`)).not.toEqual([]);
  expect(model.heard(END)).toEqual([expect.stringContaining('omk-ralph undo 1 --lost')]);
  expect((await box.cli(['undo'])).code).toBe(0);
  expect(workIn(box.project)).toEqual(before);
});
