import { expect, test } from 'vitest';
import { commitAll, committableRepository, OMK_RALPH } from '../support/backlog.ts';
import { callsIn, fakeAgent } from '../support/fake-agent.ts';
import { claims, SHIPS, verdict } from '../support/run.ts';
import { shellQuote } from '../support/sandbox.ts';

const LACKS_HEADER = verdict('REVISE', '', {
  criteria: [
    { asked: 'Rows', verdict: 'met', evidence: 'ran it' },
    { asked: 'A header', verdict: 'unmet', evidence: 'The first line is data.' },
  ],
});

/** A project with a plan of two stories. The review of the whole takes the step `whole`. */
async function planned(whole, more = {}) {
  const box = committableRepository();
  const stories = ['US-001', 'US-002'].map((id) => ({
    id,
    title: `Build ${id}`,
    acceptanceCriteria: ['works'],
    validationCommand: `ls ${id}.txt`,
  }));
  const steps = {
    plan: `printf %s ${shellQuote(JSON.stringify({ stories }))} > .omk/state/ralph-plan.json`,
    review: SHIPS,
    whole,
    ...more,
  };
  box.agents.fake = fakeAgent(box, ({ phase, prompt }) => {
    const name =
      phase === 'work'
        ? /^<task>\n([^:]*):/m.exec(prompt)[1]
        : prompt.includes('That is a plan')
          ? 'whole'
          : phase;
    return { name, steps: [steps[name] ?? `echo "built $id" > $id.txt; ${claims()}`] };
  });
  await box.cli(['plan', 'Export CSV with a header', '--no-review', '--agent-command', 'fake']);
  return {
    box,
    run: (...flags) => box.cli(['run', '--backlog', '--agent-command', 'fake', ...flags]),
    calls: () => callsIn(box).filter((name) => name !== 'review' && name !== 'plan'),
  };
}

test.for([[[]], [['--no-worktree']]])(
  'what a finished plan lacks becomes a story, once, and the run does it %j',
  async ([flags]) => {
    const { box, run, calls } = await planned(`touch stray; ${LACKS_HEADER}`);

    const { code, stdout } = await run(...flags);

    expect([code, calls()]).toEqual([0, ['US-001', 'US-002', 'whole', 'US-003']]);
    expect(box.read('../whole-1')).toMatch(/Export CSV with a header.*\+built US-001.*\+built US-002/s);
    expect(box.read('../US-003-1')).toMatch(/A header.*The first line is data/s);
    expect([stdout, box.exists('stray')]).toEqual([expect.stringContaining('which became US-003'), false]);
    expect(box.read((await box.cli(['report'])).stdout.trim())).toContain('The first line is data.');
  },
);

test('a plan is reviewed in the run that lands its last story, and in no later one', async () => {
  const { box, run, calls } = await planned(LACKS_HEADER);
  await run('--once');
  expect(calls()).toEqual(['US-001']);
  await run('--once');
  expect(box.read('../whole-1')).toContain('+built US-001');
  await run();
  expect(calls()).toEqual(['US-001', 'US-002', 'whole', 'US-003']);
});

test.for([
  ['remarks', verdict('SHIP', 'It is slow.'), 'The reviewer remarks: It is slow.'],
  ['fails', 'true', 'It was not reviewed: the reviewer wrote no verdict'],
])('where the reviewer of a plan %s, the result says so', async ([, whole, said]) => {
  const { box, run } = await planned(whole);
  expect([(await run()).code, (await box.status()).caveats]).toEqual([0, [expect.stringContaining(said)]]);
});

test("a plan's reviewer hears what the user has said since, and sees no older plan's work", async () => {
  const steers = `[ $n != 2 ] || (cd "$OUT/project"; ${OMK_RALPH} steer "No header after all"); echo "try $n" > $id.txt; ${claims()}`;
  const { box, run } = await planned(SHIPS, {
    'US-001': steers,
    'US-002': `echo "second $n" > $id.txt; ${claims()}`,
  });
  box.env.OUT = box.root;
  await run();
  box.git('rm', '-q', 'prd.json');
  commitAll(box, 'Mine', { 'mine.txt': 'BY THE USER' });
  await box.cli(['plan', 'Export more', '--no-review', '--agent-command', 'fake']);
  await run();
  expect(box.read('../whole-2')).toMatch(/US-002: Build US-002; works.*No header after all.*\+try 3/s);
  expect(box.read('../whole-2')).not.toContain('BY THE USER');
});

test('a plan that its reviewer calls blocked gets a story too, and what it has met is in the table', async () => {
  const { box, run, calls } = await planned(LACKS_HEADER.replace('REVISE', 'BLOCKED'));
  await run();
  expect([calls().at(-1), (await box.status()).criteria]).toMatchObject([
    'US-003',
    [{ asked: 'US-002: (whole plan) Rows' }],
  ]);
});

test('--no-review has no plan reviewed', async () => {
  const { run, calls } = await planned(LACKS_HEADER);
  expect([(await run('--no-review')).code, calls()]).toEqual([0, ['US-001', 'US-002']]);
});
