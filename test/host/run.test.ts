import { appendFileSync } from 'node:fs';
import { expect } from 'vitest';
import { CONTINUE } from '../support/fixtures.ts';
import { history, REVIEW, survivors } from '../support/run.ts';
import { bash, claimDone, write } from '../support/scripted-agent.ts';
import { bareKimi, kimiTest, kimiWithRalph } from './real-kimi.ts';

const verdict = (decision, feedback) =>
  write(REVIEW, JSON.stringify({ decision, assessment: 'Read', feedback, evidence: ['sum.txt'] }));
const together = (...replies) => ({ tools: replies.flatMap(({ tools }) => tools) });
const ENDS = { text: 'That is all.' };
const inOrder = (replies) => () => ({ delayMs: 0, ...replies.shift() });
const openings = (model) =>
  model.requests.filter(({ news }) => /^You are (the worker|an independent)/.test(news));

kimiTest(
  'a run goes work, failed check, work, REVISE, work, SHIP, each in a fresh context that the hook leaves alone',
  async () => {
    const replies = [
      together(bash('echo 6 > sum.txt; echo FIRST_CHAT'), claimDone()),
      ENDS,
      together(write('sum.txt', '5'), claimDone()),
      ENDS,
      verdict('REVISE', 'add a note'),
      ENDS,
      together(write('note.md', 'Five'), claimDone()),
      ENDS,
      verdict('SHIP'),
      ENDS,
      { text: 'I remember.' },
    ];
    const { box, kimi, model } = await kimiWithRalph(inOrder(replies));
    appendFileSync(
      kimi.config,
      '\n[models.wise]\nprovider = "local"\nmodel = "wise"\nmax_context_size = 262144\n',
    );

    const { code } = await box.cli([
      'run',
      'fix the sum',
      '--verify',
      'cat sum.txt; grep -q 5 sum.txt',
      '--review-model',
      'wise',
    ]);

    expect(code).toBe(0);
    expect(openings(model).map(({ modelName }) => modelName)).toEqual(['m', 'm', 'wise', 'm', 'wise']);
    expect(openings(model).map(({ context, news }) => context === news)).toEqual(Array(5).fill(true));
    expect(model.heard('FIRST_CHAT')).toHaveLength(1);
    expect(model.heard('<output-tail>\n6')).toHaveLength(1);
    expect(model.heard(CONTINUE)).toEqual([]);
    const entries = await history(box);
    expect(entries).toMatchObject([
      { outcome: 'check_failed', tools: { Bash: 1, Write: 1 }, files_changed: ['sum.txt'] },
      { outcome: 'revise' },
      { outcome: 'task_complete', files_changed: ['note.md'] },
    ]);

    await kimi.print('what did you do?', '-S', entries[0].conversation_id);
    expect(model.requests.at(-1).context).toContain('FIRST_CHAT');
  },
);

kimiTest('a run survives 429s, also in mid-turn, and stops at a 401', async () => {
  const replies = [
    { status: 429 },
    bash('touch begun'),
    { status: 429 },
    claimDone(),
    ENDS,
    { status: 401 },
    verdict('SHIP'),
    ENDS,
  ];
  const { box } = await bareKimi(inOrder(replies));

  const { code, stdout, stderr } = await box.cli(['run', 'fix it', '--max-iterations', '1']);
  expect(stdout).toMatch(/trying again in 1s.*trying again in 2s.*review/s);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/cannot log in.*`kimi login`/)]);

  expect((await box.cli(['run', '--resume'])).code).toBe(0);
  expect(box.state()).toMatchObject({ status: 'done', iteration: 1 });
});

kimiTest(
  "a denied push is refused, a subagent's too, and a server that the agent leaves lives only for its phase",
  async () => {
    const replies = [
      bash('sleep 300 > /dev/null 2>&1 & echo $! > ../pids'),
      bash('git push origin main'),
      { tools: [['Agent', { description: 'push', prompt: 'Push it' }]] },
      bash(`echo ${'padding'.repeat(10)} && git push --force origin main:topic`),
      { text: 'It was refused.' },
      bash('git push origin main:allowed && kill -0 $(cat ../pids) && echo STILL_UP'),
      claimDone(),
      ENDS,
    ];
    const { box, model } = await bareKimi(inOrder(replies));
    box.git('init', '-q', '-b', 'main');
    box.git('commit', '-qm', 'Begin', '--allow-empty');
    box.git('init', '-q', '--bare', '../remote');
    box.git('remote', 'add', 'origin', '../remote');

    const { stdout } = await box.cli(['run', 'push it', '--max-iterations', '1']);

    expect(box.git('-C', '../remote', 'branch')).toBe('  allowed\n');
    expect(stdout.match(/denied: /g)).toHaveLength(2);
    expect(model.heard('STILL_UP')).toHaveLength(1);
    expect(survivors(box)).toEqual([]);
  },
);

kimiTest('a worker that ends its turn on a background command is told to wait for it', async () => {
  const slow = {
    command: 'until [ -f ../go ]; do sleep 0.1; done; touch result',
    description: 'slow',
    run_in_background: true,
  };
  const replies = [
    { tools: [['Bash', slow]] },
    { text: 'I will be notified.' },
    bash('touch ../go; until [ -f result ]; do sleep 0.1; done'),
    claimDone(),
  ];
  const { box, model } = await bareKimi(() => replies.shift() ?? ENDS);

  expect((await box.cli(['run', 'fix it', '--no-review', '--max-iterations', '1'])).code).toBe(0);
  expect(model.heard('A command of yours is still running')).toHaveLength(1);
});
