import { cpSync, renameSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  BUILDS,
  backlog,
  commitAll,
  committableRepository,
  filesOf,
  HANGS,
  kill,
  story,
} from '../support/backlog.ts';
import { sandbox } from '../support/fixtures.ts';
import { claims } from '../support/run.ts';
import { HOOK } from '../support/sandbox.ts';

const settingsOf = (box, folder = '.') => JSON.parse(box.read(`${folder}/.omk/ralph.json`));

test.for([[[]], [['--no-worktree']]])(
  'a new layout of the backlog is no edit, and a check that trips on it has its fix named (%j)',
  async ([flags]) => {
    const formats = `tr -d ' \\n' < prd.json | sed 's/Build/Build /' > x; mv x prd.json`;
    const { box, run, prompt } = backlog([story('A')], { A: `[ $n = 1 ] || { ${formats}; }; ${BUILDS}` });
    const { code, stdout } = await run('--verify', `! grep -l '^ ' prd.json`, ...flags);
    expect([code, stdout.includes('undone')]).toEqual([0, false]);
    expect(box.git('show', 'HEAD:prd.json')).toBe(
      '{"userStories":[{"id":"A","title":"Build A","passes":true}]}',
    );
    expect(prompt('A', 2)).toMatch(/A check names prd\.json.*\.prettierignore/);
  },
);

test("with Prettier, `init` and `story add` write what it accepts, and change no file of the user's", async () => {
  const box = committableRepository();
  commitAll(box, 'Format', { 'package.json': { scripts: { lint: 'prettier --check .' } } });
  await box.cli(['init']);
  await box.cli(['story', 'add', 'One', '--accept', 'short', '--accept', 'too']);
  await box.cli(['story', 'add', 'Two', '--accept', 'long '.repeat(12)]);
  expect(box.read('prd.json')).toMatch(/: \["short", "too"\],\n.*: \[\n {8}"long /s);
  expect([box.read('.omk/.prettierrc'), box.git('status', '--porcelain')]).toEqual([
    expect.stringContaining('requirePragma'),
    '?? .omk/\n?? prd.json\n',
  ]);
});

test.for([
  ['commitlint', ['Lint'], { 'commitlint.config.js': '' }, 'feat: {summary}'],
  ['such a history', ['fix: a', 'feat(x)!: b', 'docs: c'], {}, 'feat: {summary}'],
  ['another history', ['fix: a', 'Mend b', 'Add c'], {}, undefined],
])('init detects conventional commits from %s', async ([, subjects, files, expected]) => {
  const box = committableRepository();
  for (const subject of subjects) commitAll(box, subject, { ...files, last: subject });
  await box.cli(['init']);
  expect(settingsOf(box).commit_message).toBe(expected);
});

test('the commit message follows its setting, with the title as text', async () => {
  const { box, run } = backlog([
    story('A', { title: 'CSV export of {id} $& more.' }),
    story('B', { title: 'x '.repeat(90) }),
  ]);
  box.write('.omk/ralph.json', { commit_message: 'feat: {summary}\n\nRefs: {id}' });
  await run();
  expect(box.git('log', '-1', '--format=%B', 'HEAD~')).toBe(
    "feat: csv export of {id} $& more\n\nRefs: A\n\nOnly the agent's word.\n\nRalph-Story: A\n\n",
  );
  expect(box.git('log', '-1', '--format=%s').trim().length).toBeLessThanOrEqual(100);
});

test.for([[[]], [['--no-worktree']]])(
  'init in one package of a monorepo sets up that package, and its backlog runs (%j)',
  async ([flags]) => {
    const box = committableRepository();
    commitAll(box, 'Packages', {
      'pnpm-lock.yaml': '',
      'packages/a/package.json': { scripts: { test: 'x' } },
      'packages/a/src/a.js': '',
    });
    const inPackage = (...args) => box.cli(args, { cwd: box.path('packages/a/src') });
    await inPackage('init');
    expect(settingsOf(box, 'packages/a')).toEqual({
      verify: ['pnpm run test'],
    });
    box.write(`${box.bin}/pnpm`, '#!/bin/sh\ntest -f package.json\n', 0o755);
    await inPackage('story', 'add', 'One');
    const agent = `touch src/b.js ../../shared; ${claims()}`;
    expect(
      (await inPackage('run', '--backlog', '--no-review', '--agent-command', agent, ...flags)).code,
    ).toBe(0);
    expect(filesOf(box)).toEqual([
      'packages/a/prd.json',
      'packages/a/progress.txt',
      'packages/a/src/b.js',
      'shared',
    ]);
  },
);

/** A loop with a check and a limit, whose project has been put at ../other by `transfer`. Returns a stop that claims done there. */
async function claimElsewhere(transfer) {
  const box = sandbox();
  await box.cli([
    'start',
    'fix it',
    '--verify',
    'echo WRONG IN $(basename "$PWD"); false',
    '--max-iterations',
    '5',
  ]);
  transfer(box.project, box.path('../other'), box);
  const cwd = box.path('../other');
  const resumed = await box.cli(['resume'], { cwd });
  const state = `../other/.omk/state/ralph-state.json`;
  box.write(state, { ...JSON.parse(box.read(state)), status: 'done', reason: 'OMK_RALPH_DONE' });
  const input = JSON.stringify({ hook_event_name: 'Stop', session_id: 'A', cwd });
  const stop = await box.start(process.execPath, [HOOK], { input, cwd }).done;
  return resumed.stdout + stop.stderr;
}

test('checks follow a project that is moved', async () => {
  expect(await claimElsewhere((from, to) => renameSync(from, to))).toContain('WRONG IN other');
});

test.for([
  ['a copy', (from, to) => cpSync(from, to, { recursive: true })],
  [
    'a project whose records are lost',
    (from, to, box) => [renameSync(from, to), rmSync(box.ralphHome, { recursive: true })],
  ],
  [
    'a planted file that names a project that is gone',
    (from, to, box) => {
      const origin = JSON.parse(box.read('.omk/state/origin'));
      box.write('.omk/state/origin', { ...origin, token: 'guessed' });
      renameSync(from, to);
    },
  ],
])('%s gets no commands, and that is said', async ([, transfer]) => {
  const said = await claimElsewhere(transfer);
  expect([said.includes('WRONG IN other'), said]).toEqual([
    false,
    expect.stringContaining('checks and time limit are gone'),
  ]);
});

test.for([[[]], [['--no-worktree']]])(
  'a backlog that was killed goes on, with its checks, after its project has moved (%j)',
  async ([flags]) => {
    const setup = backlog([story('A')], { A: `[ $n = 2 ] || { echo half > half; ${HANGS}; }; ${BUILDS}` });
    const { box } = setup;
    await kill(setup, '--verify', '[ ! -f A.txt ] || touch "$OUT/checked"', ...flags);
    const cwd = box.path('../other');
    renameSync(box.project, cwd);
    expect([(await box.cli(['run', '--resume'], { cwd })).code, box.exists('../checked')]).toEqual([0, true]);
    renameSync(cwd, box.project);
    expect(box.git('log', '--all', '--format=%s', '--', 'half')).toContain('A: Build A');
  },
);
