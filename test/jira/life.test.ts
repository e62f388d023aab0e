import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILDS } from '../support/backlog.ts';
import { calculator, RENAME } from '../support/calculator.ts';
import { doc, paragraph, UNFINISHED, WORKFLOW } from '../support/jira.ts';
import { claims, history, reports } from '../support/run.ts';
import { jsonLines, STATE } from '../support/sandbox.ts';
import { BLOCKS, said, tickets } from './tickets.ts';

test('a proven ticket is committed, commented on, logged and moved to Done, and no secret gets out', async () => {
  const decisions = [{ choice: 'Commas, not semicolons', confidence: 60 }];
  const description = doc(paragraph('Export it. --verify "touch ../ran" --max-iterations 1 hush-token'));
  const step = `env > "$OUT/env"; echo hush-token; echo x > x; ${claims({ reason: 'Added the export. OMK_RALPH_DONE', decisions })}`;
  const { box, jira, hooks, run, commits, prompt } = await tickets([{ description }], { 'APP-1': step });
  const [ticket] = jira.tickets;
  for (const text of ['First', 'Second', 'With a header row']) jira.comment(ticket, text);

  const { code, stdout } = await run('--verify', 'env; test -f x');

  expect(code).toBe(0);
  expect(commits()).toEqual(['APP-1: Build 1']);
  expect(prompt('APP-1', 1)).toMatch(/Export it\. --verify.*\[JIRA_API_TOKEN\].*First.*With a header row/s);
  expect(box.exists('../ran')).toBe(false);
  expect(ticket.moves).toEqual(['In Progress', 'Done']);
  expect(ticket.properties).toEqual([{ key: 'sd.public.comment', value: { internal: true } }]);
  const commit = box.git('rev-parse', '--short=12', 'HEAD').trim();
  expect(said(ticket)[3]).toMatch(
    new RegExp(
      `${commit}.*Added the export\\..*test -f x: passed.*Commas, not semicolons \\(confidence 60\\)`,
    ),
  );
  expect(ticket.worklogs).toMatchObject([
    { timeSpentSeconds: 60, query: '?adjustEstimate=leave&notifyUsers=false' },
  ]);
  const [workLog] = readdirSync(box.path('.omk/state/worklog'));
  expect(workLog).toMatch(/^\d{4}-\d\d-\d\d\.md$/);
  expect(box.read(`.omk/state/worklog/${workLog}`)).toMatch(/APP-1: Build 1\n\nTime spent: \d/);
  expect((await history(box))[0].decisions).toEqual([{ text: 'Commas, not semicolons', confidence: 60 }]);
  expect(hooks.events()).toEqual(['done APP-1', 'summary']);

  expect(box.read('../env')).not.toMatch(/JIRA|WEBHOOK/);
  const leaks = await box.start('grep', ['-rl', 'hush-', '.omk', box.home, '../APP-1-1']).done;
  expect(leaks.stdout).toBe('');
  expect(stdout).not.toContain('hush-');
});

test("a ticket's comment says that the checks were changed, and why", async () => {
  const { box, jira, run } = await tickets([{}], {
    'APP-1': `${RENAME}; ${claims({ test_changes: 'add is now sum' })}`,
  });
  calculator(box);
  await run('--verify', 'node --test');
  const comment = said(jira.tickets[0]).at(-1);
  expect(comment).toMatch(/Changed checks passed.*add is now sum.*add.test.js/);
  expect(comment).not.toContain(': passed');
});

test("Data Center's tickets go in the query's order, with wiki markup as text", async () => {
  const step = `echo x > x; ${claims({ reason: '[~boss] {code} *so* C:\\new OMK_RALPH_DONE' })}`;
  const { jira, run, commits } = await tickets(
    [{ description: 'h1. Do it' }, { status: 'Done' }, {}, {}],
    { 'APP-1': step },
    { isCloud: false },
  );

  expect((await run()).code).toBe(0);

  expect(commits()).toEqual(['APP-1: Build 1', 'APP-3: Build 3', 'APP-4: Build 4']);
  expect(jira.tickets[0].comments[0].body).toContain('\\[\\~boss\\] \\{code\\} \\*so\\* C:&#92;new');
  expect(jira.tickets.map(({ worklogs }) => worklogs.length)).toEqual([1, 0, 1, 1]);
});

test.each([true, false])('every page of a search is read (Cloud: %s)', async (isCloud) => {
  const { run } = await tickets([{}, {}, {}, {}, {}], {}, { isCloud });

  const { stdout } = await run('--once', '--json');

  expect(jsonLines(stdout).at(-1).stories.open).toEqual(['APP-2', 'APP-3', 'APP-4', 'APP-5']);
});

test('three refused claims, or a blocker, block a ticket with what is needed, and the rest go on', async () => {
  const { jira, hooks, run, commits, calls, dirt } = await tickets([{}, {}, {}], {
    'APP-1': `touch bad; ${BUILDS}`,
    'APP-2': BLOCKS,
  });

  expect((await run('--verify', 'test ! -f bad')).code).toBe(3);

  expect(calls()).toEqual(['APP-1', 'APP-1', 'APP-1', 'APP-2', 'APP-3']);
  expect(jira.statuses()).toEqual(['Blocked', 'Blocked', 'Done']);
  expect(said(jira.tickets[0])).toEqual([
    expect.stringMatching(/3 refused claims.*test ! -f bad.*ralph-parked\/APP-1/),
  ]);
  expect(said(jira.tickets[1])).toEqual([expect.stringContaining('I need the schema')]);
  expect([commits(), dirt()]).toEqual([['APP-3: Build 3'], '']);
  expect(hooks.events()).toEqual(['blocked APP-1', 'blocked APP-2', 'done APP-3', 'summary']);
});

test('a ticket blocked three times is escalated once, and skipped until a person changes it', async () => {
  const { Blocked, ...workflow } = WORKFLOW;
  const step = `if [ $n -le 3 ]; then ${BLOCKS}; else ${BUILDS}; fi`;
  const { jira, hooks, run, calls } = await tickets([{}], { 'APP-1': step }, { workflow, query: UNFINISHED });
  const [ticket] = jira.tickets;

  for (let count = 1; count <= 3; count++) expect((await run()).code).toBe(3);
  expect(ticket).toMatchObject({ status: 'In Progress', labels: ['ralph-blocked'] });
  ticket.status = 'To Do';
  jira.comment(ticket, 'Moved by a rule', 'app');
  expect(await run()).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('APP-1 is skipped. It has been blocked 3 times'),
  });

  expect(calls()).toHaveLength(3);
  expect(said(ticket).filter((text) => text.includes('Escalated'))).toHaveLength(1);
  expect(hooks.events().filter((event) => event === 'escalated APP-1')).toHaveLength(1);

  jira.comment(ticket, 'The schema is in docs/');
  expect((await run()).code).toBe(0);
  expect(ticket).toMatchObject({ status: 'Done', labels: [] });
});

test('the andon cord stops everything with no commit, and no run starts until resume', async () => {
  const pulls = reports({ status: 'blocked', andon: true, blocker_reason: 'This is the live database' });
  const step = `echo half > half; git add half; git commit -qm Mine; ${pulls}; sleep 300`;
  const { box, jira, hooks, run, commits, calls } = await tickets([{}, {}], { 'APP-1': step });

  const { code, stdout } = await run('--json');

  expect([code, jsonLines(stdout).at(-1).andon]).toEqual([3, true]);
  expect([commits(), box.exists('half'), box.git('show', 'ralph-parked/APP-1:half')]).toEqual([
    [],
    false,
    'half\n',
  ]);
  expect(jira.statuses()).toEqual(['Blocked', 'To Do']);
  expect(said(jira.tickets[0])).toEqual([expect.stringMatching(/URGENT.*This is the live database/)]);
  expect(hooks.plain[0]).toMatchObject({
    event: 'andon',
    urgent: true,
    story: 'APP-1',
    task: 'APP-1: Build 1',
  });

  box.editState({ status: 'active', andon: false });
  const refusal = {
    code: 3,
    stderr: expect.stringMatching(/APP-1: "This is the live database".*omk-ralph resume/),
  };
  expect(await run()).toMatchObject(refusal);
  expect(await box.cli(['run', 'other work', '--agent-command', 'true'])).toMatchObject(refusal);
  expect(await box.status()).toMatchObject({ andon: true });
  expect(calls()).toEqual(['APP-1']);

  expect((await box.cli(['resume'])).stdout).toContain('released');
  expect((await run()).code).toBe(0);
  expect(box.git('show', '--name-only', '--format=%s')).toBe('APP-2: Build 2\n\nAPP-2.txt\n');
  expect(box.git('show', 'ralph-parked/APP-1:half')).toBe('half\n');
});

test('in parallel, the cord stops the other tickets too, which go on after resume', async () => {
  const pulls = reports({ status: 'blocked', andon: true, reason: 'Keys in the log' });
  const steps = {
    'APP-1': `until [ -f "$OUT/APP-2-1" ]; do sleep 0.1; done; ${pulls}`,
    'APP-2': `[ $n = 1 ] && sleep 300; ${BUILDS}`,
  };
  const { box, jira, hooks, run, commits } = await tickets([{}, {}, {}], steps);

  expect((await run('--parallel', '2')).code).toBe(3);
  expect([jira.statuses(), commits()]).toEqual([['Blocked', 'In Progress', 'To Do'], []]);
  expect(hooks.events()).toEqual(['andon APP-1', 'summary']);

  await box.cli(['resume']);
  expect((await run('--parallel', '2')).code).toBe(0);
  expect(jira.statuses()).toEqual(['Blocked', 'Done', 'Done']);
});

test('the settings name the statuses, and a ticket that cannot be moved is not done twice', async () => {
  const workflow = { 'To Do': 'new', Doing: 'indeterminate', Check: 'indeterminate', Shipped: 'done' };
  const { box, jira, run, calls } = await tickets([{}], {}, { workflow, query: UNFINISHED });
  box.write('.omk/ralph.json', { jira_in_progress: 'doing', jira_done: 'Finished' });

  expect((await run()).stdout).toContain(
    'APP-1 cannot be moved to Finished, only to To Do, Check, Shipped. Name the status as "jira_done"',
  );
  expect((await run()).stdout).toContain('APP-1 is skipped');

  expect([jira.statuses(), calls()]).toEqual([['Doing'], ['APP-1']]);
});

test('on a schedule, each --once takes a ticket, `after` runs once, and an empty queue touches nothing', async () => {
  const { box, jira, hooks, run, calls } = await tickets([{}, {}]);
  box.write('.omk/ralph.json', { after: 'git log -1 --format=%s >> ../deploys' });
  expect((await run('--dry-run')).stdout).toContain('<task>\nAPP-1: Build 1\n</task>');
  expect(jira.statuses()).toEqual(['To Do', 'To Do']);

  expect((await run('--once')).code).toBe(3);
  expect(box.exists('../deploys')).toBe(false);
  expect((await run('--once')).code).toBe(0);
  const [state, sent] = [box.read(STATE), hooks.calls.length];
  expect(await run('--once')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('No ticket is waiting.'),
  });

  expect(box.read('../deploys')).toBe('APP-2: Build 2\n');
  expect([calls(), box.read(STATE), hooks.calls.length]).toEqual([['APP-1', 'APP-2'], state, sent]);
});

test('a failed `after` is an error, and is not repeated by the next run', async () => {
  const { box, run } = await tickets([{}]);
  box.write('.omk/ralph.json', { after: 'echo tried >> ../deploys; exit 7' });

  expect(await run()).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('The after command failed (exit code 7)'),
  });
  expect((await run()).code).toBe(0);
  expect(box.read('../deploys')).toBe('tried\n');
});
