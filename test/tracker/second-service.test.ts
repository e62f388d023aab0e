import { expect, test } from 'vitest';
import { toLines } from '../../src/sources/tracker/blocks.ts';
import { trackerSource } from '../../src/sources/tracker/source.ts';
import { placeOf } from '../../src/store/place.ts';
import { sandbox } from '../support/fixtures.ts';

const WORK = { summary: 'Built', evidence: [], checks: [], decisions: [], startedAtMs: 0, spentMs: 0 };
const BLOCKED = { ...WORK, kind: 'blocked', reason: 'I need the key', branch: null };

/** A tracker with one card, and nothing of Jira's. Each call of `run` is a run of its own. */
function board() {
  const box = sandbox();
  const card = { key: 'C-1', summary: 'Export', description: '', status: 'open', isClosed: false };
  const comments = [];
  const service = {
    logIn: async () => {},
    search: async () => (card.isClosed ? [] : [card]),
    markIfStale: () => false,
    read: async () => card,
    comments: async () => comments,
    comment: async (_key, blocks) => comments.push({ author: 'us', created: '', text: toLines(blocks) }),
    begin: async () => undefined,
    async finish({ kind }) {
      card.isClosed = kind === 'done';
      return card.isClosed;
    },
  };
  async function run(outcome) {
    const tracker = {
      title: 'Board',
      howToAnswer: 'Answer here.',
      name: 'the board',
      connect: () => service,
    };
    const source = trackerSource(placeOf(box.project, box.ralphHome), tracker, () => {});
    await source.flush();
    await source.refresh();
    const item = source.list({}).open[0]?.item;
    if (!item) return 'idle';
    await source.take(item);
    source.report(item, outcome);
    await source.flush();
    return 'worked';
  }
  return { card, comments, service, run };
}

test('any service is told by the next run what it missed, once', async () => {
  const { card, comments, service, run } = board();
  const { finish } = service;
  service.finish = () => Promise.reject(new Error('It is down'));
  await run({ ...WORK, kind: 'passed', commit: 'abc' });
  expect(card.isClosed).toBe(false);

  service.finish = finish;

  expect([await run(), card.isClosed]).toEqual(['idle', true]);
  expect(comments).toMatchObject([{ text: expect.stringContaining('Done in commit abc') }]);
});

test('any service has thrashing escalated, until a person answers', async () => {
  const { comments, run } = board();
  const results = [];
  for (const _ of [1, 2, 3, 4]) results.push(await run(BLOCKED));
  expect(results).toEqual(['worked', 'worked', 'worked', 'idle']);
  expect(comments.at(-1).text).toContain('Escalated');

  comments.push({ author: 'Bo', isByPerson: true, created: '', text: 'It is in the vault' });
  expect(await run(BLOCKED)).toBe('worked');
});
