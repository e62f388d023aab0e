import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { decodeText } from '../../src/base/encoding.ts';
import { relevantLearnings } from '../../src/sources/backlog/progress.ts';
import { asUser, BUILDS, backlog, FAILS, HANGS, kill, OMK_RALPH, story } from '../support/backlog.ts';
import { sandbox } from '../support/fixtures.ts';
import { claims, EDITS, history, reports } from '../support/run.ts';
import { until } from '../support/sandbox.ts';

test('stories go by dependency, then priority, each to one commit with its tick and progress', async () => {
  const tampers = `sed 's/false/true/' prd.json > x; mv x prd.json; echo '{}' > .omk/ralph.json; git add -A; git commit -qm Mine`;
  const { box, run, commits, ticks, dirt, prompt } = backlog(
    [
      story('A', { priority: 1, dependsOn: ['C'] }),
      story('B', { priority: 2, acceptanceCriteria: ['B is good'] }),
      story('C', { priority: 3 }),
    ],
    { B: `${BUILDS}; ${tampers}; ${claims({ reason: 'All stories are finished. OMK_RALPH_DONE' })}` },
    { branchName: 'ralph/feature' },
  );
  box.write('.omk/ralph.json', '{ "verify": ["echo ran >> \\"$OUT/checks\\""] }');

  const { code, stdout } = await run();

  expect([code, commits()]).toEqual([0, ['B: Build B', 'C: Build C', 'A: Build A']]);
  expect(box.git('show', '--name-only', '--format=', 'HEAD~2')).toBe('B.txt\nprd.json\nprogress.txt\n');
  expect(ticks(box.git('show', 'HEAD~2:prd.json'))).toEqual(['B']);
  expect([box.git('branch', '--show-current'), dirt()]).toEqual(['ralph/feature\n', '?? .omk/\n']);
  // The baseline, each story, and the final checks.
  expect(box.read('../checks')).toBe('ran\n'.repeat(5));
  expect(prompt('B', 1)).toContain('- B is good');
  expect(prompt('C', 1)).not.toMatch(/Build [AB]|B is good/);
  expect(stdout).toMatch(/A change to prd\.json was undone.*Passed: B, C, A/s);
  expect((await history(box)).map((entry) => entry.story)).toEqual(['B', 'C', 'A']);
  expect(await box.status()).toMatchObject({ status: 'done', backlog: { total: 3, passed: 3, open: 0 } });
});

test('a story that keeps failing is parked, its dependants are skipped, and the rest go on', async () => {
  const { box, run, commits, calls, ticks, dirt } = backlog(
    [story('A', FAILS), story('B', { dependsOn: ['A'] }), story('C'), story('D')],
    {
      A: `echo broken > README.md; ${BUILDS}`,
      C: reports({ status: 'blocked', blocker_reason: 'I need the key' }),
    },
  );

  expect((await run()).code).toBe(3);

  expect([calls().join(), commits(), ticks(), dirt()]).toEqual(['A,A,A,C,D', ['D: Build D'], ['D'], '']);
  expect([box.read('README.md'), box.exists('A.txt')]).toEqual(['A project\n', false]);
  expect(box.git('show', 'ralph-parked/A:README.md', 'ralph-parked/A:A.txt')).toBe('broken\nA\n');
  expect(box.read('.omk/state/RALPH-BLOCKED.md')).toMatch(
    /## A.*Given up after 3 refused claims.*ralph-parked\/A.*## C.*I need the key/s,
  );
  expect((await box.cli(['status'])).stdout).toMatch(
    /1 of 4 passed\n +parked +A.*parked +C.*waiting B: Build B \(after A\)/s,
  );
});

test.for([
  [['--once'], {}, 'A'],
  [['--stop-on-failure', '--max-attempts', '2'], FAILS, 'A,A'],
])('%j begins no further story', async ([flags, fields, expected]) => {
  const { run, calls } = backlog([story('A', fields), story('B')]);
  expect([(await run(...flags)).code, calls().join()]).toEqual([3, expected]);
});

test('--dry-run shows the next prompt, and changes nothing', async () => {
  const { box, run } = backlog(
    [story('A', { passes: true }), story('B', FAILS)],
    {},
    { branchName: 'other' },
  );
  expect((await run('--dry-run')).stdout).toMatch(/story: "B".*<task>\nB: Build B.*- echo WRONG/s);
  expect([box.exists('.omk'), box.git('branch', '--list', 'other')]).toEqual([false, '']);
});

test("a secret, a git hook's refusal and a changed test each go back to the agent", async () => {
  const token = ['ghp', 'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'].join('_');
  const attempts = [
    `echo "key = ${token}" > conf`,
    'echo "key = env" > conf; touch ugly',
    'rm ugly; echo x > a.test.js',
    'rm a.test.js',
  ];
  const step = `case $n in ${attempts.map((it, index) => `${index + 1}) ${it};;`).join(' ')} esac; ${BUILDS}`;
  const { box, run, prompt, commits, ticks } = backlog([story('A', { noTestWrites: true })], { A: step });
  box.write('.git/hooks/pre-commit', '#!/bin/sh\n! ls ugly || { echo "TOO UGLY"; exit 1; }\n', 0o755);

  const { code, stdout } = await run('--max-attempts', '4');

  expect(prompt('A', 2)).toContain('conf, line 1 (GITHUB_TOKEN)');
  expect(prompt('A', 2) + stdout + box.git('log', '--all', '-p')).not.toContain(token);
  expect(prompt('A', 3)).toContain('TOO UGLY');
  expect(prompt('A', 4)).toContain('a.test.js (added)');
  expect([code, commits(), ticks()]).toEqual([0, ['A: Build A'], ['A']]);
  expect(box.read('progress.txt').match(/^## /gm)).toHaveLength(1);
});

test('a story added during the run is picked up, and one that a later story broke is reopened', async () => {
  const { run, commits, ticks } = backlog([story('A', { validationCommand: 'ls A.txt' })], {
    A: `${asUser(`${OMK_RALPH} story add --id B Build B`)}; ${BUILDS}`,
    B: `rm A.txt; ${BUILDS}`,
  });
  const { code, stdout } = await run();
  expect([code, commits(), ticks()]).toEqual([3, ['A: Build A', 'B: Build B'], ['B']]);
  expect(stdout).toMatch(/\[A\] regressed \(`ls A.txt` now fails.*Reopened: A/s);
});

test('learnings are kept unless empty, and a prompt gets all of a few or those of many that bear on its story, and recurring failures', async () => {
  const learnings = {
    discovered: ['The invoice exporter rounds every amount to cents before it sums them.', 'none'],
    avoid: 'Do not restart the websocket gateway while its handshake is under way.',
    files: ['src/invoice.js'],
  };
  const typeError = '[ "$(grep -c A "$OUT/calls")" = 3 ] || { echo "a.ts(1,1): error TS2322: no"; false; }';
  const { box, run, prompt } = backlog(
    [story('A', { validationCommand: typeError }), story('B', { description: 'Add tax to invoice amounts' })],
    {
      A: `${EDITS}; ${claims({ learnings })}`,
    },
  );

  const { stdout } = await run();

  expect(box.read('progress.txt')).toMatch(
    /^## .* A: Build A \(passed\)\n- Discovered: The invoice.*\n- Avoid: Do not.*\n- Files: src\/invoice.js\n\n## /,
  );
  expect(stdout.match(/says too little, and was dropped: "none"/g)).toHaveLength(1);
  expect(prompt('B', 1)).toMatch(/rounds every amount.*type_error ×2/s);
  expect(prompt('B', 1)).toContain('websocket');
  const many =
    box.read('progress.txt') + Array.from({ length: 20 }, (_, index) => `- Note ${index}\n`).join('');
  expect(relevantLearnings(Buffer.from(many), 'Add tax to the exporter')).toEqual([
    expect.stringContaining('rounds every amount'),
  ]);
});

test('with --no-commit, parking a story keeps the uncommitted work of those before it', async () => {
  const { box, run, commits, ticks } = backlog([story('A'), story('B', FAILS), story('C')], {
    B: `echo spoilt > A.txt; ${BUILDS}`,
  });
  await run('--no-commit', '--max-attempts', '1');
  expect([commits(), ticks(), box.read('A.txt'), box.exists('B.txt')]).toEqual([
    [],
    ['A', 'C'],
    'A\n',
    false,
  ]);
});

test('outside git, a backlog needs --no-commit', async () => {
  const box = sandbox();
  box.write('prd.json', { stories: [story('A')] });
  const args = ['run', '--backlog', '--no-review', '--agent-command', `touch a; ${claims()}`];
  expect(await box.cli(args)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('or use --no-commit'),
  });
  expect((await box.cli([...args, '--no-commit'])).code).toBe(0);
});

test('cancel stops the whole backlog, and --resume goes on from the work', async () => {
  const { box, run, calls, commits } = backlog([story('A'), story('B')], {
    A: `echo $n >> half; [ $n = 2 ] || { ${HANGS}; }; ${BUILDS}`,
  });
  const done = run();
  await until(() => box.exists('../hanging'));
  expect(await run()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is already working here through prd.json'),
  });
  await box.cli(['cancel']);
  expect([(await done).code, calls()]).toEqual([3, ['A']]);

  expect((await box.cli(['run', '--resume'])).code).toBe(0);
  expect([commits(), box.git('show', 'HEAD~:half')]).toEqual([['A: Build A', 'B: Build B'], '1\n2\n']);
});

test.for(
  [
    ['at work, with every story ticked by the agent', undefined, 'A,B,B,C'],
    ['just before a commit', 'pre-commit', 'A,B,C'],
    ['just after a commit', 'post-commit', 'A,B,C'],
  ].flatMap((row) => [
    [...row, []],
    [...row, ['--no-worktree']],
  ]),
)(
  'a run killed %s (%s) resumes as %s, with no story lost or committed twice (%j)',
  async ([, hook, expected, flags]) => {
    const once = `if [ ! -f "$OUT/hanging" ]; then sed 's/false/true/' prd.json > x; mv x prd.json; ${HANGS}; fi`;
    const { box, launch, calls, commits, dirt, ticks } = backlog(
      [story('A'), story('B'), story('C')],
      hook ? {} : { B: `${once}; ${BUILDS}` },
    );
    if (hook)
      box.write(
        `.git/hooks/${hook}`,
        `#!/bin/sh\nif [ -f B.txt ] && [ ! -f "$OUT/hanging" ]; then ${HANGS}; fi\n`,
        0o755,
      );
    const { child, done } = launch(...flags);
    await until(() => box.exists('../hanging'));
    child.kill('SIGKILL');
    await done;

    expect((await box.cli(['run', '--resume'])).code).toBe(0);

    expect([calls().join(), commits(), ticks(), dirt()]).toEqual([
      expected,
      ['A: Build A', 'B: Build B', 'C: Build C'],
      ['A', 'B', 'C'],
      '',
    ]);
    expect(box.read('progress.txt').match(/^## /gm)).toHaveLength(3);
  },
);

test('a run goes on after a crash, though the pid in its lock now belongs to another program', async () => {
  const { box, run } = await crashedRun(':');
  for (const name of readdirSync(`${box.ralphHome}/records`, { recursive: true }).filter((it) =>
    /(queue|notes).json$/.test(it),
  )) {
    const path = `${box.ralphHome}/records/${name}`;
    box.write(path, box.read(path).replace(/"pid":\d+/, `"pid":${process.ppid}`));
  }
  expect((await run()).code).toBe(0);
});

async function crashedRun(step, stories = [story('A'), story('B')]) {
  const setup = backlog(stories, { A: `if [ $n = 1 ]; then ${step}; ${HANGS}; fi; ${BUILDS}` });
  await kill(setup);
  return setup;
}

test("after a crash, the agent's own commit and branch count for nothing, whatever its message says", async () => {
  const step = 'git switch -qc mine; touch bad; git add bad; git commit -qm wip -m "Ralph-Story: A"';
  const { box, run, commits, ticks } = await crashedRun(step, [story('A', FAILS), story('B')]);
  expect((await run('--max-attempts', '1')).code).toBe(3);
  expect([commits(), ticks(), box.exists('bad')]).toEqual([['B: Build B'], ['B'], false]);
  expect(box.git('branch', '--show-current')).not.toContain('mine');
});

test('a check that is added to a story at work must pass too', async () => {
  const { run, ticks, prompt } = backlog([story('A')], {
    A: `${asUser(`${OMK_RALPH} story edit A --verify 'exit 7'`)}; ${BUILDS}`,
  });
  expect([(await run('--max-attempts', '2')).code, ticks()]).toEqual([3, []]);
  expect([prompt('A', 2), prompt('A', 3)]).toEqual([
    expect.stringContaining('has changed the story A'),
    expect.stringContaining('exit code 7'),
  ]);
});

test('files that git ignored at the start are neither parked nor committed, and a nested repository is not lost', async () => {
  const { box, run, prompt, commits } = backlog([story('A'), story('B')], {
    A: `: > .gitignore; git init -q app; echo x > app/x; ${BUILDS}`,
    B: `: > .gitignore; ${BUILDS}`,
  });
  box.write('.gitignore', '.env\n');
  box.git('add', '.gitignore');
  box.git('commit', '-qm', 'Ignore');
  box.write('.env', 'mine');

  const { stdout } = await run('--max-attempts', '2');

  expect([commits(), box.read('.env'), box.git('log', '--all', '--', '.env')]).toEqual([
    ['Ignore', 'B: Build B'],
    'mine',
    '',
  ]);
  expect(prompt('A', 2)).toContain('cannot hold what is in: app/');
  expect(box.read(`${/app\/ was moved to (.*)\./.exec(stdout)[1]}x`)).toBe('x\n');
});

test('--resume over a finished backlog tries what is open, and otherwise exits 0', async () => {
  const { box, run, commits } = backlog([story('A'), story('B')]);
  await run('--once');
  for (const _time of [1, 2]) expect((await box.cli(['run', '--resume'])).code).toBe(0);
  expect(commits()).toEqual(['A: Build A', 'B: Build B']);
});

test.for([
  ['UTF-16 with a BOM', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['big-endian UTF-16 without one', (text) => Buffer.from(text, 'utf16le').swap16()],
])('progress.txt and a --source in %s are read, and the progress is added in kind', async ([, encode]) => {
  const { box, run, prompt } = backlog([story('A', { description: 'Add tax to invoices' })]);
  const before = '- Discovered: invoices are summed in cents, as the café wants\r\n';
  box.write('progress.txt', encode(before));
  box.write('../spec.txt', encode('Tax is 19 €'));

  await run('--source', '../spec.txt');

  expect(prompt('A', 1)).toMatch(/Tax is 19 €.*as the café wants/s);
  const progress = readFileSync(box.path('progress.txt'));
  const added = /## \S+ A: Build A \(passed\)\r\n/.exec(decodeText(progress))[0];
  expect(progress).toEqual(encode(`${before}\r\n${added}`));
});
