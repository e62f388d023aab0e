import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ALLOWED, blockedWith, conversation, loopWithGoal, startedLoop } from '../support/conversation.ts';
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

test('kimi -p is given the instructions, because it does not load the skill', async () => {
  const { stdout } = await conversation(sandbox()).say('/skill:omk-ralph fix it --accept "no new files"');
  expect(stdout).toMatch(/# omk-ralph.*Usual confusions.*<task>\nfix it\n.*- no new files.*CreateGoal/s);
  expect(stdout).not.toContain('description:');
});

test('a task that names a second skill still starts, though Kimi then bundles the skills', async () => {
  const box = sandbox();
  const body =
    'User activated the skill "omk-ralph". Follow the loaded skill instructions.\n\n<skill-loaded name="omk-ralph">';
  const prompt = [body, '/skill:omk-ralph use /skill:pdf on it'].map((text) => ({ type: 'text', text }));
  await conversation(box).send('UserPromptSubmit', { prompt });
  expect(box.state().task).toBe('use /skill:pdf on it');
});

test('talking about ralph starts no loop', async () => {
  const box = sandbox();
  const chat = conversation(box);
  for (const text of [
    'What does ralph do?',
    'open ralph-state.json',
    'is /skill:omk-ralph x right?',
    '/skill:omk-ralphie x',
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
    blockedWith(/source_skill="ultrawork", phase="plan", selected_skills=\["pdf"\].*write ULTRA in/s),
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
