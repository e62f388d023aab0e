import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { isRunning } from '../../src/system/process.ts';
import { BUILDS, backlog, commitAll, story } from '../support/backlog.ts';
import { fakeAgent } from '../support/fake-agent.ts';
import { FINISHES, history, runnable, runnableProgram, SHIPS } from '../support/run.ts';
import { CLI, jsonLines, until } from '../support/sandbox.ts';
import { startWebhooks } from '../support/webhooks.ts';

const QUOTA = () => ({ kind: 'provider_error', cause: '403 usage limit' });
const FOUR = ['A', 'B', 'C', 'D'].map((id) => story(id));
const statuses = async (box) =>
  JSON.parse((await box.cli(['story', 'list', '--json'])).stdout).map(({ status }) => status);

test('while a run waits, status and one notification say why, and cancel works', async () => {
  const { box, run } = runnable({ work: [QUOTA] });
  const hooks = await startWebhooks(box);
  const running = run();
  await until(async () => (await box.status()).waiting);
  expect((await box.cli(['status'])).stdout).toContain(
    'Waiting for the provider: 403 usage limit. The next try is in',
  );
  await until(() => box.exists('../work-3'));
  await box.cli(['cancel']);

  expect((await running).code).toBe(3);
  expect(hooks.plain.filter(({ event }) => event === 'waiting')).toMatchObject([
    { text: expect.stringContaining('403 usage limit') },
  ]);
  expect(await box.status()).toMatchObject({ waiting: null, iteration: 1 });
});

test('a provider that never comes back stops the queue, and parks nothing', async () => {
  const { box, run, calls } = backlog(FOUR, { A: QUOTA });
  const { stdout } = await run('--max-wait', '0.2s');
  expect(stdout).toMatch(/still refused after 200ms of waiting.*403 usage limit.*run --resume/s);
  expect([calls(), await statuses(box)]).toEqual([
    ['A', 'A'],
    ['ready', 'ready', 'ready', 'ready'],
  ]);
});

test('a reviewer that only prints that its limit is reached is waited for, with the fallback meanwhile', async () => {
  const limited = `if [ "$OMK_RALPH_MODEL" = spare ] && [ $n -gt 2 ]; then ${SHIPS}; else echo "You've hit your limit · resets 2am"; fi`;
  const { box, run, calls } = runnableProgram({ work: [FINISHES], review: [limited] });
  const { code, stdout } = await run('--model', 'best', '--fallback-model', 'spare');
  expect([code, calls().length, (await history(box)).length]).toEqual([0, 5, 1]);
  expect(stdout).toMatch(/again with spare: .*hit your limit.*again in 1s.*again with spare/s);
});

test('too many requests at once lower --parallel', async () => {
  const { box } = backlog(FOUR);
  const crowded = () => ({ kind: 'provider_error', cause: 'concurrent request limit', isCrowded: true });
  box.agents.fake = fakeAgent(box, ({ prompt }) => {
    const name = /^<task>\n(\w)/m.exec(prompt)[1];
    const afterRefusal = `until [ -f "$OUT/A-1" ]; do sleep 0.05; done; ${BUILDS}`;
    return { name, steps: name === 'A' ? [crowded, BUILDS] : [afterRefusal] };
  });
  const { stdout } = await box.cli([
    'run',
    '--backlog',
    '--no-review',
    '--agent-command',
    'fake',
    '--parallel',
    '2',
    '--json',
  ]);
  const steps = jsonLines(stdout).flatMap(
    ({ type }) => ({ story_started: '+', story_ended: '-' })[type] ?? [],
  );
  expect([steps.join(''), stdout.includes('--parallel is 1 for a while')]).toEqual(['++--+-+-', true]);
});

test('an agent that is not there halts the queue at the first story', async () => {
  const { box } = backlog(FOUR);
  const { code, stderr } = await box.cli(['run', '--backlog', '--agent-command', 'no-such-agent']);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/no-such-agent.*not found.*run --resume/)]);
  expect(await statuses(box)).toEqual(['ready', 'ready', 'ready', 'ready']);
});

const REFUSES = 'test -f "$OUT/mended" || { echo "no database, at $(date +%N)"; exit 1; }';
test.for([
  ['a check', (_box) => ['--verify', REFUSES], {}],
  ["a backlog's gate", (box) => box.write('prd.json', { gates: [REFUSES], userStories: FOUR }) ?? [], {}],
  ['a git hook', (box) => box.write('.git/hooks/pre-commit', `#!/bin/sh\n${REFUSES}\n`, 0o755) ?? [], {}],
  ['an agent', () => [], { A: `${REFUSES}; ${BUILDS}`, B: `${REFUSES}; ${BUILDS}` }],
])(
  '%s that refuses every story alike halts the queue at the second, and the next run goes on',
  async ([, breakIt, steps]) => {
    const { box, run, calls, ticks } = backlog(FOUR, steps);
    commitAll(box, 'Plan');
    const { code, stdout } = await run('--max-attempts', '1', ...breakIt(box));
    expect([code, [...new Set(calls())]]).toEqual([3, ['A', 'B']]);
    expect(stdout).toMatch(/A and B failed in the same way.*Put right what has failed.*run --resume/s);
    expect(await statuses(box)).toEqual(Array(4).fill('ready'));

    box.write('../mended', '');
    expect([(await run('--resume')).code, ticks(), box.git('branch', '--list', 'ralph-*')]).toEqual([
      0,
      ['A', 'B', 'C', 'D'],
      '',
    ]);
  },
);

test('two stories that fail a check in different ways are parked, and the rest go on', async () => {
  const bad = (word) => `echo ${word} > bad; ${BUILDS}`;
  const { run, ticks } = backlog(FOUR, { A: bad('red'), B: bad('blue') });
  await run('--max-attempts', '1', '--verify', '! cat bad');
  expect(ticks()).toEqual(['C', 'D']);
});

test('the machine is kept awake for as long as the run lives, and time asleep is no timeout', async () => {
  const { box, agent } = runnableProgram({
    work: [`touch ../begun; until [ -f ../woken ]; do sleep 0.05; done; ${FINISHES}`],
  });
  box.write(join(box.bin, 'caffeinate'), '#!/bin/sh\necho $$ > ../awake\nshift 2; exec "$@"\n', 0o755);
  const args = [CLI, 'run', 'fix it', ...agent, '--no-review', '--hard-timeout', '5s', '--json'];
  // In our process group, a stopped process would be hung up on if the shell that began the tests exits.
  const { child, done } = box.start(process.execPath, args, { detached: true });
  await until(() => box.exists('../begun') && box.exists('../awake'));
  const keeper = Number(box.read('../awake'));
  expect(isRunning(keeper)).toBe(true);
  child.kill('SIGSTOP');
  await sleep(5200);
  child.kill('SIGCONT');
  await sleep(100);
  box.write('../woken', '');

  const { code, stdout } = await done;
  expect([code, jsonLines(stdout).filter(({ type }) => type === 'retry')]).toEqual([0, []]);
  await until(() => !isRunning(keeper));
});

test('two stories that have halted the queue do not keep the others from their turn', async () => {
  const bad = `echo red > bad; ${BUILDS}`;
  const { run, ticks } = backlog(FOUR, { A: bad, B: bad });
  await run('--max-attempts', '1', '--verify', '! cat bad');
  await run('--resume');
  expect(ticks()).toEqual(['C', 'D']);
});

test('the time limit ends a wait for a reviewer', async () => {
  const { box, run } = runnableProgram({ work: [FINISHES], review: [`echo "You've hit your limit"`] });
  expect((await run('--max-time', '3s')).code).toBe(4);
  expect(await box.status()).toMatchObject({ stop_reason: 'max_time_reached' });
});
