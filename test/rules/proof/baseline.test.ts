import { expect, test } from 'vitest';
import {
  acceptUsersChanges,
  baselineNotes,
  gapNote,
  loadBaseline,
  markStop,
  moveBaseline,
  takeBaseline,
} from '../../../src/proof/baseline.ts';
import { readVersions } from '../../../src/proof/originals.ts';
import { pinnedSnapshots } from '../../../src/snapshot/prune.ts';
import { openStore, storeFolder } from '../../../src/snapshot/store.ts';
import { allowance, loopWith, project, results } from '../../support/proof.ts';

const LOOP = loopWith({ verify: ['true'] });
const take = (box, options, request) =>
  takeBaseline(box.place, loopWith(options), { timing: 'early', allowance: allowance(), ...request });
const stored = (box) => loadBaseline(box.place, LOOP);
const commandsOf = ({ runs }) => runs.map(({ command }) => command);
const original = async (box, path) =>
  (await readVersions(box.place, (await stored(box)).originals)).before.read(path);
/** A check that shows what a process would find if this one died now. */
const SHOWS_STORED = 'cat "$OMK_RALPH_HOME"/records/*/baseline.json';

test('every check is run, also after a failure, and the result is stored', async () => {
  const box = project();
  const baseline = await take(box, { verify: ['false', 'true'] });
  expect(baseline.runs).toMatchObject([
    { command: 'false', failure: { logPath: expect.stringMatching(/baseline-1\.log$/) } },
    { command: 'true' },
  ]);
  expect([baseline.gap, await stored(box)]).toEqual([undefined, baseline]);
});

test('the files, and then each run, are stored before the next check begins', async () => {
  const { runs } = await take(project({ 'test/a': '' }), { verify: [SHOWS_STORED, `${SHOWS_STORED} #2`] });
  const unfinished = {
    originals: { snapshot: expect.any(String) },
    gap: 'its run did not finish',
  };
  expect(runs.map(({ outputTail }) => JSON.parse(outputTail))).toMatchObject([
    { ...unfinished, runs: [] },
    { ...unfinished, runs: [{ command: SHOWS_STORED }] },
  ]);
});

test("runs that a queue knows are not repeated, and what the others write among the tests is the user's", async () => {
  const box = project({ 'test/a': 'old' });
  const known = new Map([['false', Promise.resolve({ command: 'false', outputTail: 'known' })]]);
  const { runs } = await take(box, { verify: ['false', 'printf new > test/a'] }, { known });
  expect([runs[0].outputTail, [...known.keys()], await original(box, 'test/a')]).toEqual([
    'known',
    ['false', 'printf new > test/a'],
    'new',
  ]);
});

test.for([
  ['--no-baseline', { no_baseline: true }, () => ({}), '--no-baseline was given'],
  ['a timeout', {}, () => ({ allowance: allowance(1) }), 'its run did not finish'],
  ['work under way', {}, () => ({ timing: 'late' }), 'work was under way before it could be taken'],
])(
  'after %s there are no runs, but the files are kept, and the reason',
  async ([, options, request, gap]) => {
    const box = project({ 'test/a': 'old' });
    await take(box, { verify: ['sleep 2', 'true'], ...options }, request());
    box.edit({ 'test/a': 'new' });
    expect([await stored(box), await original(box, 'test/a')]).toMatchObject([{ runs: [], gap }, 'old']);
  },
);

test('a run that was cancelled is neither stored nor shared', async () => {
  const known = new Map();
  const { runs } = await take(
    project(),
    { verify: ['sleep 2'] },
    { known, allowance: allowance(60_000, AbortSignal.abort()) },
  );
  expect([runs, known.size]).toEqual([[], 0]);
});

test("only a loop without a baseline of its own gets the last commit's files", async () => {
  const box = project({ 'test/a': 'committed' });
  box.commit();
  box.edit({ 'test/a': 'edited' });
  await take(box, { no_baseline: true });
  expect(await original(box, 'test/a')).toBe('edited');
  const late = await loadBaseline(box.place, { id: 'another' });
  expect((await readVersions(box.place, late.originals)).before.read('test/a')).toBe('committed');
});

test("once the checkpoints are deleted, a loop gets the last commit's files", async () => {
  const box = project({ 'test/a': 'committed' });
  box.commit();
  box.edit({ 'test/a': 'edited' });
  await take(box, LOOP.options);
  box.edit({ [storeFolder(box.place)]: null });
  expect([await original(box, 'test/a'), commandsOf(await stored(box))]).toEqual(['committed', ['true']]);
});

test('on a newer commit, the baseline takes the files as they are, and the runs that are newer', async () => {
  const box = project({ 'test/a': 'old' });
  box.commit();
  await take(box, { verify: ['echo 1', 'echo 2'] });
  box.edit({ 'test/a': 'new' });
  await moveBaseline(box.place, LOOP, [{ command: 'other' }, { command: 'echo 2', outputTail: 'newer' }]);
  expect([(await stored(box)).runs.map((run) => run.outputTail), await original(box, 'test/a')]).toEqual([
    ['1', 'newer'],
    'new',
  ]);
});

test("what changes while a run is stopped is the user's, and the agent's edit before it is not", async () => {
  const box = project({
    'test/agents': 'old',
    'test/edited': 'old',
    'test/deleted': 'old',
    'package.json': 'old',
  });
  box.commit();
  await take(box, LOOP.options);
  box.edit({ 'test/agents': 'new' });
  await markStop(box.place, LOOP);
  box.edit({ 'test/edited': 'new', 'test/deleted': null, 'test/added': 'new', 'package.json': 'new' });
  await acceptUsersChanges(box.place, LOOP);
  const baseline = await stored(box);
  const { before } = await readVersions(box.place, baseline.originals);
  expect(Object.fromEntries(before.paths.map((path) => [path, before.read(path)]))).toEqual({
    'test/agents': 'old',
    'test/edited': 'new',
    'test/added': 'new',
    'package.json': 'new',
  });
  expect([commandsOf(baseline), baseline.atStop, gapNote(baseline, ['true'])]).toEqual([
    ['true'],
    undefined,
    expect.stringMatching(/^You changed the tests.*counts are not compared/),
  ]);
});

test('a program that the user installs meanwhile is theirs, and leaves the counts good', async () => {
  const box = project({ 'test/a': '' });
  await take(box, LOOP.options);
  await markStop(box.place, LOOP);
  box.edit({ 'node_modules/.bin/jest': '' });
  await acceptUsersChanges(box.place, LOOP);
  const baseline = await stored(box);
  expect([Object.keys(baseline.originals.programs), gapNote(baseline, ['true'])]).toEqual([
    ['node_modules/.bin/jest'],
    undefined,
  ]);
});

test.for([
  ['the loop was done', { ...LOOP, state: { status: 'done' } }, LOOP],
  ["the stop was another loop's", { ...LOOP, id: 'another' }, LOOP],
  ['another loop goes on', LOOP, { ...LOOP, id: 'another' }],
])("no change is taken as the user's if %s", async ([, stopped, resumed]) => {
  const box = project({ 'test/a': 'old' });
  await take(box, { no_baseline: true });
  await markStop(box.place, stopped);
  box.edit({ 'test/a': 'new' });
  await acceptUsersChanges(box.place, resumed);
  expect(await original(box, 'test/a')).toBe('old');
});

test('a loop without a baseline can stop and go on', async () => {
  const box = project();
  await markStop(box.place, LOOP);
  await acceptUsersChanges(box.place, LOOP);
  expect(box.exists(box.ralphHome)).toBe(false);
});

const failed = (command, failing, more) => ({
  command,
  tests: failing && results({ failing }),
  failure: { command, ending: 'exit code 1', ...more },
});
const ALLOWED = { options: { allow_old_failures: true } };
const NAMED = 'Before any change, `jest` fails in a, b.';
const REFUSED = '"Done" is refused until it passes.';
const EXCUSE = `${NAMED} ${REFUSED} If that is beyond the task, the user can excuse it with`;

test.for([
  [
    'all passes',
    { command: 'jest' },
    {},
    'Every check passes before any change, so only a new test can show the work.',
  ],
  [
    'tests fail in a conversation',
    failed('jest', ['a', 'b']),
    {},
    `${EXCUSE} \`/skill:omk-ralph resume --allow-old-failures\`.`,
  ],
  [
    'tests fail in a run',
    failed('jest', ['a', 'b']),
    { run: {} },
    `${EXCUSE} \`omk-ralph run --resume --allow-old-failures\`.`,
  ],
  ['old failures are allowed', failed('jest', ['a', 'b']), ALLOWED, `${NAMED} These may go on failing.`],
  [
    "a story's own check fails",
    failed('jest', ['a', 'b']),
    { ...ALLOWED, strict: ['jest'] },
    `${NAMED} ${REFUSED}`,
  ],
  ['no test is named', failed('tsc'), {}, `Before any change, \`tsc\` fails (exit code 1). ${REFUSED}`],
  [
    'no test is named to be excused',
    failed('tsc'),
    ALLOWED,
    expect.stringMatching(/\(exit code 1\)\. It names no test, so .* cannot excuse it\.$/),
  ],
  [
    'the check stops at the failure',
    failed('jest --bail', ['a']),
    ALLOWED,
    expect.stringMatching(/fails in a\. It stops there, so .* cannot excuse it\./),
  ],
  [
    'a program is missing',
    failed('jest', undefined, { missingProgram: 'jest' }),
    {},
    'The check `jest` needs jest, which is not installed or not on the PATH.',
  ],
])('the note at the start says so if %s', async ([, run, { options, strict = [], ...loop }, note]) => {
  const baseline = { originals: {}, runs: [run] };
  expect(
    await baselineNotes(
      project().place,
      baseline,
      loopWith({ verify: [run.command], ...options }, loop),
      strict,
    ),
  ).toEqual([note]);
});

test.for([
  ['it was late', 'it was late'],
  [undefined, 'the check was added later'],
])('checks without a run are named, with the reason %s', async ([gap, reason]) => {
  expect(
    await baselineNotes(
      project().place,
      { originals: {}, runs: [{ command: 'a' }], gap },
      loopWith({ verify: ['a', 'b', 'c'] }),
      [],
    ),
  ).toEqual([
    `There is no baseline of \`b\`, \`c\`, as ${reason}: test counts are not compared, and no failure counts as old.`,
  ]);
});

test('files that could not be noted at the start are a caveat', () => {
  expect(gapNote({ originals: { problem: 'Too many.' }, runs: [] }, [])).toMatch(/not seen\. Too many\.$/);
});

test.for([
  ['a test file', 'test/a', '', true],
  ['a script', 'package.json', '{}', true],
  ['source that gets a test', 'a.js', "it('a')", true],
  ['source that gets an inline test', 'a.js', '#[test] fn a() {}', true],
  ['source that loses its test', 'b.js', '', true],
  ['other source', 'a.js', 'new', false],
])(
  'after the user has changed %s, a later stop still knows whether the counts are stale',
  async ([, path, text, isStale]) => {
    const box = project({ 'a.js': '', 'b.js': "it('a')" });
    await take(box, LOOP.options);
    for (const changes of [{ [path]: text, 'c.js': '' }, {}]) {
      await markStop(box.place, LOOP);
      box.edit(changes);
      await acceptUsersChanges(box.place, LOOP);
    }
    expect((await stored(box)).areCountsStale).toBe(isStale);
  },
);

test("a program that the agent has changed before the stop does not become the user's", async () => {
  const box = project({ 'node_modules/.bin/jest': 'real' });
  const { originals } = await take(box, LOOP.options);
  box.edit({ 'node_modules/.bin/jest': 'fake' });
  await markStop(box.place, LOOP);
  await acceptUsersChanges(box.place, LOOP);
  expect((await stored(box)).originals.programs).toEqual(originals.programs);
});

test("without a snapshot of the start, a program that the user installs is still the user's", async () => {
  const box = project({ 'node_modules/.bin/jest': '' });
  const originals = { programs: {}, problem: 'Too many.' };
  box.write(`${box.place.records}/baseline.json`, {
    version: 2,
    loopId: LOOP.id,
    originals,
    atStop: originals,
  });
  await acceptUsersChanges(box.place, LOOP);
  expect(await stored(box)).toEqual({
    version: 2,
    loopId: LOOP.id,
    originals: { programs: { 'node_modules/.bin/jest': expect.any(String) }, problem: 'Too many.' },
  });
});

test('the files of the start and of the stop are pinned, and a baseline that has lost its files is late', async () => {
  const box = project({ 'test/a': 'old' });
  await take(box, LOOP.options);
  box.edit({ 'test/a': 'new' });
  await markStop(box.place, LOOP);
  const { originals, atStop, isLate } = await stored(box);
  expect([new Set(pinnedSnapshots(await openStore(box.place), 'baseline')), isLate]).toEqual([
    new Set([originals.snapshot, atStop.snapshot]),
    undefined,
  ]);
  box.edit({ [storeFolder(box.place)]: null });
  const late = [await stored(box), await loadBaseline(box.place, { id: 'another' })];
  expect(late.map((it) => [it.isLate, it.atStop])).toEqual(Array(2).fill([true, undefined]));
});

test("where all runs are known, the user's uncommitted tests are still the originals", async () => {
  const box = project({ 'test/a': 'committed' });
  box.commit();
  box.edit({ 'test/a': 'edited' });
  await take(box, LOOP.options, { known: new Map([['true', Promise.resolve({ command: 'true' })]]) });
  expect([await original(box, 'test/a'), commandsOf(await stored(box))]).toEqual(['edited', ['true']]);
});

test('a detected check that times out has its run kept, so that it can be left out as slow', async () => {
  const loop = loopWith({}, { detected: ['sleep 2'] });
  const baseline = await takeBaseline(project().place, loop, { timing: 'early', allowance: allowance(1) });
  expect(baseline).toMatchObject({ runs: [{ failure: { failureClass: 'timeout' } }], gap: undefined });
});

const notesOf = (runs, loop) => baselineNotes(project().place, { originals: {}, runs }, loop, []);

test('a detected check may go on failing, and what the sandbox refused it is said', async () => {
  const run = failed('jest', ['a'], { sandboxRefusal: { access: 'write', path: '/data' } });
  expect(await notesOf([{ command: 'tsc' }, run], loopWith({}, { detected: ['tsc', 'jest'] }))).toEqual([
    expect.stringMatching(
      /^Before .* fails in a\. The sandbox did not let it write \/data\..*`\. They may go on failing/,
    ),
  ]);
});

test.for([
  ['no checks', loopWith({})],
  ['only detected checks that pass', loopWith({}, { detected: ['tsc'] })],
])('a loop with %s gets no note, though another check has failed', async ([, loop]) => {
  expect(await notesOf([{ command: 'tsc' }, failed('jest', ['a'])], loop)).toEqual([]);
});
