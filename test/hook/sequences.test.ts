import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decide } from '../../src/loop/decide.ts';
import { newLoop } from '../../src/loop/loop.ts';
import { observe } from '../../src/loop/observe.ts';
import { newState, readStateFile } from '../../src/loop/state.ts';
import { startedLoop } from '../support/conversation.ts';
import { CONTINUE, END } from '../support/fixtures.ts';
import { inProcess } from '../support/in-process.ts';
import { createSandbox, STATE } from '../support/sandbox.ts';

const [TASK, PROMISE, LIMIT] = ['the whole task', 'PROVEN', 3];

const fields = fc.record(
  {
    status: fc.constantFrom('active', 'active', 'active', 'done', 'done', 'done', 'Blocked', 'maybe'),
    task: fc.constantFrom(TASK, `less, ${PROMISE}`),
    reason: fc.constantFrom('working', PROMISE, PROMISE, `UN${PROMISE}`, 'OTHER'),
    evidence: fc.constantFrom([], 'ran it', [PROMISE]),
    completion_promise: fc.constantFrom(PROMISE, 'OTHER', 'working', ''),
    iteration: fc.constantFrom(0, '1', -1),
    max_iterations: fc.constantFrom(-1, 0, 2, '99'),
    end_prompt_sent: fc.boolean(),
  },
  { requiredKeys: ['status'] },
);
const change = fc.record({
  fields,
  how: fc.constantFrom('rewrite', 'rewrite', 'edit', 'edit', 'cut off', 'nothing'),
  checksPass: fc.boolean(),
});
const sequences = fc.array(change, { minLength: 4, maxLength: 14, size: 'max' });

/** Plays changes to the file, each followed by a stop, and holds every answer to the rules. */
async function play(changes, loop, seen) {
  let [continuations, isOver] = [0, false];
  for (const { fields, how, checksPass } of changes) {
    // "active" over a finished loop begins a new life, with terms of its own.
    if (isOver && fields.status === 'active') continue;
    const before = parseOrEmpty(loop.read());
    if (how === 'rewrite') loop.write(JSON.stringify(fields));
    if (how === 'edit') loop.write(JSON.stringify({ ...before, ...fields }));
    if (how === 'cut off') loop.write(JSON.stringify(fields).slice(0, -1));
    const file = parseOrEmpty(loop.read());

    const { kind, task } = await loop.stop(checksPass);

    seen.add(kind);
    if (isOver) expect(kind).toBe('allow');
    if (kind === 'continue') expect(++continuations).toBeLessThanOrEqual(LIMIT);
    if (kind === 'continue' || kind === 'end') expect(task).toBe(TASK);
    if (kind === 'end') {
      expect([file.status, checksPass]).toEqual(['done', true]);
      expect([file.reason, file.evidence].flat()).toContain(PROMISE);
    }
    isOver ||= kind === 'end' || kind === 'allow';
  }
}

function parseOrEmpty(text) {
  try {
    return JSON.parse(text);
  } catch {
    return {};
  }
}

function pureLoop() {
  const state = { ...newState(TASK), completion_promise: PROMISE, max_iterations: LIMIT };
  let record = newLoop('id', state, { verify: ['check'] }, 0);
  let text = JSON.stringify(state);
  return {
    read: () => text,
    write(content) {
      text = content;
    },
    stop(checksPass) {
      const observation = observe(readStateFile(Buffer.from(text)), record, { nowMs: 0, newId: 'new' });
      const checks = checksPass
        ? { kind: 'passed', receipt: { atMs: 0, commands: ['check'] }, shortfalls: [] }
        : { kind: 'protected_changed', changes: ['a'] };
      const { loop, kind } = decide(observation, { nowMs: 0, checks });
      record = loop;
      if (kind !== 'repair') text = JSON.stringify(loop.state);
      return { kind, task: loop.task };
    },
  };
}

async function hookLoop(box) {
  const flags = `--completion-promise ${PROMISE} --max-iterations ${LIMIT} --verify "cd passes"`;
  const { chat } = await startedLoop(`${TASK} ${flags}`, box);
  return {
    read: () => box.read(STATE),
    write: (content) => box.write(STATE, content),
    async stop(checksPass) {
      if (checksPass) box.write('passes/.keep', '');
      else rmSync(box.path('passes'), { recursive: true, force: true });
      const { code, stderr } = await chat.stop();
      expect([0, 2]).toContain(code);
      const kind = { '': 'allow', [CONTINUE]: 'continue', [END]: 'end' }[stderr.split('\n')[0]] ?? 'repair';
      return { kind, task: /<task>\n(.*)\n/.exec(stderr)?.[1] };
    },
  };
}

test('no sequence of writes gets end.md twice or unproven, outruns the limit, or alters the task', async () => {
  const seen = new Set();
  const property = fc.asyncProperty(sequences, (changes) => play(changes, pureLoop(), seen));
  await fc.assert(property, { seed: 1, numRuns: 1500 });
  expect([...seen].sort()).toEqual(['allow', 'continue', 'end', 'repair']);
});

test('the hook, with its files, keeps the same rules', async () => {
  const seen = new Set();
  const property = fc.asyncProperty(sequences, async (changes) => {
    const box = inProcess(createSandbox());
    await play(changes, await hookLoop(box), seen).finally(box.dispose);
  });
  await fc.assert(property, { seed: 1, numRuns: 10, endOnFailure: true });
  expect([...seen].sort()).toEqual(['allow', 'continue', 'end', 'repair']);
});
