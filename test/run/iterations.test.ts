import { expect, test } from 'vitest';
import { repository } from '../support/fixtures.ts';
import {
  claims,
  EDITS,
  FINISHES,
  history,
  outcomes,
  REVIEW,
  reports,
  runnable,
  runnableProgram,
  SHIPS,
  verdict,
} from '../support/run.ts';
import { CLI, jsonLines, STATE, shellQuote } from '../support/sandbox.ts';

const BLOCKED = '.omk/state/RALPH-BLOCKED.md';
const NEEDS_KEY = reports({ status: 'blocked', blocker_reason: 'I need the API key' });

test('a task is complete only when the worker says so, the checks pass and the reviewer ships', async () => {
  const { box, run, calls, prompt } = runnable(
    {
      work: [
        `${EDITS}; ${reports({ status: 'active', reason: 'parsed the header', next_step: 'parse the body' })}`,
        FINISHES,
        `touch fixed; echo WORKER_CHAT; ${FINISHES}`,
        `git add -A; git -c user.name=a -c user.email=a@example.com commit -qm Work; echo new > untracked; ${claims()}`,
      ],
      review: [verdict('REVISE', 'handle empty files'), SHIPS],
    },
    repository(),
  );

  const { code, stdout } = await run('--verify', 'ls fixed', '--accept', 'reads v2');

  expect([code, calls()]).toEqual([0, ['work', 'work', 'work', 'review', 'work', 'review']]);
  expect(prompt('work', 1)).toMatch(/Iteration 1 of 40.*<task>\nfix it\n.*- reads v2.*- ls fixed/s);
  expect(prompt('work', 2)).toMatch(/parsed the header.*parse the body/s);
  expect(prompt('work', 3)).toMatch(/Command: ls fixed.*No such file/s);
  expect(prompt('work', 4)).toMatch(/handle empty files.*last worker's summary: Finished/s);
  expect(prompt('work', 4)).not.toMatch(/No such file|ralph-review/);
  expect(prompt('review', 2)).toMatch(
    /fix it.*C1\. reads v2.*`ls fixed` passed.*b\/untracked\n@@.*\n\+new.*\+1\n\+2\n\+3/s,
  );
  expect(prompt('review', 1)).not.toContain('WORKER_CHAT');
  expect(stdout).toMatch(
    /iteration 4\/40: review\n.*Done after 4 iterations.*Tests show the work; the reviewer shipped it\.\nFailing without.*\nNext: Look over the changes.*\n$/s,
  );
  expect(await outcomes(box)).toEqual(['continued', 'check_failed', 'revise', 'task_complete']);
  expect(await box.status()).toMatchObject({ status: 'done', verified: true, iteration: 4 });
});

test('a claim with no change in scope needs a justification, which the reviewer sees', async () => {
  const { box, run, prompt } = runnable({
    work: [FINISHES, claims({ no_change_justification: 'src was right' })],
  });
  expect((await run('--progress-scope', 'src')).code).toBe(0);
  expect(prompt('work', 2)).toContain('nothing in scope has changed');
  expect(prompt('review', 1)).toContain('src was right');
  expect(await outcomes(box)).toEqual(['claim_refused', 'task_complete']);
});

test("the user's earlier uncommitted edits are not the worker's change", async () => {
  const box = repository();
  box.write('README.md', 'mine');
  await runnable({ work: [claims()] }, box).run('--max-iterations', '1');
  expect(box.state().reason).toContain('nothing had changed');
});

test.for(['cat', 'echo "Shall I go on? OMK_RALPH_DONE"'])(
  'an agent that only runs `%s` is never done',
  async (command) => {
    const { box } = runnableProgram({ work: [''] });
    const { code } = await box.cli([
      'run',
      'fix it',
      '--agent-command',
      command,
      '--max-stagnant-iterations',
      '2',
    ]);
    expect([code, box.state().stop_reason]).toEqual([4, 'max_stagnant_iterations_reached']);
  },
);

test('with --no-review a claim needs only its promise and checks, and a blocker stands as it is', async () => {
  const done = runnable({ work: [`${EDITS}; ${claims({ reason: 'done' })}`, FINISHES] });
  expect([(await done.run('--no-review')).code, done.calls()]).toEqual([0, ['work', 'work']]);
  const blocked = runnable({ work: [NEEDS_KEY] });
  expect([(await blocked.run('--no-review')).code, blocked.calls()]).toEqual([3, ['work']]);
  expect(blocked.box.read(BLOCKED)).toContain('I need the API key');
});

test("a rejected blocker goes back to work; a confirmed one is written down, and the user's answer resumes it", async () => {
  const { box, run, calls, prompt } = runnable({
    work: [NEEDS_KEY, NEEDS_KEY, FINISHES],
    review: [verdict('REVISE', 'use the mock server'), verdict('BLOCKED', 'only the user has it'), SHIPS],
  });

  const first = await run('--verify', 'true', '--max-iterations', '9');
  expect([first.code, box.state().stop_reason]).toEqual([3, 'task_blocked']);
  expect(first.stdout).toContain(BLOCKED);
  expect(prompt('review', 1)).toContain('<blocker>\nI need the API key');
  expect(prompt('work', 2)).toContain('use the mock server');
  expect(box.read(BLOCKED)).toMatch(/What is needed\n\nI need the API key.*only the user has it/s);

  box.write(BLOCKED, `${box.read(BLOCKED)}It is in the vault.\n`);
  expect((await box.cli(['run', '--resume'])).code).toBe(0);
  expect(prompt('work', 3)).toMatch(/Iteration 3 of 9.*It is in the vault.*- true/s);
  expect([calls().length, box.exists(BLOCKED)]).toEqual([6, false]);
});

test('a reviewer can block a claim', async () => {
  const { box, run } = runnable({ work: [FINISHES], review: [verdict('BLOCKED', 'the spec is missing')] });
  expect((await run()).code).toBe(3);
  expect(box.read(BLOCKED)).toContain('the spec is missing');
});

test.for([
  ['no blocker_reason', { reason: 'stop' }],
  ['an andon', { blocker_reason: 'this drops the database', andon: true }],
])('a "blocked" with %s ends the run at once, unreviewed', async ([, fields]) => {
  const { box, run, calls } = runnable({ work: [`${reports({ status: 'blocked', ...fields })}; sleep 300`] });
  expect([(await run()).code, calls(), box.exists(BLOCKED)]).toEqual([3, ['work'], false]);
  expect(box.state()).toMatchObject({ stop_reason: 'task_blocked', task: 'fix it', ...fields });
});

test.for([
  ['writes none', 'true', 'wrote no verdict'],
  [
    'gives no evidence',
    `echo '{"decision":"SHIP","assessment":"ok","evidence":[]}' > ${REVIEW}`,
    '"evidence" must be',
  ],
  [
    'is cut off',
    `echo '{"decision":"SHIP","assessment":"ok","evidence":["a"' > ${REVIEW}`,
    'a closing ] is missing',
  ],
  ['ships and fails', `${SHIPS}; exit 1`, 'exit code 1'],
])(
  "a reviewer that %s ends the run as failures, and the worker's own verdict is void",
  async ([, step, cause]) => {
    const { box, run, calls, prompt } = runnable({ work: [`${SHIPS}; ${FINISHES}`], review: [step] });
    expect([(await run()).code, calls()]).toEqual([4, ['work', 'review', 'review', 'review']]);
    expect(box.state()).toMatchObject({
      status: 'blocked',
      stop_reason: 'max_consecutive_failures_reached',
      reason: expect.stringContaining(cause),
    });
    expect(prompt('review', 2)).toContain(cause);
    expect((await box.cli(['log', '--prompt', '1', '--review'])).stdout).toContain(cause);
  },
);

test('a reviewer has the work in a copy, so nothing that it changes counts', async () => {
  const { box, run, calls } = runnable({
    work: [FINISHES],
    review: [`touch broken; echo { > ${STATE}; rm work.txt && ${SHIPS}`],
  });
  expect([(await run('--verify', '! ls broken')).code, calls()]).toEqual([0, ['work', 'review']]);
  expect([box.exists('broken'), box.read('work.txt'), box.state().status]).toEqual([false, '1\n', 'done']);
});

test('a damaged state file is named to the next worker, and never taken as done', async () => {
  const cutOff = `${EDITS}; printf '{"status":"done","reason":"OMK_RALPH_DONE' > .omk/state/ralph-state.json`;
  const { box, run, prompt } = runnable({ work: [cutOff, FINISHES] });
  expect((await run()).code).toBe(0);
  expect(prompt('work', 2)).toMatch(/Iteration 2.*a closing quote is missing/s);
  expect(await outcomes(box)).toEqual(['state_invalid', 'task_complete']);
});

test('sources, guardrails, AGENTS.md and steering reach every later prompt, within a bound', async () => {
  const { box, run, prompt } = runnable({
    work: [
      `${EDITS}; ${[process.execPath, CLI].map(shellQuote).join(' ')} steer 'use {{task}} tabs'`,
      EDITS,
      `seq 1 200000 > big; ${FINISHES}`,
    ],
  });
  box.write('spec.md', `THE SPEC\n${'x'.repeat(1_000_000)}`);
  box.write('.omk/guardrails.md', 'NO NEW DEPENDENCIES');
  box.write('AGENTS.md', 'RUN THE LINTER');

  await run('--source', 'spec.md');

  for (const text of [prompt('work', 2), prompt('work', 3), prompt('review', 1)]) {
    expect(text).toMatch(/use {{task}} tabs.*THE SPEC.*Read the rest.*NO NEW DEPENDENCIES.*RUN THE LINTER/s);
    expect(text.length).toBeLessThan(45_000);
  }
});

test('--json prints one event a line, and the history has what each iteration did', async () => {
  const { box, run, prompt } = runnableProgram({ work: [`echo hello; ${FINISHES}`] });
  const events = jsonLines((await run('--json', '--verify', 'true')).stdout);

  expect(events.map(({ type, phase }) => phase ?? type)).toEqual([
    'run_started',
    'notice',
    'notice',
    'work',
    'action',
    'checks',
    'review',
    'iteration',
    'run_ended',
  ]);
  expect(events[0].notice).toContain('`deny` cannot be applied');
  expect(events.at(-1)).toMatchObject({
    status: 'done',
    stop_reason: 'task_complete',
    exit_code: 0,
    verified: true,
    reviewed: true,
  });
  expect(await history(box)).toEqual([
    expect.objectContaining({
      number: 1,
      driver: 'run',
      iteration: 1,
      files_changed: ['work.txt'],
      review: expect.objectContaining({ decision: 'SHIP' }),
    }),
  ]);
  expect((await box.cli(['log', '--prompt', '1'])).stdout).toBe(`${prompt('work', 1)}\n`);
  expect((await box.cli(['log', '--prompt', '1', '--review'])).stdout).toBe(`${prompt('review', 1)}\n`);
});

test('the agent gets the phase and its model, and the hook is off for it', async () => {
  const tell = 'echo "$OMK_RALPH_PHASE $OMK_RALPH_MODEL $OMK_RALPH" >> "$OUT/env"';
  const { box, run } = runnableProgram({ work: [`${tell}; ${FINISHES}`], review: [`${tell}; ${SHIPS}`] });
  await run('--model', 'fast', '--review-model', 'wise');
  expect(box.read('../env')).toBe('work fast 0\nreview wise 0\n');
});

test("the run's own log in the project is no change, and the reviewer can read all of a long task", async () => {
  const { box, agent } = runnableProgram(
    { work: [claims(), FINISHES], review: [`echo hi; grep -q THE_END ${STATE} && ${SHIPS}`] },
    repository(),
  );
  const command = [process.execPath, CLI, 'run', `${'word '.repeat(8000)}THE_END`, ...agent]
    .map(shellQuote)
    .join(' ');
  expect((await box.start('sh', ['-c', `${command} > run.log 2>&1`]).done).code).toBe(0);
  expect(await outcomes(box)).toEqual(['claim_refused', 'task_complete']);
});

test('a message that comes during a review goes to a worker first, and earlier feedback stays in the prompts', async () => {
  const steer = ({ cwd }) =>
    box
      .cli(['steer', 'add docs'])
      .then(() => box.write(`${cwd}/${REVIEW}`, { decision: 'SHIP', assessment: 'ok', evidence: ['read'] }));
  const { box, run, calls, prompt } = runnable({
    work: [FINISHES, EDITS, FINISHES],
    review: [verdict('REVISE', 'USE TABS'), steer, SHIPS],
  });
  await run();
  expect(calls().join()).toBe('work,review,work,work,review,work,review');
  expect(prompt('work', 4)).toMatch(/add docs.*set aside/s);
  expect(prompt('work', 3)).toContain('USE TABS');
  expect(prompt('review', 3)).toMatch(/add docs.*USE TABS/s);
});

test('a state file that is damaged during a review goes to a worker for repair', async () => {
  const { run, calls } = runnable({
    work: [FINISHES],
    review: [`echo { > "$OUT/project/${STATE}"; ${SHIPS}`, SHIPS],
  });
  expect([(await run()).code, calls().join()]).toEqual([0, 'work,review,work,review']);
});
