import { mkdirSync, readdirSync, rmSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadCheckpoints } from '../../../src/checkpoint/checkpoints-file.ts';
import { noticesOf } from '../../../src/checkpoint/notices.ts';
import {
  checkpointEnd,
  checkpointMoment,
  checkpointStart,
  lookAtWork,
} from '../../../src/checkpoint/record.ts';
import { checkpointsToKeep, sweepStores } from '../../../src/checkpoint/retention.ts';
import { undo } from '../../../src/checkpoint/undo.ts';
import { hasLostWork } from '../../../src/checkpoint/users-work.ts';
import { readFileReport } from '../../../src/checkpoint/work.ts';
import { lostWorkText } from '../../../src/loop/lost-work.ts';
import { MIB } from '../../../src/snapshot/limits.ts';
import { listFiles } from '../../../src/snapshot/snapshot.ts';
import { openStore, storeFolder } from '../../../src/snapshot/store.ts';
import { takeSnapshot } from '../../../src/snapshot/take.ts';
import { placeOf } from '../../../src/store/place.ts';
import { workIn } from '../../support/files.ts';
import { project } from '../../support/proof.ts';

const DAY_MS = 86_400_000;
const start = (place, loop = 'loop') => checkpointStart(place, { job: loop, loop, title: '', owner: 'A' });
const empty = (paths) => Object.fromEntries(paths.map((path) => [path, '']));
const objectsIn = (place) =>
  readdirSync(`${storeFolder(place)}/objects`, { recursive: true }).filter((name) => name.includes('/'));

async function held(place) {
  const store = await openStore(place);
  const files = [...(await listFiles(store, await takeSnapshot(store)))];
  return files.flatMap(([name, { kind }]) => (kind === 'kept' ? name : []));
}

test('a large file and a folder of many files are named at the start, and again when they are gone', async () => {
  const box = project({ '.gitignore': 'many\n', large: '', 'many/0': '', small: 'a' });
  truncateSync(box.path('large'), 64 * MIB + 1);
  for (let index = 1; index <= 5000; index++) writeFileSync(box.path(`many/${index}`), '');
  box.git('init', '-q');

  await start(box.place);
  expect(noticesOf(box.place)).toEqual([expect.stringMatching(/^No checkpoint keeps large, many\/,/)]);
  box.edit({ '.gitignore': '', 'many/0': null, 'many/1': null });
  expect((await readFileReport(box.place)).lost_work?.unkept ?? []).toEqual([]);
  box.edit({ '.gitignore': 'many\n', large: null, many: null, small: null });
  await checkpointEnd(box.place);

  expect((await readFileReport(box.place)).lost_work).toEqual({
    files: ['small'],
    files_count: 1,
    unkept: ['large', 'many/'],
    checkpoint: 1,
  });
  expect(await undo(box.place, {})).toMatchObject({
    restored: [{ path: 'small' }],
    left: ['large', 'many/'].map((path) => ({ path, why: 'unkept' })),
  });
});

test('undo never writes over a file that it could not keep first', async () => {
  const box = project({ db: 'small' });
  await start(box.place);
  truncateSync(box.path('db'), 64 * MIB + 1);
  await checkpointEnd(box.place);
  expect((await undo(box.place, {})).left).toEqual([{ path: 'db', why: 'unkept' }]);
  expect(statSync(box.path('db')).size).toBe(64 * MIB + 1);
});

test('undo writes over no file that lies where snapshots do not look', async () => {
  const box = project({ 'out/report': 'old' });
  box.commit();
  await start(box.place);
  box.git('rm', '-qr', 'out');
  box.edit({ '.gitignore': 'out\n' });
  await checkpointEnd(box.place);
  box.edit({ 'out/report': 'mine' });
  expect([(await undo(box.place, {})).left, box.read('out/report')]).toEqual([
    [{ path: 'out/report', why: 'in the way' }],
    'mine',
  ]);
});

test.for([
  ['in git', true],
  ['outside git', false],
])('only what a rule matches counts as ignored, %s', async ([, isInGit]) => {
  const box = project({ '.gitignore': '.env\n', 'server/.env': 'A=1' });
  if (isInGit) box.commit();
  await start(box.place);
  box.edit({ 'server/.env': 'A=1\nB=2', 'server/app.js': '' });
  expect((await lookAtWork(box.place, 'loop')).work.map(({ ignoredAs }) => ignoredAs)).toEqual([
    'server/.env',
    undefined,
  ]);
});

test('all lost files are counted and brought back, however many there are', async () => {
  const names = Array.from({ length: 250 }, (_, index) => `file${index}`);
  const box = project(empty(names));
  box.commit();
  for (const name of names) box.write(name, `my ${name}`);
  const before = workIn(box.project);
  await start(box.place);
  box.git('checkout', '.');
  expect(lostWorkText((await readFileReport(box.place)).lost_work)[0]).toContain('and 240 more');
  await undo(box.place, { lost: true });
  expect(workIn(box.project)).toEqual(before);
});

test('lost work is still reported where no snapshot can be taken', async () => {
  const box = project({ draft: 'mine' });
  await start(box.place);
  box.edit({ draft: null });
  await checkpointEnd(box.place);
  rmSync(`${storeFolder(box.place)}/scratch`, { recursive: true });
  expect((await readFileReport(box.place)).lost_work.files).toEqual(['draft']);
});

test('nothing of a home folder is kept, and the user is told', async () => {
  const box = project({ '../home/.ssh/key': 'secret' });
  const place = placeOf(box.home, box.ralphHome);
  await start(place);
  expect([noticesOf(place), objectsIn(place)]).toEqual([
    [expect.stringMatching(/^This is your home folder/)],
    [],
  ]);
});

test("a project in a home folder's repository holds only its own files, and never our home", async () => {
  const box = project({ '../home/.profile': '', '../home/code/a': '', '../home/code/ralph/secrets.env': '' });
  box.git('-C', box.home, 'init', '-q');
  expect(await held(placeOf(`${box.home}/code`, `${box.home}/code/ralph`))).toEqual(['a']);
});

test('committed files are not stored again, and come back even after the repository is deleted', async () => {
  const box = project({ a: 'committed', 'b/c': 'also' });
  box.commit();
  const before = workIn(box.project);
  await start(box.place);
  expect(
    objectsIn(box.place).filter((name) => statSync(`${storeFolder(box.place)}/objects/${name}`).nlink < 2),
  ).toEqual([]);

  box.edit({ a: null, b: null, '.git': null });
  await checkpointEnd(box.place);

  expect((await readFileReport(box.place)).lost_work.unkept).toEqual(['.git']);
  await undo(box.place, {});
  expect(workIn(box.project)).toEqual(before);
});

test('undo deletes no build output that a changed .gitignore has brought into sight', async () => {
  const box = project({ '.gitignore': 'dist\n', 'dist/a.js': 'built' });
  box.commit();
  await start(box.place);
  box.edit({ '.gitignore': null });
  await checkpointEnd(box.place);
  await undo(box.place, {});
  expect(Object.keys(workIn(box.project))).toEqual(['.gitignore', 'dist/a.js']);
});

test.for([
  ['is gone', 'a\nmine', undefined, 'a', true],
  ['is back as committed, with other line ends', 'a\nmine', 'a\r\n', 'a\n', true],
  ['was reverted, and then edited', 'a\nmine', 'a\nagent', 'a', true],
  ['is back, though the user had deleted it', undefined, 'a', 'a', true],
  ['is an emptied database', '\0rows', '', undefined, true],
  ['has been written over', 'KEY=1\nURL=2\nPORT=3', 'KEY=\nURL=\nPORT=3', undefined, true],
  ['has been added to', 'a\nmine', 'a\nmine\nagent', 'a', false],
  ['has been indented', 'a\nmine', 'a\n  mine', 'a', false],
  ['keeps half of their lines', 'one\ntwo', 'one\nthree', undefined, false],
  ['is a database in use', '\0rows', '\0other', undefined, false],
  ['is gone, and was as committed', 'a', undefined, 'a', false],
  ['is new', undefined, '', undefined, false],
])("whether the user's work is lost from a file that %s", ([, theirs, now, committed, isLost]) => {
  expect(hasLostWork({ theirs, now, committed })).toBe(isLost);
});

const job = (name, count, fields) =>
  Array.from({ length: count }, (_, index) => ({
    job: name,
    loop: name,
    cause: index ? 'work' : 'start',
    index,
    atMs: 0,
    addedBytes: 0,
    ...fields,
  }));

test('an earlier job goes after 30 days, and the newest stays however old it is', () => {
  const list = [...job('old', 2), ...job('young', 2, { atMs: 2 * DAY_MS }), ...job('newest', 2)];
  expect(checkpointsToKeep(list, 31 * DAY_MS)).toEqual(list.slice(2));
});

test("past 200, those between iterations go first, and never a job's first or last", () => {
  const list = [...job('earlier', 3), ...job('long', 198)];
  const kept = checkpointsToKeep(list, 0);
  expect([kept.length, ...kept.slice(0, 3), kept.at(-1)]).toEqual([
    150,
    list[0],
    list[2],
    list[3],
    list.at(-1),
  ]);
  expect(checkpointsToKeep(list.slice(1), 0)).toHaveLength(200);
});

test('past 2 GiB, earlier jobs go whole, oldest first', () => {
  const list = ['a', 'b', 'c'].flatMap((name) => job(name, 2, { addedBytes: 380 * MIB }));
  expect(checkpointsToKeep(list, 0)).toEqual(list.slice(2));
});

test('pruning frees the space of what it drops, and what is kept can still be undone', async () => {
  const box = project({ a: 'first' });
  await start(box.place, 'old');
  box.edit({ a: 'second' });
  checkpointMoment(await lookAtWork(box.place, 'old'), 'work');
  await checkpointEnd(box.place);
  const before = objectsIn(box.place);
  for (const name of before) utimesSync(`${storeFolder(box.place)}/objects/${name}`, 1000, 1000);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 31 * DAY_MS });
  onTestFinished(() => vi.useRealTimers());

  await start(box.place, 'new');
  vi.useRealTimers();

  expect([
    loadCheckpoints(box.place).list.map(({ number }) => number),
    before.length,
    objectsIn(box.place).length,
  ]).toEqual([[3], 4, 2]);
  rmSync(box.path('a'));
  await undo(box.place, { number: 3 });
  expect(box.read('a')).toBe('second');
});

test('the store of another project goes after 30 days, unless a loop is unfinished there', () => {
  const box = project();
  const records = `${box.ralphHome}/records`;
  for (const [key, status, days] of [
    ['done', 'done', 31],
    ['blocked', 'blocked', 31],
    ['young', 'done', 29],
  ]) {
    box.write(`${records}/${key}/loop.json`, { project: box.project, loop: { state: { status } } });
    mkdirSync(`${records}/${key}/snapshots`);
    const time = new Date(Date.now() - days * DAY_MS);
    utimesSync(`${records}/${key}/snapshots`, time, time);
  }
  sweepStores(box.place);
  expect(
    readdirSync(records).filter((key) => readdirSync(`${records}/${key}`).includes('snapshots')),
  ).toEqual(['blocked', 'young']);
});

test.for([
  ['have commits are thinned out', String, true],
  ['have none are all kept, for their diffs', () => 'same', false],
])("the checkpoints of a long queue's stories that %s", ([, headOf, isThinned]) => {
  const list = Array.from({ length: 300 }, (_, number) => {
    return {
      number,
      job: 'night',
      loop: `${number}`,
      cause: 'work',
      head: headOf(number),
      atMs: 0,
      addedBytes: 0,
    };
  });
  expect(checkpointsToKeep(list, 0).length <= 200).toBe(isThinned);
});
