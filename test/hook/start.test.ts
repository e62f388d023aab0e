import { mkdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  ALLOWED,
  blockedWith,
  conversation,
  loadedSkill,
  loopWithGoal,
  startedLoop,
} from '../support/conversation.ts';
import { CONTINUE, readOurs, sandbox } from '../support/fixtures.ts';
import { STATE } from '../support/sandbox.ts';

const AWKWARD = `repair Bo's importer (v2) & its docs\n---\n$& $1 {{task}} {{carry}} &amp; "q" <b> 修复 🎉\n\n\n  --force`;

test.for([
  ['the terminal', (chat) => chat.slash(AWKWARD)],
  ['kimi -p', (chat) => chat.say(`/skill:omk-ralph ${AWKWARD}`)],
  ["the model's Skill call", (chat) => chat.tool('Skill', { skill: 'omk-ralph', args: AWKWARD })],
])('a task started from %s arrives unchanged', async ([, start]) => {
  const box = sandbox();
  const chat = conversation(box);
  await start(chat);
  expect(await chat.stop()).toEqual(blockedWith(`<task>\n${AWKWARD}\n</task>`));
  expect(box.state().task).toBe(AWKWARD);
});

test('kimi -p is given the goal that the skill asks for, and the whole contract', async () => {
  const { stdout } = await conversation(sandbox()).say('/skill:omk-ralph fix it --accept "no new files"');
  const [objective] = /with the objective "[^"]+"/.exec(readOurs('skills/omk-ralph/SKILL.md'));
  expect(stdout).toMatch(/test_changes.*- no new files.*"status":"done".*"status":"blocked"/s);
  expect(stdout).toContain(objective);
});

test('kimi -p prints at most 2,000 characters, however long the terms are', async () => {
  const long = (flag, start) =>
    [1, 2, 3, 4, 5].map((it) => `${flag} "${start}${String(it).repeat(300)}"`).join(' ');
  const terms = `${long('--verify', 'false ')} ${long('--accept', '')} --max-iterations 30 --max-time 2h`;
  const { stdout } = await conversation(sandbox()).say(`/skill:ultrawork ${'task '.repeat(2000)} ${terms}`);
  expect(stdout).toMatch(/^Ralph has begun.*Before any change.*CreateGoal/s);
  // Kimi adds a heading, and indents each line.
  expect(stdout.length).toBeLessThan(1940);
});

test('continue.md for a 60-character task is at most 800 bytes, and says all that is needed to end', async () => {
  const { chat } = await startedLoop('x'.repeat(60));
  for (const { stderr } of [await chat.stop(), await chat.stop()]) {
    expect(Buffer.byteLength(stderr)).toBeLessThanOrEqual(800);
    expect(stderr).toMatch(/x{60}.*ralph-state\.json.*"done".*OMK_RALPH_DONE.*"blocked".*CreateGoal/s);
  }
});

test.for([
  ['please /skill:omk-ralph fix it --verify true --max-iterations 3', [], 'please fix it'],
  ['fix it with /omk-ralph --verify true --max-iterations 3 today', [], 'fix it with today'],
  ['--max-iterations 3 fix it --verify true /skill:omk-ralph', [], 'fix it'],
  ['/skill:pdf /skill:omk-ralph fix it --verify true --max-iterations 3', ['pdf'], 'fix it'],
  [
    '/skill:omk-ralph use /skill:pdf on /tmp --verify true --max-iterations 3',
    ['pdf'],
    'use /skill:pdf on /tmp',
  ],
  ['/omk-ralph fix it --verify true --max-iterations 3 /pdf', ['pdf'], 'fix it /pdf'],
])(
  'where Kimi has loaded the skill for "%s", the loop starts with its options',
  async ([text, others, task]) => {
    const box = sandbox();
    const { stdout } = await conversation(box).withSkills(text, [...others, 'omk-ralph']);
    expect(await box.status()).toMatchObject({ task, verify: ['true'], max_iterations: 3 });
    expect(stdout).toMatch(/^Ralph has begun.*Esc stops it.*as the skill says\.\n$/s);
  },
);

test("beside omk-ralph, ultrawork is the loop's source, and the web API's arguments count", async () => {
  const box = sandbox();
  const parts = [loadedSkill('omk-ralph'), loadedSkill('ultrawork', '--max-iterations 3'), 'build it'];
  await conversation(box).send('UserPromptSubmit', { prompt: parts.map((text) => ({ type: 'text', text })) });
  expect(box.state()).toMatchObject({ task: 'build it', source_skill: 'ultrawork', max_iterations: 3 });
});

test.for([
  ['"fix it"', 'fix it'],
  ['“fix it”', 'fix it'],
  ['fix it', 'fix it'],
  ['"say \\"hi\\" to Bo"', 'say "hi" to Bo'],
  ['"say "hi" to Bo"', 'say "hi" to Bo'],
  ['"add --max-time 5m"', 'add --max-time 5m'],
  ['"a" beats b', '"a" beats b'],
])('/ralph-loop %s has the task %s', async ([typed, task]) => {
  const box = sandbox();
  await conversation(box).slash(`${typed} --max-iterations 20 --completion-promise "DONE"`, 'ralph-loop');
  expect(box.state()).toMatchObject({ task, max_iterations: 20, completion_promise: 'DONE' });
});

test("a skill of the user's own that is called ralph-loop starts nothing", async () => {
  const box = sandbox();
  const prompt = loadedSkill('ralph-loop', 'fix it', 'Mine');
  await conversation(box).send('TurnStarted', { origin_kind: 'skill_activation', prompt });
  expect(box.exists('.omk')).toBe(false);
});

test('a command with further words, mid-sentence, does not replace the unfinished loop', async () => {
  const { box, chat } = await startedLoop();
  await chat.withSkills('key added, /skill:omk-ralph resume please', ['omk-ralph']);
  expect(await box.status()).toMatchObject({ task: 'fix it', messages: ['key added, please'] });
});

test('/ralph-loop and /cancel-ralph work in kimi -p too', async () => {
  const box = sandbox();
  await conversation(box).say('/ralph-loop "fix it"');
  expect((await conversation(box, 'B').say('/cancel-ralph')).stdout).toContain(
    'Cancelled at iteration 0: fix it',
  );
  expect(box.state().stop_reason).toBe('cancelled');
});

test.for([
  ['the record', () => {}],
  ['no record', (box) => rmSync(box.ralphHome, { recursive: true })],
])(
  'a finished file that is edited into a new task, with %s, has no old outcome or count',
  async ([, lose]) => {
    const { box, chat, claimDone } = await startedLoop('fix it --max-iterations 2');
    for (const _ of [1, 2]) await chat.stop();
    claimDone({ evidence: ['old proof'], test_changes: 'old reason', phase: 'kept' });
    await chat.stop();
    lose(box);

    box.editState({ status: 'active', task: 'another task' });
    await chat.createGoal();
    expect(await chat.stop()).toEqual(blockedWith('Iteration 1 of 2.'));
    const { updated_at, version, workflow, completion_promise, ...rest } = box.state();
    const fresh = { status: 'active', task: 'another task', iteration: 1, reason: '', evidence: [] };
    expect(rest).toEqual({ ...fresh, max_iterations: 2, phase: 'kept' });
  },
);

test("the -1 of a calling skill's template lifts no limit, and raises no notice", async () => {
  const box = sandbox();
  const chat = conversation(box);
  await chat.slash('build it --max-iterations 5', 'ultrawork');
  box.editState({ iteration: 0, max_iterations: -1 });
  await chat.stop();
  expect(await box.status()).toMatchObject({ max_iterations: 5, notices: [] });
});

test('talking about ralph starts no loop', async () => {
  const box = sandbox();
  const chat = conversation(box);
  for (const text of [
    'What does ralph do?',
    'open ralph-state.json',
    'is /skill:omk-ralph x right?',
    '/skill:omk-ralphie x',
    'ulw build it',
    loadedSkill('omk-ralph', 'pasted'),
  ]) {
    expect(await chat.say(text)).toEqual(ALLOWED);
  }
  await chat.slash('<skill-loaded name="omk-ralph" trigger="user-slash" args="x">', 'other');
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(box.exists('.omk')).toBe(false);
});

test.for([
  ['--max-iterations 3', 'no task was given'],
  [
    'x --max-iterations many',
    '--max-iterations must be a whole number of iterations, or -1 for no limit, not "many".',
  ],
  ['x --completion-promise ""', '--completion-promise must be a word or phrase'],
  ['x --protect ../elsewhere', '--protect ../elsewhere is outside the project'],
  ['x'.repeat(256 * 1024 + 1), 'over the limit of 256 KiB'],
])('a bad start (%#) holds the agent back, and its Stop tells the user why', async ([text, why]) => {
  const box = sandbox();
  const chat = conversation(box);
  await chat.slash(text);
  expect(await chat.createGoal()).toEqual(blockedWith('End your turn now'));
  expect(await chat.bash()).toEqual(blockedWith('End your turn now'));
  expect(await chat.stop()).toEqual(blockedWith(why));
  expect(await chat.stop()).toEqual(ALLOWED);
  expect(box.exists('.omk')).toBe(false);
});

test("the project is SessionStart's folder, whatever later events say", async () => {
  const box = sandbox();
  const chat = conversation(box);
  await chat.send('SessionStart', { source: 'startup' });
  await chat.send('UserPromptSubmit', { cwd: box.home, prompt: [{ text: '/skill:omk-ralph fix it' }] });
  expect(await chat.send('Stop', { cwd: box.home })).toEqual(blockedWith(CONTINUE));
  expect([box.exists(STATE), box.exists(`${box.home}/.omk`)]).toEqual([true, false]);
});

test('a conversation in a subfolder does not see the loop above it', async () => {
  const box = sandbox();
  await box.cli(['start', 'fix it']);
  mkdirSync(box.path('sub'));
  expect(await conversation(box).send('Stop', { cwd: box.path('sub') })).toEqual(ALLOWED);
});

test("a new task replaces the conversation's own loop, which goes to the history", async () => {
  const { box, chat } = await startedLoop('first');
  await chat.stop();
  await chat.slash('second');
  expect(box.state()).toMatchObject({ task: 'second', iteration: 0 });
  expect(JSON.parse(box.read('.omk/state/history.jsonl').trim().split('\n').at(-1))).toMatchObject({
    type: 'loop_replaced',
    task: 'first',
  });
});

test("the model's Skill call changes nothing while a loop is live or paused, and cannot give commands", async () => {
  const { box, chat } = await startedLoop('first --max-iterations 2');
  const skill = (args) => chat.tool('Skill', { skill: 'omk-ralph', args });
  const before = box.read(STATE);
  expect(await skill('second')).toEqual(ALLOWED);
  for (const args of ['cancel', 'resume --max-iterations 99']) {
    expect(await skill(args)).toEqual(blockedWith('Only the user can'));
  }
  await chat.send('Interrupt');
  expect(await skill('second')).toEqual(ALLOWED);
  expect(box.read(STATE)).toBe(before);

  await box.cli(['cancel']);
  expect(await skill('resume')).toEqual(blockedWith('Only the user can'));
  expect(await skill('')).toEqual(blockedWith('no task was given'));
});

test('status is answered at the Stop, using no iteration', async () => {
  const { box, chat } = await startedLoop();
  await chat.slash('status');
  expect(await chat.stop()).toEqual(blockedWith(/Status: +active.*Task: +fix it/s));
  expect(box.state().iteration).toBe(0);
  expect(await chat.bash()).toEqual(ALLOWED);
});

test('cancel is done by the hook before the model has said anything, and the goal is then closed', async () => {
  const { box, chat } = await loopWithGoal();
  await chat.slash('cancel');
  expect(box.state()).toMatchObject({ status: 'blocked', stop_reason: 'cancelled' });
  expect(await chat.stop()).toEqual(blockedWith('Cancelled at iteration 0: fix it'));
  expect(await chat.goalTurnAndStop()).toEqual(blockedWith('its goal must close now'));
});

test('ultrawork starts a loop whose own fields and promise survive short forms and come back', async () => {
  const box = sandbox();
  const chat = conversation(box);
  await chat.slash('build it', 'ultrawork');
  const own = { phase: 'plan', selected_skills: ['pdf'], plan_required: true, completion_promise: 'ULTRA' };
  box.editState(own);
  await chat.bash();
  box.write(STATE, { status: 'active', completion_promise: 'OMK_RALPH_DONE' });

  expect(await chat.stop()).toEqual(
    blockedWith(/source_skill="ultrawork", phase="plan", selected_skills=\["pdf"\].*<result> ULTRA"/s),
  );
  expect(box.state()).toMatchObject({ ...own, source_skill: 'ultrawork', task: 'build it' });
});

test('ralph-prompt starts nothing itself, and its closing line starts the loop that it describes', async () => {
  const box = sandbox();
  const chat = conversation(box);
  await chat.slash('make exports nicer', 'ralph-prompt');
  expect(box.exists(STATE)).toBe(false);

  const [, line] = /^\/skill:omk-ralph (.*)$/m.exec(readOurs('skills/ralph-prompt/SKILL.md'));
  box.write('.omk/tasks/csv-export.md', '# Export');
  await chat.slash(line);

  expect(await box.status()).toMatchObject({
    task: 'Do the task in .omk/tasks/csv-export.md',
    verify: ['npm test'],
    protect: ['.omk/tasks/csv-export.md'],
    max_iterations: 20,
    notices: [],
  });
});
