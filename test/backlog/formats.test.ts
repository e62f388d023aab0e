import { expect, test } from 'vitest';
import { BUILDS, commitAll, queue } from '../support/backlog.ts';

const PLAN =
  '# Shop\n\nSells things.\n\n- [x] A-1: Done before\n- [ ] A-2: Cart\n  - add a total\n- [ ] A-3: Pay\n';

function project(name, content, steps = {}) {
  const setup = queue(['--backlog'], steps);
  commitAll(setup.box, 'Plan', { [name]: content });
  return setup;
}

test("another tool's checklist is found, run in order and ticked, and init leaves it the project's backlog", async () => {
  const { box, run, calls, prompt } = project('fix_plan.md', PLAN);
  expect((await box.cli(['init'])).stdout).toContain('Kept fix_plan.md');
  expect((await box.cli(['status'])).stdout).toMatch(/fix_plan.md, 1 of 3 passed.*is read as Markdown/s);
  expect((await box.cli(['story', 'add', 'Ship'])).stdout).toBe('Added A-4.\n');
  expect([(await run()).code, calls()]).toEqual([0, ['A-2', 'A-3', 'A-4']]);
  expect(prompt('A-2', 1)).toMatch(/add a total.*Sells things/s);
  expect(box.git('show', 'HEAD:fix_plan.md')).toBe(`${PLAN.replaceAll('[ ]', '[x]')}- [x] A-4: Ship\n`);
});

test('an agent cannot hide a story by indenting it', async () => {
  const hides = `sed -i.bak 's/^- . . A-3/  &/' fix_plan.md; rm fix_plan.md.bak; ${BUILDS}`;
  const { run, calls } = project('fix_plan.md', PLAN, { 'A-2': hides });
  await run();
  expect(calls()).toEqual(['A-2', 'A-3']);
});

test('gates are checks, finished stories are not done again, and an unclear one keeps the run from being done', async () => {
  const tasks = Object.entries({ A: 'done', B: 'todo', C: 'review', D: 'cancelled' });
  const { box, run, calls } = project('prd.json', {
    qualityGates: ['test -f B.txt'],
    tasks: tasks.map(([id, status]) => ({ id, title: id, status })),
  });
  const { code, stdout } = await run();
  expect([code, calls()]).toEqual([3, ['B']]);
  expect(stdout).toMatch(/Held until you tick or reopen them: C \(status is "review"/);
  expect(await box.status()).toMatchObject({ verify: ['test -f B.txt'], backlog: { total: 3, passed: 2 } });

  await box.cli(['story', 'edit', 'C', '--reopen']);
  expect([(await run()).code, calls()]).toEqual([0, ['B', 'C']]);
});

test('a new title keeps the id that was made from the old one', async () => {
  const { box } = project('tasks.md', '- [ ] Cart\n');
  const listed = async () => JSON.parse((await box.cli(['story', 'list', '--json'])).stdout);
  const [{ id }] = await listed();
  await box.cli(['story', 'edit', id, '--title', 'Basket']);
  expect(await listed()).toMatchObject([{ id, title: 'Basket' }]);
  for (const flags of [
    ['--priority', '1'],
    ['--depends-on', 'nobody'],
  ])
    expect((await box.cli(['story', 'edit', id, ...flags])).code).toBe(2);
});

test('twins keep their ids when one is removed', async () => {
  const { box } = project('tasks.md', '## A\n- [ ] Test\n## B\n- [ ] Test\n');
  const ids = async () => JSON.parse((await box.cli(['story', 'list', '--json'])).stdout).map(({ id }) => id);
  const [first, second] = await ids();
  await box.cli(['story', 'rm', first]);
  expect(await ids()).toEqual([second]);
});

test('a backlog with a fault is not hidden by a new prd.json', async () => {
  const { box } = project('tasks.json', '{"tasks": [');
  expect([(await box.cli(['story', 'add', 'x'])).stderr, box.exists('prd.json')]).toEqual([
    expect.stringContaining('tasks.json, line 1'),
    false,
  ]);
});

test('open work under another tag keeps a run from being done, and can be chosen', async () => {
  const tag = (id, status) => ({ tasks: [{ id, title: id, status }] });
  const { box, run, calls } = project('tasks.json', { master: tag('A', 'done'), v2: tag('B', 'pending') });
  expect(await run()).toMatchObject({ code: 3, stdout: expect.stringContaining("'tasks.json#v2.tasks'") });
  expect([(await run('--backlog', 'tasks.json#v2')).code, calls()]).toEqual([0, ['B']]);
  expect(JSON.parse(box.git('show', 'HEAD:tasks.json')).v2).toEqual(tag('B', 'done'));
  expect((await box.cli(['story', 'list'])).stdout).toMatch(/^passed +B/);
});

test('a folder is pointed to plan', async () => {
  const { run } = project('todo/1.md', 'Add a cart\n');
  expect(await run('--backlog', 'todo')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("plan --task-file 'todo' --backlog prd.json"),
  });
});

test("a task runner's tasks.yaml is not taken for the backlog", async () => {
  const runner = 'tasks:\n  - name: build\n    cmd: make\n';
  const { box } = project('tasks.yaml', runner);
  await box.cli(['story', 'add', 'Cart']);
  expect([box.read('tasks.yaml'), box.exists('prd.json')]).toEqual([runner, true]);
});
