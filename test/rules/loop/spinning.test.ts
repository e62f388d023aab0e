import { expect, test } from 'vitest';
import { spendIteration } from '../../../src/loop/limits.ts';
import { countCall, judgeSpin, NO_SPIN, spinningText } from '../../../src/loop/spinning.ts';
import { loopOf } from '../../support/loops.ts';

const bash = (command, more) => ({
  name: 'Bash',
  input: { command, description: `${Math.random()}` },
  ...more,
});

/** The numbers of the calls that get a warning or the stop, among 3,000. */
function verdicts(callAt, markAt = () => 'same') {
  const found = {};
  for (let [at, spin] = [1, NO_SPIN]; at <= 3000 && !found.stop; at++) {
    spin = countCall(spin, callAt(at));
    const judged = spin.needsLook ? judgeSpin(spin, markAt(at)) : { spin };
    spin = judged.spin;
    if (judged.spinning) found[judged.spinning.kind] ??= at;
  }
  return found;
}

test.for([
  ['two commands in turn', (at) => bash(at % 2 ? 'true' : 'echo ok'), { warn: 14, stop: 22 }],
  ['a round of eight reads', (at) => ({ name: 'Read', input: { path: at % 8 } }), { warn: 20, stop: 28 }],
  ['ever new commands', (at) => bash(`echo ${at}`), { warn: 450, stop: 550 }],
  [
    'one command in ever new folders',
    (cwd) => ({ name: 'Bash', input: { command: 'make', cwd } }),
    { warn: 450, stop: 550 },
  ],
  ['ever new reads', (at) => ({ name: 'Read', input: { path: at } }), { warn: 1800, stop: 2200 }],
  ['a wait in the shell', () => bash('sleep 30; tail build.log'), { warn: 450, stop: 550 }],
  [
    'a wait with WaitFor',
    (at) => (at % 2 ? bash('tail log') : { name: 'WaitFor' }),
    { warn: 450, stop: 550 },
  ],
  ['looks at a background build', () => bash('tail log', { mayRepeat: true }), { warn: 450, stop: 550 }],
])('while nothing changes, the bound for %s', ([, callAt, expected]) => {
  expect(verdicts(callAt)).toEqual(expected);
});

test.for([
  ['an edit and the tests in turn', (at) => bash(at % 2 ? `edit ${at}` : 'npm test'), (at) => `${at}`],
  ['the same commands, which change files', (at) => bash(at % 2 ? 'gen' : 'npm test'), (at) => `${at}`],
  ['the same command, if the files cannot be read', () => bash('true'), () => undefined],
])('it is no spinning to make %s', ([, callAt, markAt]) => {
  expect(verdicts(callAt, markAt)).toEqual({});
});

test('to make an edit and take it back, again and again, is spinning', () => {
  const marks = (at) => `${at % 3}`;
  expect(verdicts((at) => bash(`edit ${at % 3}`), marks).stop).toBeLessThan(40);
});

test('new evidence alone does not keep a loop going for ever', () => {
  let loop = loopOf();
  while (loop.stage.kind === 'running' && loop.state.iteration < 100) {
    const state = { ...loop.state, evidence: [`try ${loop.state.iteration}`] };
    loop = spendIteration({ ...loop, state }, 0, { tree: 'same', unprompted: true });
  }
  expect(loop.state).toMatchObject({ stop_reason: 'max_stagnant_iterations_reached', iteration: 24 });
});

test.for([
  [{ repeats: 8 }, 'the agent repeated the same few tool calls, and no file changed'],
  [{ calls: 400 }, 'the agent made hundreds of tool calls, and no file changed'],
])('the warning after %j says what the agent did', ([counts, text]) => {
  expect(spinningText(judgeSpin({ ...NO_SPIN, marks: ['same'], ...counts }, 'same').spinning)).toBe(text);
});
