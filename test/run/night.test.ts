import { expect, test } from 'vitest';
import { backlog, story } from '../support/backlog.ts';
import { compiledSandbox, repository } from '../support/fixtures.ts';
import { EDITS, FINISHES, outcomes, runnable, verdict } from '../support/run.ts';
import { acpCommand, STATE } from '../support/sandbox.ts';

test('phases that fail but move the work on are no failures in a row', async () => {
  const crashes = `${EDITS}; exit 1`;
  const { box, run } = runnable({ work: [crashes, crashes, crashes, crashes, FINISHES] });
  expect((await run()).code).toBe(0);
  expect(await outcomes(box)).toEqual([...Array(4).fill('agent_failed'), 'task_complete']);
});

test('under a budget, they are failures if their tokens are unknown', async () => {
  const { box, run, calls } = runnable({ work: [`${EDITS}; exit 1`] });
  await run('--max-tokens', '500');
  expect([calls().length, (await box.status()).stop_reason]).toEqual([3, 'max_consecutive_failures_reached']);
});

test.for([
  ['in its last words', 'printf "Which database should I use? Tell me.\\n\\n1. A\\n2. B\\n3. C\\n"'],
  ['with a tool', (job) => job.onQuestion('Which database should I use?')],
])('a question that the agent asks %s is a blocker', async ([, asks]) => {
  const { box, run, prompt } = runnable({ work: [asks], review: [verdict('BLOCKED')] });
  expect((await run()).code).toBe(3);
  expect(prompt('review', 1)).toContain('<blocker>\nThe agent asks: Which database');
  expect(box.read('.omk/state/RALPH-BLOCKED.md')).toContain('Which database should I use?');
});

test.for([`${EDITS}; echo "Are tabs fine?"`, 'echo "Shall I go on?"'])(
  'an agent that runs `%s` is sent on',
  async (step) => {
    const { run, calls } = runnable({ work: [step, FINISHES] });
    expect([(await run()).code, calls()]).toEqual([0, ['work', 'work', 'review']]);
  },
);

test('an agent that only talks, story after story, halts the queue with its words', async () => {
  const steps = { A: 'echo "I cannot start a shell."', B: 'echo "No shell will start here."' };
  const { box, run, calls } = backlog([story('A'), story('B'), story('C')], steps);
  await run('--max-stagnant-iterations', '1');
  expect([calls(), (await box.status()).reason]).toEqual([
    ['A', 'B'],
    expect.stringMatching(/unlikely to be theirs.*said: No shell will start here/),
  ]);
  expect(box.read('.omk/state/RALPH-BLOCKED.md')).toContain('I cannot start a shell.');
});

test("an ACP agent's own command may be silent for longer than the idle timeout", async () => {
  const box = compiledSandbox();
  const call = { sessionUpdate: 'tool_call', toolCallId: 'c', title: 'make', kind: 'execute' };
  const script = `tell(${JSON.stringify(call)}).then(() => new Promise((end) => setTimeout(end, 4000)))`;
  const flags = ['--acp', acpCommand(script), '--idle-timeout', '2s', '--max-iterations', '1'];
  await box.cli(['run', 'fix it', ...flags]);
  expect(await outcomes(box)).toEqual(['max_iterations_reached']);
});

test.for([[['fix it']], [['fix it', '--detach']], [['--backlog', '--detach']]])(
  'with no login, `run %s` is refused before any check',
  async ([args]) => {
    const { box } = backlog([story('A')]);
    const agent = `${acpCommand('0')} logged-out`;
    const result = await box.cli(['run', ...args, '--acp', agent, '--verify', `touch ${box.root}/checked`]);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot log in') });
    expect([box.exists('../checked'), box.exists(STATE)]).toEqual([false, false]);
  },
);

test("the reviewer's login is tried too", async () => {
  const { run, calls } = runnable({ work: [FINISHES] }, repository());
  const { stderr } = await run('--review-acp', `${acpCommand('0')} logged-out`);
  expect([stderr, calls()]).toEqual([expect.stringContaining('cannot log in'), []]);
});

test('an agent that dies at its start is refused before --detach returns', async () => {
  const result = await compiledSandbox().cli([
    'run',
    'fix it',
    '--acp',
    'echo Unknown flag >&2; exit 1',
    '--detach',
  ]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot work.*Unknown flag/) });
});

test("a model that the reviewer's agent lacks is refused before the work, also where that is the worker's agent", async () => {
  const [box, agent] = [compiledSandbox(), acpCommand('0')];
  const { code } = await box.cli([
    'run',
    'fix it',
    '--acp',
    agent,
    '--review-acp',
    agent,
    '--review-model',
    'wise',
  ]);
  expect([code, box.exists('work.txt')]).toEqual([2, false]);
});
