import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { backlog, commitAll, FAILS, story } from '../support/backlog.ts';
import { fakeAgent } from '../support/fake-agent.ts';

const GUARDRAILS = '.omk/guardrails.md';
const proposes = (...lessons) => `echo '${JSON.stringify({ lessons })}' > .omk/state/ralph-retro.json`;

async function afterRun(fields, steps) {
  const { box, run, calls } = backlog([story('A', fields)]);
  commitAll(box, 'Plan');
  await run('--max-attempts', '1');
  box.agents.coach = fakeAgent(box, () => ({ name: 'retro', steps }));
  const retro = (...flags) => box.cli(['retro', '--agent-command', 'coach', ...flags]);
  return { box, retro, asked: () => calls().filter((name) => name === 'retro').length };
}

test('with nothing to learn from, no model is called', async () => {
  const { retro, asked } = await afterRun({}, ['false']);
  expect([(await retro('--apply')).stdout, asked()]).toEqual([
    expect.stringContaining('nothing to learn from'),
    0,
  ]);
});

test('lessons name their iterations, and --apply adds those that were shown, once, as the file is saved', async () => {
  const lesson = (text, number = 1) => ({ text, iterations: [number] });
  const steps = [
    proposes(lesson('Made up', 99)),
    proposes(lesson('Run the check.'), lesson('be KIND')),
    'false',
  ];
  const { box, retro, asked } = await afterRun(FAILS, steps);
  const saved = (text) => Buffer.from(`\ufeff# Rules\r\n- Be kind.${text}`, 'utf16le');
  box.write(GUARDRAILS, saved(''));

  expect((await retro()).stdout).toMatch(/^Proposed, from 1 setback:\n- Run the check. \(#1\)\n`/);
  expect(box.read('../retro-1')).toMatch(/Be kind.*#1 \(A\).*WRONG/s);
  expect(readFileSync(box.path(GUARDRAILS))).toEqual(saved(''));
  await retro('--apply');
  expect((await retro('--apply')).stdout).toContain('Nothing new');
  expect([readFileSync(box.path(GUARDRAILS)), asked()]).toEqual([saved('\r\n- Run the check.\r\n'), 2]);
});
