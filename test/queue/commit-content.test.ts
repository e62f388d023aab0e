import { expect, test } from 'vitest';
import { BUILDS, backlog, commitAll, FAILS, filesOf, kill, runReviewed, story } from '../support/backlog.ts';
import { claims, survivors } from '../support/run.ts';
import { until } from '../support/sandbox.ts';

const OWN = ['prd.json', 'progress.txt'];

function addSubmodule(box) {
  box.git('commit', '-qm', 'More', '--allow-empty');
  box.git('clone', '-q', '.', '../library');
  box.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', '../library', 'lib');
  commitAll(box, 'Library');
}

test('a submodule that a parked story moved is parked with it, and is not in the next commit', async () => {
  const moves = 'git -C lib checkout -q HEAD~';
  const { box, run } = backlog([story('A', FAILS), story('B')], { A: `${moves}; ${BUILDS}` });
  addSubmodule(box);
  await run('--max-attempts', '1');
  expect([filesOf(box), filesOf(box, 'ralph-parked/A')]).toEqual([
    ['B.txt', ...OWN],
    ['A.txt', 'lib'],
  ]);
});

test.for([':', 'git -C lib add new; git -C lib -c user.name=a -c user.email=a@b commit -qm New'])(
  'what a story writes inside a submodule is refused, and kept (then `%s`)',
  async (last) => {
    const { box, run, prompt } = backlog([story('A')], { A: `echo x > lib/new; ${last}; ${BUILDS}` });
    addSubmodule(box);
    const { code, stdout } = await run('--max-attempts', '2');
    expect([code, prompt('A', 2)]).toEqual([3, expect.stringContaining('cannot hold what is in: lib')]);
    expect(box.read(`${/lib was moved to (.*)\./.exec(stdout)[1]}/new`)).toBe('x\n');
  },
);

test('the agent, the reviewer and the user are told of new source that git ignores, and not of tool output', async () => {
  const { box, prompt } = backlog([story('A')]);
  commitAll(box, 'Ignore', { '.gitignore': 'lib/\ndist/\n*.log\n' });
  const writes = 'mkdir -p src/lib dist; touch src/main.js src/lib/util.js dist/main.js debug.log';
  const { stdout } = await runReviewed(box, [`${writes}; ${claims()}`]);
  expect(prompt('work', 2)).toContain('the commit would lack them: src/lib/util.js. ');
  expect(prompt('review', 1)).toContain('if the work needs one: src/lib/util.js\n');
  expect(stdout).toContain('Git ignores new files of A: src/lib/util.js.');
});

test.runIf(process.platform === 'linux')(
  'a file whose name is not UTF-8 goes back to the agent',
  async () => {
    const name = `"$(printf 'caf\\351.js')"`;
    const { box, run, prompt } = backlog([story('A')], {
      A: `if [ $n = 1 ]; then touch ${name}; else mv ${name} cafe.js; fi; ${BUILDS}`,
    });
    await run();
    expect([prompt('A', 2), filesOf(box)]).toEqual([
      expect.stringContaining('not UTF-8: caf'),
      ['A.txt', 'cafe.js', ...OWN],
    ]);
  },
);

test.for([[[]], [['--no-worktree']]])(
  'what a check builds is not committed, is said once, and blocks no run (%j)',
  async ([flags]) => {
    const check = 'date +%N > coverage.xml; echo built >> README.md; [ ! -f B.txt ] || touch B.bin';
    const { box, run } = backlog([story('A'), story('B')], { B: `echo again > coverage.xml; ${BUILDS}` });
    const { stdout } = await run('--verify', check, ...flags);
    expect([filesOf(box, 'HEAD~'), filesOf(box)]).toEqual([
      ['A.txt', ...OWN],
      ['B.txt', ...OWN],
    ]);
    expect([
      stdout.match(/Left out.*coverage\.xml/g).length,
      stdout.match(/Left out.*README/g).length,
    ]).toEqual([1, 1]);
    await box.cli(['story', 'add', '--id', 'C', 'Build C']);
    expect([(await run(...flags)).code, filesOf(box)]).toEqual([0, ['C.txt', ...OWN]]);
  },
);

test('a file that a check has made is committed once the agent writes it', async () => {
  const { box, run } = backlog([story('A')], { A: `echo 1 > lock; ${BUILDS}` });
  await run('--verify', '[ -f lock ] || touch lock');
  expect(filesOf(box)).toEqual(['A.txt', 'lock', ...OWN]);
});

test('work that a later check rewrites must pass the earlier ones again', async () => {
  const { run, commits } = backlog([story('A')]);
  await run(
    '--max-attempts',
    '1',
    '--verify',
    '! grep -s spoilt A.txt',
    '--verify',
    '[ ! -f A.txt ] || echo spoilt > A.txt',
  );
  expect(commits()).toEqual([]);
});

test('a newline in a name, a symlink loop and a file too large to scan all land, and the last is said', async () => {
  const { box, prompt } = backlog([story('A')]);
  const odd = `echo x > 'two\nlines'; ln -s loop loop; truncate -s 21M large`;
  const { code, stdout } = await runReviewed(box, [`${odd}; ${claims()}`]);
  expect([code, filesOf(box)]).toEqual([0, ['large', 'loop', ...OWN, 'two\nlines']]);
  expect([stdout, prompt('review', 1)]).toEqual([
    expect.stringContaining('scan for secrets: large'),
    expect.stringContaining('loop'),
  ]);
});

test('a secret is found behind many files, and a scan that git fails is an error', async () => {
  const token = ['ghp', 'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'].join('_');
  const { box, run, prompt, commits } = backlog([story('A')], {
    A: `seq 200 | split -l 1; : > empty; echo ${token} > zz; [ $n = 1 ] || touch ~/faulty; ${BUILDS}`,
  });
  box.write(
    `${box.bin}/git`,
    '#!/bin/sh\n[ "$2" != grep ] || [ ! -f ~/faulty ] || exit 128\nPATH=/usr/bin:/bin exec git "$@"\n',
    0o755,
  );
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('git grep') });
  expect([prompt('A', 2), commits()]).toEqual([expect.stringContaining('zz, line 1'), []]);
});

test('a final check that fails once is tried again before any story is reopened', async () => {
  const flaky =
    '! git log --format=%s | grep -q ^B: || [ -f "$OUT/failed" ] || { touch "$OUT/failed"; false; }';
  const { run, ticks } = backlog([story('A'), story('B')]);
  expect([await run('--verify', flaky), ticks()]).toMatchObject([
    { code: 0, stdout: expect.stringContaining('is flaky') },
    ['A', 'B'],
  ]);
});

test.for([
  ['pre-commit', []],
  ['pre-commit', ['--no-worktree']],
])('a %s hook that sleeps is ended by the limit of a check, and by a kill (%j)', async ([hook, flags]) => {
  const setup = backlog([story('A')]);
  const { box, run } = setup;
  box.write(
    `.git/hooks/${hook}`,
    '#!/bin/sh\necho $$ >> "$OUT/pids"; touch "$OUT/hanging"; exec sleep 300\n',
    0o755,
  );
  await kill(setup, ...flags);
  const { stdout, stderr } = await run('--check-timeout', '1s', '--max-attempts', '1', '--resume', ...flags);
  expect(stdout + stderr).toContain('took too long');
  await until(() => survivors(box).length === 0);
});

test.for([[[]], [['--no-worktree']]])(
  'commits are signed as the user has set, and a key that fails costs no story (%j)',
  async ([flags]) => {
    const { box, run, calls } = backlog([story('A')]);
    box.git('config', 'commit.gpgSign', 'true');
    box.git('config', 'gpg.program', box.path('../sign'));
    const signs = `cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nmine\\n-----END PGP SIGNATURE-----\\n'`;
    box.write('../sign', `#!/bin/sh\n[ -f "$OUT/unlocked" ] || exit 2\n${signs}\n`, 0o755);
    expect(await run(...flags)).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot sign') });
    box.write('../unlocked', '');
    expect([(await box.cli(['run', '--resume'])).code, calls()]).toEqual([0, ['A']]);
    expect(box.git('cat-file', 'commit', 'HEAD')).toContain('gpgsig');
  },
);

test('a hook may format the work, but what else it stages is left out', async () => {
  const { box, run } = backlog([story('A')]);
  box.write('.git/hooks/pre-commit', '#!/bin/sh\necho formatted > A.txt; git add .\n', 0o755);
  expect((await run('--verify', 'touch coverage.xml')).stdout).toContain('work: coverage.xml');
  expect([filesOf(box), box.git('show', 'HEAD:A.txt')]).toEqual([['A.txt', ...OWN], 'formatted\n']);
});

test('a file in an ignored folder lands once the story has corrected .gitignore, and those that were there do not', async () => {
  const { box, run } = backlog([story('A')], { A: `touch lib/new.js; : > .gitignore; ${BUILDS}` });
  commitAll(box, 'Ignore', { '.gitignore': 'lib/\n', 'lib/local.js': '' });
  await run();
  expect(filesOf(box)).toEqual(['.gitignore', 'A.txt', 'lib/new.js', ...OWN]);
});

test('new code in a folder that git ignored already is named too', async () => {
  const { box, run, prompt } = backlog([story('A')], { A: `touch lib/new.js; ${BUILDS}` });
  commitAll(box, 'Ignore', { '.gitignore': 'lib/\n', 'lib/old.js': '' });
  await run();
  expect(prompt('A', 2)).toContain('would lack them: lib/new.js. ');
});

test("a check may clear away a file of the agent's, and a report that both have written is not committed", async () => {
  const check = 'rm -f scratch; [ ! -f A.txt ] || date +%N > coverage.xml';
  const { box, run, calls } = backlog([story('A')], { A: `touch scratch coverage.xml; ${BUILDS}` });
  await run('--verify', check);
  expect([calls(), filesOf(box)]).toEqual([['A'], ['A.txt', ...OWN]]);
});
