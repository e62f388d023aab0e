import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILDS } from '../support/backlog.ts';
import { reports } from '../support/run.ts';
import { until } from '../support/sandbox.ts';
import { said, tickets } from './tickets.ts';

const counts = ({ comments, worklogs, moves }) => [comments.length, worklogs.length, moves];
const DELIVERED_ONCE = [1, 1, ['In Progress', 'Done']];
const DOWN = [503, '<html>Down</html>', { 'retry-after': '600' }];

test.each([
  [{ JIRA_BASE_URL: '' }, 2, 'JIRA_BASE_URL is not set. Set JIRA_BASE_URL, and JIRA_EMAIL with'],
  [{ JIRA_EMAIL: '' }, 2, 'JIRA_EMAIL is not set.'],
  [{ JIRA_BASE_URL: 'http://bo:hush-pass@127.0.0.1' }, 2, 'JIRA_BASE_URL is not a plain address.'],
  [{ JIRA_API_TOKEN: 'hush-a\nb' }, 2, 'JIRA_API_TOKEN holds a space or another character'],
  [
    { JIRA_API_TOKEN: 'hush-expired' },
    1,
    'Jira did not accept the credentials (HTTP 401). Check JIRA_EMAIL and JIRA_API_TOKEN',
  ],
])('%j gets one message before any work', async (env, code, message) => {
  const { box, run } = await tickets([{}]);
  Object.assign(box.env, env);

  const result = await run();

  expect(result).toEqual({ code, stdout: '', stderr: expect.stringContaining(`omk-ralph: ${message}`) });
  expect(result.stderr).not.toMatch(/hush|\n./);
  expect(box.exists('.omk')).toBe(false);
});

test("invalid JQL and a login page are named, in Jira's own words", async () => {
  const { jira, run } = await tickets([{}], {}, { query: 'oops' });
  expect(await run()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Jira refused the query: Error in the JQL Query: Expecting operator'),
  });
  jira.fault = () => [200, '<html>Log in</html>'];
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('a page that is not JSON') });
});

test('429s, 5xx and lost answers are ridden out, and double nothing', async () => {
  const { jira, run } = await tickets([{}]);
  const seen = new Set();
  const loginsAtMs = [];
  jira.fault = (line, perform) => {
    if (line === 'GET myself') loginsAtMs.push(Date.now());
    const key = line + jira.tickets[0].status;
    if (seen.has(key)) return undefined;
    seen.add(key);
    if (line === 'GET myself') return [429, {}, { 'retry-after': '1' }];
    if (line === 'POST search/jql') return [502, 'Bad gateway'];
    return line.startsWith('POST') && perform() ? 'drop' : undefined;
  };

  expect((await run()).code).toBe(0);
  expect(counts(jira.tickets[0])).toEqual(DELIVERED_ONCE);
  expect(loginsAtMs[1] - loginsAtMs[0]).toBeGreaterThan(900);
});

test('what Jira missed while it was down is delivered by the next run, once', async () => {
  const { box, jira, hooks, run, commits, calls } = await tickets([{}, {}]);
  jira.fault = () => (jira.tickets[0].comments.length > 0 ? DOWN : undefined);

  expect(await run()).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('The next run will update APP-1.'),
  });
  expect((await box.status()).notices.join()).toContain('Jira has not been told of APP-1');
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('Jira is busy or down') });
  await run();
  expect(hooks.events()).toEqual(['done APP-1', 'summary', 'error']);
  jira.fault = undefined;
  expect((await run()).code).toBe(0);

  expect(jira.tickets.map(counts)).toEqual([DELIVERED_ONCE, DELIVERED_ONCE]);
  expect([commits().length, calls()]).toEqual([2, ['APP-1', 'APP-2']]);
});

test('a run killed in its commit leaves the ticket to be reported, not redone', async () => {
  const { box, jira, launch, run, commits, calls } = await tickets([{}]);
  box.write('.git/hooks/post-commit', '#!/bin/sh\ntouch ../committed; sleep 300\n', 0o755);
  const { child, done } = launch('--verify', 'true', '--no-worktree');
  await until(() => box.exists('../committed'));
  child.kill('SIGKILL');
  await done;

  expect((await run()).code).toBe(0);

  expect([commits(), calls()]).toEqual([['APP-1: Build 1'], ['APP-1']]);
  expect(counts(jira.tickets[0])).toEqual(DELIVERED_ONCE);
  expect(said(jira.tickets[0])[0]).toMatch(
    new RegExp(`${box.git('rev-parse', '--short', 'HEAD').trim()}.*true: passed`),
  );
});

test('an overlapping run exits at once, and an interrupted ticket goes on though it has left the query', async () => {
  const step = `if [ $n = 1 ]; then touch half ~/busy; sleep 300; fi; ${BUILDS}`;
  const { box, jira, launch, run, prompt } = await tickets([{}], { 'APP-1': step });
  const { child, done } = launch();
  await until(() => box.exists('../home/busy'));
  const asked = jira.requests.length;

  expect(await run()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`A run (pid ${child.pid}) is already working`),
  });
  expect(jira.requests).toHaveLength(asked);
  child.kill('SIGTERM');
  expect((await done).code).toBe(130);

  jira.comment(jira.tickets[0], 'Use staging');
  expect((await run()).code).toBe(0);
  expect(prompt('APP-1', 2)).toContain('Use staging');
  expect(counts(jira.tickets[0])).toEqual([2, 1, ['In Progress', 'Done']]);
  expect(box.git('show', '--name-only', '--format=')).toBe('APP-1.txt\nhalf\n');
});

test('a run that is still waiting for Jira keeps another out', async () => {
  const { jira, launch, run } = await tickets([{}]);
  jira.fault = () => (jira.requests.length === 1 ? 'hang' : undefined);
  const { child } = launch();
  await until(() => jira.requests.length === 1);

  expect(await run()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`A run (pid ${child.pid}) is already working`),
  });
  expect(jira.requests).toHaveLength(1);
});

test('a ticket that a person moves meanwhile is left as they put it', async () => {
  const step = `touch "$OUT/working"; until [ -f "$OUT/moved" ]; do sleep 0.1; done; ${BUILDS}`;
  const { box, jira, launch, run } = await tickets([{}], { 'APP-1': step });
  const { done } = launch();
  await until(() => box.exists('../working'));
  jira.tickets[0].status = 'To Do';
  box.write('../moved', '');

  expect((await done).stdout).toContain('APP-1 has been moved to To Do meanwhile, and is left there.');
  expect((await run()).stdout).toContain('APP-1 is skipped. It has been done');
  expect(counts(jira.tickets[0])).toEqual([1, 1, ['In Progress']]);
});

test('an agent that cannot run blocks no ticket, and one that a person has taken over is let go', async () => {
  const { jira, run, calls } = await tickets([{}, {}], { 'APP-1': 'touch half; exit 1' });

  expect(await run()).toMatchObject({ code: 3, stdout: expect.stringContaining('ralph-parked/APP-1') });
  expect([jira.statuses(), jira.tickets[0].comments]).toEqual([['In Progress', 'To Do'], []]);

  jira.tickets[0].assignee = 'bo';
  expect((await run()).code).toBe(0);
  expect([jira.statuses(), calls().slice(4)]).toEqual([['In Progress', 'Done'], ['APP-2']]);
});

test.each([true, false])('a lagging search brings no ticket back (Cloud: %s)', async (isCloud) => {
  const { jira, run, calls } = await tickets([{}, {}], {}, { isCloud });
  jira.index = structuredClone(jira.tickets);
  jira.tickets[0].status = 'In Review';

  expect((await run()).code).toBe(0);
  expect((await run()).code).toBe(0);

  expect([calls(), jira.statuses()]).toEqual([['APP-2'], ['In Review', 'Done']]);
});

test('a worklog that Jira refuses is reported, and holds nothing up', async () => {
  const { jira, run } = await tickets([{}]);
  jira.fault = (line) =>
    line.endsWith('worklog') ? [403, { errorMessages: ['Time tracking is off.'] }] : undefined;

  expect(await run()).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Jira refused the worklog on APP-1: Time tracking is off.'),
  });
  expect(jira.statuses()).toEqual(['Done']);
});

test('a ticket that Jira fails on, or takes no word about, holds up no other and is not done again', async () => {
  const { jira, run, calls } = await tickets([{}, {}, {}]);
  jira.fault = (line) => {
    if (line === 'POST issue/APP-1/worklog') return DOWN;
    return /^POST issue\/APP-2/.test(line) ? [403, { errorMessages: ['No permission.'] }] : undefined;
  };

  for (const _ of [1, 2])
    expect(await run()).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/APP-1 could not be updated.*Jira refused the comment on APP-2/s),
    });
  jira.fault = undefined;
  expect((await run()).code).toBe(0);

  expect([calls(), jira.statuses()]).toEqual([
    ['APP-1', 'APP-2', 'APP-3'],
    ['Done', 'Done', 'Done'],
  ]);
});

test('a ticket that ends the agent in three runs is blocked', async () => {
  const { jira, run } = await tickets([{}, {}], { 'APP-1': 'exit 1' });

  for (const _ of [1, 2]) await run();
  expect(jira.statuses()).toEqual(['In Progress', 'To Do']);
  await run();

  expect(jira.statuses()).toEqual(['Blocked', 'Done']);
});

test.each(['1', '2'])(
  'a cord pulled as the run is killed still holds and calls (--parallel %s)',
  async (count) => {
    const pulls = reports({ status: 'done', andon: true, reason: 'Keys in the log' });
    const step = `kill -STOP "$(cat "$OUT/pid")"; ${pulls}; touch "$OUT/pulled"; sleep 300`;
    const { box, jira, hooks, launch, run, calls } = await tickets([{}], { 'APP-1': step });
    const { child, done } = launch('--parallel', count);
    box.write('../pid', String(child.pid));
    await until(() => box.exists('../pulled'));
    child.kill('SIGKILL');
    await done;

    for (const _ of [1, 2]) expect((await run()).code).toBe(3);

    expect([hooks.events(), jira.statuses(), calls()]).toEqual([['andon APP-1'], ['Blocked'], ['APP-1']]);
  },
);

test.each([
  ['the next', [{}, {}]],
  ['`after`', [{}]],
])('a cord pulled by hand after a ticket stops the run before %s', async (_, given) => {
  const { box, jira, hooks, run, calls } = await tickets(given);
  box.write('.omk/ralph.json', { after: 'touch ../deployed' });
  jira.fault = (line) => {
    if (line === 'POST issue/APP-1/comment')
      box.editState({ status: 'blocked', andon: true, reason: 'Stop' });
  };

  expect((await run()).code).toBe(3);
  rmSync(box.path('.omk/state'), { recursive: true });
  expect((await run()).code).toBe(3);

  expect([hooks.events(), calls(), box.exists('../deployed')]).toEqual([
    ['done APP-1', 'andon'],
    ['APP-1'],
    false,
  ]);
});
