import { readdirSync, utimesSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, inject, test } from 'vitest';
import { backlog, story } from '../support/backlog.ts';
import { openBrowser } from '../support/browser.ts';
import { startedLoop } from '../support/conversation.ts';
import { compiledSandbox } from '../support/fixtures.ts';
import { claims, reports } from '../support/run.ts';
import { runScriptedBacklog } from './scripted-backlog.ts';

const MARKUP = `</title><script>document.title='hit'</script><img src="x.png"> &amp;`;
const ESCAPES = '\x1b[31m\x1b]0;title\x07\x9b2J';
const hostile = (name) => `${name} ${MARKUP}${ESCAPES} ${'w'.repeat(80)}`;
const CONTROL = /[^\P{Cc}\t\n]/u;
const reportOf = async (box, ...flags) => box.read((await box.cli(['report', ...flags])).stdout.trim());

test.skipIf(!inject('chromium'))(
  'a night reads in order in a browser, as text, on a phone, in light and dark',
  async () => {
    const names = ['title', 'summary', 'evidence', 'decision', 'blocker', 'feedback'];
    const { box, run } = await runScriptedBacklog(
      Object.fromEntries(names.map((name) => [name, hostile(name)])),
    );
    const file = (await box.cli(['report'])).stdout.trim();
    const page = await (await openBrowser(box, inject('chromium'))).newPage({
      viewport: { width: 360, height: 740 },
    });
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));

    await page.goto(pathToFileURL(file).href);

    const section = (title) =>
      page.locator('section', { has: page.getByRole('heading', { name: title, exact: true }) });
    const textOf = (title) => section(title).innerText();
    expect(await page.locator('h2').allInnerTexts()).toEqual([
      'Needs you',
      'Finished',
      'Timeline',
      'Failures by class',
      'Reviews',
      'Decisions',
      'Commits',
    ]);
    expect(await textOf('Needs you')).toMatch(/Parked B: Build B\s+blocker .*ralph-parked\/B/s);
    const commit = box.git('rev-parse', '--short=7', 'HEAD').trim();
    expect(await textOf('Finished')).toMatch(
      new RegExp(
        `A: title .*summary .*the work[^\n]*sh ../check.sh\\s+reviewer shipped\\s+commit ${commit}.*evidence `,
        's',
      ),
    );
    expect(await section('Timeline').locator('.tag').allInnerTexts()).toEqual([
      'check failed',
      'sent back by the reviewer',
      'done',
      'blocked',
    ]);
    expect(await section('Timeline').getByRole('img').nth(2).getAttribute('aria-label')).toMatch(
      /^work .*, checks .*, review .*, commit /,
    );
    expect(await textOf('Failures by class')).toMatch(/type error\s+1/);
    expect(await textOf('Reviews')).toContain(`REVISE I looked feedback ${MARKUP}`);
    expect(await textOf('Decisions')).toContain(`confidence 40 decision ${MARKUP}`);
    expect(await textOf('Commits')).toContain(`${commit} A: title ${MARKUP}`);

    expect([requests.length, await page.locator('script, img').count()]).toEqual([1, 0]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    const brightness = async () =>
      Number(/\d+/.exec(await page.evaluate('getComputedStyle(document.body).backgroundColor')));
    expect(await brightness()).toBeGreaterThan(200);
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await brightness()).toBeLessThan(50);

    const commands = [
      ['status'],
      ['log'],
      ['log', '--json'],
      ['log', '--prompt', '3'],
      ['story', 'list'],
      ['story', 'list', '--json'],
    ];
    const printed = await Promise.all(commands.map((args) => box.cli(args)));
    for (const text of [box.read(file), run.stdout, ...printed.map(({ stdout }) => stdout)])
      expect(text).not.toMatch(CONTROL);
  },
);

test("a conversation's loop is reported with the proof that it has, and its andon comes first", async () => {
  const { box, chat, claimDone } = await startedLoop('first task');
  claimDone();
  await chat.stop();
  expect(await reportOf(box)).toMatch(/Nothing needs you.*first task.*only the agent.*s word.*not reviewed/s);

  await box.cli(['log', '--mark', 'bedtime']);
  await chat.slash('stuck task');
  box.editState({ status: 'blocked', reason: 'I need the schema' });
  await chat.stop();
  await chat.slash('second task');
  box.editState({ status: 'blocked', andon: true, reason: 'The disk is full of keys' });
  await chat.stop();

  const page = await reportOf(box, '--since', 'bedtime', '--output', '../night.html');
  expect(page).toMatch(
    /<code>omk-ralph resume.*Needs you.*Andon.*second task.*The disk is full of keys.*Nothing was finished/s,
  );
  expect(page).toMatch(/Needs you.*full of keys.*stuck task.*Another task has taken its place/s);
  expect(page).not.toContain('first task');
});

test('an empty project and a damaged history still get a page, and a bad place is refused', async () => {
  const box = compiledSandbox();
  expect(await reportOf(box)).toContain('No iterations in this period.');
  box.write('.omk/state/history.jsonl', '{"type":"iteration","at":"2026-01-31T00:00:00Z"}\n{"type":"itera');
  expect(await reportOf(box)).toContain('No iterations in this period.');
  expect(await box.cli(['report', '--output', '.'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is not a regular file'),
  });
});

test('a conversation that has gone quiet needs you, and a reopened loop is not finished', async () => {
  const { box, chat, claimDone } = await startedLoop();
  claimDone();
  await chat.stop();
  box.editState({ status: 'active' });
  await chat.stop();
  expect(await reportOf(box)).toMatch(/Nothing needs you.*Still working.*last active.*Nothing was finished/s);

  const old = new Date(Date.now() - 3_600_000);
  const folder = `${box.ralphHome}/conversations`;
  utimesSync(`${folder}/${readdirSync(folder)[0]}`, old, old);
  box.editState({ updated_at: old.toISOString() });

  const page = await reportOf(box);
  expect(page).toMatch(/Needs you.*Quiet.*waiting for an approval/s);
  expect(page).not.toContain('Still working');
});

test('what was blocked stays in the report after other work, until it is put right', async () => {
  const blocks = reports({ status: 'blocked', blocker_reason: 'I need a key' });
  const { box, run } = backlog([story('A')], { A: blocks });
  const runTask = (task, step) => box.cli(['run', task, '--no-review', '--agent-command', step]);
  const needs = async () => /Needs you(.*)Finished/s.exec(await reportOf(box))[1];
  await run();
  box.write(
    '.omk/state/history.jsonl',
    box.read('.omk/state/history.jsonl').replace(/"at":"\d{4}/g, '"at":"2020'),
  );
  await runTask('task one', blocks);
  await runTask('task two', `touch dirt; ${claims()}`);
  await run('--no-worktree');

  expect(await needs()).toMatch(
    /Failed.*uncommitted changes: dirt.*Parked.*A: Build A.*Blocked.*task one.*I need a key/s,
  );

  box.write('prd.json', { userStories: [story('A', { passes: true })] });
  await runTask('task one', `touch more; ${claims()}`);
  expect(await needs()).toContain('Nothing needs you');
});
