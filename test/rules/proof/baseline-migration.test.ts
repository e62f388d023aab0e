import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { acceptUsersChanges, loadBaseline } from '../../../src/proof/baseline.ts';
import { readVersions } from '../../../src/proof/originals.ts';
import { digestFiles } from '../../../src/system/file-digests.ts';
import { loopWith, project } from '../../support/proof.ts';

const LOOP = loopWith({});
const RUNS = [{ command: 'jest', outputTail: 'ok' }];
const PROGRAMS = { 'node_modules/.bin/jest': 'digest' };
const copies = (box) => join(box.place.records, 'originals');

/** Keeps a copy of each text as version 1 did, and returns the digests by path. */
function copied(box, texts) {
  const digests = {};
  for (const [path, text] of Object.entries(texts)) {
    digests[path] = createHash('sha256').update(text).digest('hex');
    box.write(join(copies(box), digests[path]), text);
  }
  return digests;
}

function storeV1(box, originals, more) {
  const stored = { version: 1, loopId: LOOP.id, runs: RUNS, originals: { programs: PROGRAMS, ...originals } };
  box.write(join(box.place.records, 'baseline.json'), { ...stored, ...more });
}

const versionsOf = async (box) => readVersions(box.place, (await loadBaseline(box.place, LOOP)).originals);

async function filesAtStart(box) {
  const { before } = await versionsOf(box);
  return Object.fromEntries(before.paths.map((path) => [path, before.read(path)]));
}

test("version 1 gives the checks' files as they were, and the other files as they are", async () => {
  const box = project({
    'a.js': 'work',
    'package.json': 'new',
    'jest.config.js': 'added',
    'test/added': 'added',
    'test/edited': 'new',
    'test/same': 'same',
  });
  const tests = { 'test/deleted': 'gone', 'test/edited': 'old', 'test/same': 'same' };
  storeV1(box, { tests: copied(box, tests), mixed: copied(box, { 'package.json': 'old' }) });
  expect(await filesAtStart(box)).toEqual({ ...tests, 'package.json': 'old', 'a.js': 'work' });
});

test('its runs and programs are kept, it is stored as version 2, and its copies are removed', async () => {
  const box = project({ 'test/a': 'new' });
  storeV1(box, { tests: copied(box, { 'test/a': 'old' }) });
  const baseline = await loadBaseline(box.place, LOOP);
  expect(baseline).toMatchObject({ version: 2, runs: RUNS, originals: { programs: PROGRAMS } });
  expect([await loadBaseline(box.place, LOOP), box.exists(copies(box))]).toEqual([baseline, false]);
});

test('of files that have no copy, only those that have changed differ from the start', async () => {
  const box = project({ 'test/large-edited': 'old', 'test/large-same': 'old', 'test/lost-same': 'same' });
  const large = digestFiles(box.project, ['test/large-edited', 'test/large-same'], 0);
  const lost = copied(box, { 'test/lost-edited': 'old', 'test/lost-same': 'same' });
  box.edit({ [copies(box)]: null, 'test/large-edited': 'longer', 'test/lost-edited': 'new' });
  storeV1(box, { tests: { ...large, ...lost } });
  expect((await versionsOf(box)).changes.map(({ path, before }) => [path, before.kind])).toEqual([
    ['test/large-edited', 'unkept'],
    ['test/lost-edited', 'unkept'],
  ]);
});

test("what has changed since a run of version 1 stopped is the user's", async () => {
  const box = project({ 'test/agents': 'new', 'test/users': 'new' });
  const atStop = { tests: copied(box, { 'test/agents': 'new', 'test/users': 'old' }), programs: {} };
  storeV1(box, { tests: copied(box, { 'test/agents': 'old', 'test/users': 'old' }) }, { atStop });
  await acceptUsersChanges(box.place, LOOP);
  expect(await filesAtStart(box)).toEqual({ 'test/agents': 'old', 'test/users': 'new' });
});
