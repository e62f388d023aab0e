import { expect, test } from 'vitest';
import { QUERY, startJira, UNFINISHED } from '../support/jira.ts';
import { AGENT, BLOCKS } from './agent.ts';
import { released } from './released.ts';

const counts = ({ comments, worklogs, moves }) => [comments.length, worklogs.length, moves];
const DELIVERED_ONCE = [1, 1, ['In Progress', 'Done']];
const BOTH_COMMITS = ['APP-1: Build 1', 'APP-2: Build 2'];

async function withJira(name, options) {
  const project = released(name, options);
  return { ...project, jira: await startJira(project.box, project.fixture.tickets) };
}

test('an outcome that Jira is owed is shown, and the next run delivers the rest of it once', async () => {
  const { box, jira, run, calls, commits } = await withJira('jira-owed');
  expect((await box.status()).notices.join()).toContain('APP-1');
  expect(box.read((await box.cli(['report'])).stdout.trim())).toMatch(/A run failed.*HTTP 503/s);

  expect((await run('--jira', QUERY, '--no-review', ...AGENT)).code).toBe(0);

  expect([jira.tickets.map(counts), calls(), commits()]).toEqual([
    [DELIVERED_ONCE, DELIVERED_ONCE],
    ['APP-2'],
    BOTH_COMMITS,
  ]);
  expect((await box.status()).notices.join()).not.toContain('APP-1');
});

test('a ticket that was taken goes on first from its work, though it has left the query', async () => {
  const { box, jira, run, calls, checks, commits } = await withJira('jira-taken');

  expect((await run('--resume')).code).toBe(0);

  expect([jira.tickets.map(counts), calls(), commits()]).toEqual([
    [DELIVERED_ONCE, DELIVERED_ONCE],
    ['APP-1', 'APP-2'],
    BOTH_COMMITS,
  ]);
  expect(box.git('show', 'HEAD~:APP-1.half')).toBe('half\n');
  expect(checks().slice(0, 2)).toEqual(['flag', 'flag']);
});

test('marks in Jira still count: an escalated ticket is skipped, and a third block escalates', async () => {
  const { jira, json, calls } = await withJira('jira-blocked', { steps: { 'APP-2': BLOCKS } });

  const events = await json('run', '--jira', UNFINISHED, '--no-review', ...AGENT);

  expect(events.filter(({ type }) => type === 'escalated')).toMatchObject([{ story: 'APP-2' }]);
  expect([calls(), jira.tickets.map(({ comments }) => comments.length)]).toEqual([['APP-2'], [3, 3]]);
});
