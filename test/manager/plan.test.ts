import { readdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  BUILDS,
  backlog,
  commitAll,
  committableRepository,
  FAILS,
  queue,
  story,
} from '../support/backlog.ts';
import { callsIn, fakeAgent } from '../support/fake-agent.ts';
import { shellQuote } from '../support/sandbox.ts';

const writes = (name, content) =>
  `printf %s ${shellQuote(JSON.stringify(content))} > .omk/state/ralph-${name}.json`;
const planned = (id, fields) => ({
  id,
  title: `Build ${id}`,
  acceptanceCriteria: ['works'],
  validationCommand: `ls ${id}.txt`,
  ...fields,
});
const plans = (...stories) => writes('plan', { spec: 'Keep it small.', stories });
const judges = (decision, feedback = '') =>
  writes('review', { decision, assessment: 'Read', feedback, evidence: ['x'] });

function planner(steps, box = committableRepository()) {
  box.agents.planner = fakeAgent(box, ({ phase }) => ({
    name: phase,
    steps: steps[phase] ?? [judges('SHIP')],
  }));
  return { box, plan: (...args) => box.cli(['plan', ...args, '--agent-command', 'planner']) };
}
const storiesIn = (box) => JSON.parse(box.read('prd.json')).userStories;

test('a plan becomes stories and a spec, shows its commands, and changes nothing else', async () => {
  const meddles = 'echo x > stray; rm kept; git add -A; git -c user.name=a -c user.email=a@b commit -qm x';
  const { box, plan } = planner({
    plan: [`${meddles}; ${plans(planned('B', { dependencies: ['A'] }), planned('A'))}`],
  });
  const head = commitAll(box, 'Begin', {
    kept: 'x',
    'main.py': 'print()\n',
    '.omk/ralph.json': { verify: ['make test'] },
  });
  const { code, stdout } = await plan('Export {{notes}} as CSV');

  expect([code, callsIn(box), box.git('rev-parse', 'HEAD').trim()]).toEqual([0, ['plan', 'review'], head]);
  expect(box.git('status', '--porcelain', '-uall')).toBe(
    '?? .omk/specs/export-notes-as-csv.md\n?? prd.json\n',
  );
  expect(storiesIn(box)).toMatchObject([
    { id: 'A', passes: false },
    { id: 'B', dependsOn: ['A'] },
  ]);
  expect(box.read('.omk/specs/export-notes-as-csv.md')).toMatch(
    /Export \{\{notes\}\} as CSV.*Keep it small/s,
  );
  expect(box.read('../plan-1')).toMatch(/Export \{\{notes\}\} as CSV.*Python: 1 file.*make test/s);
  expect(stdout).toMatch(/B: Build B \(after A\).*A: ls A.txt\n {2}B: ls B.txt\n.*make test/s);
});

test.for([
  ['no file', 'true', 'was not written'],
  ['broken JSON', 'echo { > .omk/state/ralph-plan.json', 'a closing } is missing'],
  ['a circle', plans(planned('A', { dependsOn: ['A'] })), 'circle'],
  ['a stranger', plans(planned('A', { dependencies: ['Z'] })), '"Z", which is no story'],
  ['no criteria', plans(planned('A', { acceptanceCriteria: [] })), 'A has no acceptanceCriteria'],
  ['no check', plans(planned('A', { validationCommand: '' })), 'A has no validationCommand'],
  ['a tick', plans(planned('A', { passes: true })), 'A is not open'],
  [
    'a check that hides a part',
    plans(planned('A', { validationCommand: 'rm x\rls' })),
    'not one line of plain text',
  ],
  ['a denied check', plans(planned('A', { validationCommand: 'git push -f' })), 'the project denies'],
])('a plan with %s is sent back', async ([, faulty, said]) => {
  const { box, plan } = planner({ plan: [faulty, plans(planned('A'))] });
  expect([(await plan('x', '--no-review')).code, callsIn(box)]).toEqual([0, ['plan', 'plan']]);
  expect(box.read('../plan-2')).toContain(said);
});

test.for([
  ['stays faulty', plans(), 1, /After 3 tries.*Nothing was changed/],
  ['is a question', writes('plan', { stories: [], question: 'Which shop?' }), 3, /asks: Which shop/],
  ['fails', 'exit 9', 1, /The planner failed: .*9/],
])('a plan that %s changes nothing', async ([, step, code, said]) => {
  const { box, plan } = planner({ plan: [step] });
  const result = await plan('x');
  expect([result.code, box.git('status', '--porcelain')]).toEqual([code, '']);
  expect(result.stdout + result.stderr).toMatch(said);
});

test('criticism goes back to the planner once, and what is left of it is shown', async () => {
  const review = [judges('REVISE', 'Too big'), judges('REVISE', 'Still vague')];
  const { box, plan } = planner({ plan: [plans(planned('A')), plans(planned('B'))], review });
  expect((await plan('x')).stdout).toContain('The critic still objects: Still vague');
  expect([callsIn(box).length, storiesIn(box).map(({ id }) => id)]).toEqual([4, ['B']]);
  expect(box.read('../plan-2')).toMatch(/Build A.*Too big/s);
});

test('in a Markdown backlog, an id that is taken is replaced, and an earlier spec is kept', async () => {
  const { box, plan } = planner({ plan: [plans(planned('T01'), planned('T02', { dependsOn: ['T01'] }))] });
  commitAll(box, 'Begin', { 'tasks.md': '- [x] T01 Old\n', '.omk/specs/x.md': 'mine' });
  await plan('x', '--no-review');
  expect(box.read('tasks.md')).toMatch(
    /^- \[x\] T01 Old\n- \[ \] T03: Build T01\n.*T02: .*Depends on: T03.*`ls T02.txt`\n$/s,
  );
  expect(readdirSync(box.path('.omk/specs'))).toEqual(['x-2.md', 'x.md']);
});

test('--split replaces a parked story with parts that keep its place and its terms', async () => {
  const big = story('BIG', { ...FAILS, dependsOn: ['A'], acceptanceCriteria: ['all of it'] });
  const { box, run } = backlog([story('A'), big, story('Z', { dependsOn: ['BIG'] })]);
  commitAll(box, 'Plan');
  await run('--max-attempts', '1');
  const { plan } = planner({ plan: [plans(planned('P'), planned('Q'))] }, box);
  expect(await plan('--split', 'Z')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('only a parked'),
  });

  expect((await plan('--split', 'BIG', 'go slowly')).stdout).toContain(
    'stays on the branch ralph-parked/BIG',
  );
  expect(box.read('../plan-1')).toMatch(/Build BIG.*WRONG.*go slowly/s);
  expect(storiesIn(box).slice(1)).toMatchObject([
    { id: 'P', dependsOn: ['A'] },
    {
      id: 'Q',
      dependsOn: ['A', 'P'],
      acceptanceCriteria: ['works', 'all of it'],
      validationCommand: '(ls Q.txt) && (echo WRONG; false)',
    },
    { id: 'Z', dependsOn: ['Q'] },
  ]);
  expect(box.exists('.omk/state/RALPH-BLOCKED.md')).toBe(false);
});

test('a story in a worktree finds its spec, though neither is committed', async () => {
  const { box, run } = backlog([], { A: `cp .omk/specs/x.md "$OUT/spec"; ${BUILDS}` });
  await planner({ plan: [plans(planned('A'))] }, box).plan('x');
  expect([(await run('--worktree')).code, box.read('../spec')]).toEqual([0, box.read('.omk/specs/x.md')]);
});

test("an idea in an empty folder gets a repository, checks and stories, which are held to each other's tests", async () => {
  const { box, run, calls, prompt } = queue(['--backlog'], {
    A: `echo 'test -f A.txt' > all.sh; ${BUILDS}`,
    B: `if [ $n = 1 ]; then rm A.txt; else touch A.txt; fi; ${BUILDS}`,
  });
  for (const name of readdirSync(box.path('.'))) rmSync(box.path(name), { recursive: true });
  box.write(`${box.home}/.gitconfig`, '[user]\nname = Bo\nemail = bo@example.com\n');
  const stories = [planned('A'), planned('B', { dependsOn: ['A'], validationCommand: 'true' })];
  const proposal = {
    stories,
    assumptions: ['Prices are in euros'],
    verify: ['sh all.sh'],
    setup: 'ls all.sh',
  };
  const { stdout } = await planner({ plan: [writes('plan', proposal)] }, box).plan('A shop');

  expect(stdout).toMatch(
    /assumes:\n {2}- Prices are in euros.*pass before any work.*: B\..*Made a git repository.*sh all.sh.*ls all.sh/s,
  );
  expect([box.git('ls-files'), box.git('status', '--porcelain')]).toEqual([
    '.omk/ralph.json\n.omk/specs/a-shop.md\nprd.json\n',
    '',
  ]);
  expect([(await run()).code, calls().slice(-3), prompt('B', 2)]).toEqual([
    0,
    ['A', 'B', 'B'],
    expect.stringContaining('sh all.sh'),
  ]);
});

test("proposed checks join the user's settings, but a setup that fails does not, and an ignored spec is named", async () => {
  const { box, plan } = planner({
    plan: [writes('plan', { stories: [planned('A')], verify: 'ls', setup: 'false' })],
  });
  commitAll(box, 'Begin', {
    'main.c': '',
    '.gitignore': '.*\n',
    '.omk/ralph.json': '{ "review": false } // mine\n',
  });
  expect((await plan('A shop')).stdout).toMatch(
    /`false` fails, and is left out.*Git ignores .omk\/specs\/a-shop.md/s,
  );
  expect(box.read('.omk/ralph.json')).toBe('{ "review": false, "verify": ["ls"] } // mine\n');
});

test('a folder of task files is one request', async () => {
  const { box, plan } = planner({ plan: [plans(planned('A'))] });
  commitAll(box, 'Begin', { 'todo/10.md': 'Pay', 'todo/2.md': 'Cart', 'todo/a.png': 'x' });
  await plan('--task-file', 'todo');
  expect(box.read(`.omk/specs/${readdirSync(box.path('.omk/specs'))[0]}`)).toContain(
    '## todo/2.md\n\nCart\n\n## todo/10.md\n\nPay\n',
  );
});
