import { expect, test } from 'vitest';
import { changedFilesText, lostWorkText, NO_FILES } from '../../../src/loop/lost-work.ts';
import { numbered } from '../../support/loops.ts';

const lost = (files, unkept) => ({ files, files_count: files.length, unkept, checkpoint: 3 });

test('where nothing has changed, nothing is said', () => {
  expect([changedFilesText(NO_FILES), lostWorkText(NO_FILES.lost_work)]).toEqual([[], []]);
});

test('lost work is named with the command that brings it back', () => {
  expect(lostWorkText(lost(['.env'], []))).toEqual([
    'Uncommitted work of yours is gone or reverted: .env. `omk-ralph undo 3 --lost` brings it back.',
  ]);
});

test('no command is offered for what no checkpoint holds', () => {
  expect(lostWorkText(lost([], ['big.db']))).toEqual([
    'Gone, and in no checkpoint, so undo cannot bring it back: big.db.',
  ]);
});

test('the count of further files takes in those that are not listed', () => {
  const files = numbered(100);
  const more = [expect.stringMatching(/9, 10\D+240 more/)];
  expect(changedFilesText({ files_changed: files, files_changed_count: 250 })).toEqual(more);
  expect(lostWorkText({ ...lost(files, []), files_count: 250 })).toEqual(more);
});
