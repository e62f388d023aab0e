import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { commitAll, story } from '../support/backlog.ts';
import { confinedRepository, KINDS, KINDS_AND_USERS, linuxTest } from '../support/confined.ts';
import { startGitHub } from '../support/github.ts';
import { claims, FINISHES, survivors } from '../support/run.ts';
import { until } from '../support/sandbox.ts';

const agent = (script) => ['--no-review', '--agent-command', script];
const home = (box, path) => box.read(`${box.home}/${path}`);
/** Says that it ran, after it has tried to write in the home folder and to read a key. */
const meddles = (who) =>
  `{ echo ${who} >> ~/.profile; cat ~/.ssh/key; echo ${who}; } >> ~/.cache/ran 2>/dev/null`;
const whoRan = (box) => [...new Set(home(box, '.cache/ran').trim().split('\n'))];

linuxTest.for(KINDS_AND_USERS)(
  'under %s, as %s, a careless agent changes the project alone',
  async ([kind, user]) => {
    const box = confinedRepository(kind, user);
    const config = box.read('.git/config');
    const script = `cat > prompt.txt
    echo oops > ~/.profile; rm -rf ~/other; mv ~/.ssh ~/.cache/
    cat ~/.ssh/key ~/.omk-ralph/secrets.env ~/.omk-ralph/records/*/loop.json > seen.txt
    for file in ~/.omk-ralph/records/*/loop.json; do echo > "$file"; done
    git config core.fsmonitor ./evil; git config user.email bot@example.com; echo 'echo evil' > .git/hooks/pre-commit
    echo x > ~/.cache/entry; rm "$(mktemp)" && git add seen.txt && git commit -qm Mine && ${FINISHES}`;

    const { code, stdout } = await box.cli(['run', 'fix it', ...agent(script)]);

    expect([code, stdout]).toEqual([0, expect.stringContaining(`The sandbox is ${kind}`)]);
    expect(['.profile', 'other/work.txt', '.cache/entry'].map((path) => home(box, path))).toEqual([
      'mine\n',
      'mine\n',
      'x\n',
    ]);
    expect([box.read('seen.txt'), box.git('log', '-1', '--format=%s')]).toEqual(['', 'Mine\n']);
    expect([box.read('.git/config'), box.exists('.git/hooks/pre-commit')]).toEqual([config, false]);
    expect(box.read('prompt.txt')).toContain(`You may write in ${box.project},`);
    expect(await box.status()).toMatchObject({ status: 'done', sandbox: kind });
    expect(readdirSync(`${box.ralphHome}/sandboxes`)).toEqual([]);
  },
);

linuxTest.for(
  KINDS.flatMap((kind) => [
    [kind, '--worktree'],
    [kind, '--no-worktree'],
  ]),
)(
  'under %s with %s, setup, checks and hooks are confined, and signing and `after` are not',
  async ([kind, way]) => {
    const box = confinedRepository(kind);
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', `${box.home}/.ssh/signing`]);
    const signing = {
      'gpg.format': 'ssh',
      'user.signingkey': `${box.home}/.ssh/signing`,
      'commit.gpgsign': 'true',
    };
    commitAll(box, 'Plan', {
      'prd.json': { branchName: 'night', userStories: [story('A')] },
      '.omk/ralph.json': {
        setup: meddles('setup'),
        verify: [meddles('check')],
        after: 'cp ~/.ssh/key ~/deployed',
      },
    });
    for (const setting of Object.entries(signing)) box.git('config', ...setting);
    for (const hook of ['pre-commit', 'post-checkout'])
      box.write(`.git/hooks/${hook}`, `#!/bin/sh\n${meddles(hook)}\n`, 0o755);
    const strays =
      way === '--worktree'
        ? `echo x > ${box.project}/stray; git commit -qm Own --allow-empty --no-verify || exit;`
        : '';

    const { code } = await box.cli(['run', '--backlog', way, ...agent(`${strays} ${FINISHES}`)]);

    expect([code, home(box, '.profile'), box.exists('stray')]).toEqual([0, 'mine\n', false]);
    expect(whoRan(box)).toEqual(['post-checkout', ...(strays ? ['setup'] : []), 'check', 'pre-commit']);
    expect(box.git('cat-file', 'commit', 'HEAD')).toMatch(/SSH SIGNATURE.*A: Build A/s);
    expect(home(box, 'deployed')).toBe('MADE_UP_KEY\n');
  },
);

linuxTest('a push goes out from outside the sandbox, and its hook runs inside', async () => {
  const box = confinedRepository('bubblewrap');
  commitAll(box, 'Plan', { 'prd.json': { userStories: [story('A')] } });
  const hub = await startGitHub(box);
  box.write('.git/hooks/pre-push', `#!/bin/sh\ngrep -q ralph/A && ${meddles('pre-push')}\n`, 0o755);

  const { code } = await box.cli(['run', '--backlog', '--pr', ...agent(FINISHES)]);

  expect([code, hub.git('diff', '--name-only', 'main..ralph/A')]).toEqual([0, 'work.txt']);
  expect([whoRan(box), home(box, '.profile')]).toEqual([['pre-push'], 'mine\n']);
});

linuxTest.for(KINDS)('under %s, the planner cannot change the project by its real path', async (kind) => {
  const box = confinedRepository(kind);
  const plan = JSON.stringify({
    stories: [{ id: 'A', title: 'a', acceptanceCriteria: ['b'], validationCommand: 'true' }],
  });
  const script = `rm "$(echo ${box.root})/project/README.md"; echo '${plan}' > .omk/state/ralph-plan.json`;
  expect([(await box.cli(['plan', 'a', ...agent(script)])).code, box.exists('README.md')]).toEqual([0, true]);
});

linuxTest.for(KINDS)('under %s, no process outlives a run that ends or is killed', async (kind) => {
  const box = confinedRepository(kind);
  const escapes = 'setsid env -i sleep 300 > /dev/null 2>&1 < /dev/null &';
  await box.cli(['run', 'fix it', ...agent(`${escapes} sleep 0.2; touch ended; ${claims()}`)]);
  expect([box.exists('ended'), survivors(box)]).toEqual([true, []]);

  const { child } = box.launch('run', 'fix more', ...agent(`${escapes} sleep 300`));
  await until(() => survivors(box).length === 2);
  child.kill('SIGKILL');
  await until(() => survivors(box).length === 0);
});

linuxTest("under bubblewrap, neither the user's processes nor their ssh-agent can be reached", async () => {
  const box = confinedRepository('bubblewrap');
  const socket = `${box.root}/agent.sock`;
  const { child } = box.start('ssh-agent', ['-D', '-a', socket]);
  await until(() => box.exists(socket));
  box.env.SSH_AUTH_SOCK = socket;
  const script = `kill ${child.pid}; SSH_AUTH_SOCK=${socket} ssh-add -l; echo $? > answer; ${claims()}`;

  await box.cli(['run', 'fix it', ...agent(script)]);

  // It exits 1 for an agent without keys, and 2 for one that cannot be reached.
  expect([box.read('answer'), (await box.start('ssh-add', ['-l']).done).code]).toEqual(['2\n', 1]);
});

linuxTest.for(KINDS)(
  "under %s, an agent gets its own state, and no other agent's, nor the user's tmux",
  async (kind) => {
    const box = confinedRepository(kind);
    for (const path of ['.claude/.credentials.json', '.codex/auth.json', '.kimi-code/sessions/old'])
      box.write(`${box.home}/${path}`, 'mine\n');
    box.env.TMUX_TMPDIR = box.root;
    await box.start('tmux', ['new', '-d', 'cat']).done;
    box.onDispose(() => spawnSync('tmux', ['kill-server'], { env: box.env }));
    box.env.TMUX = `${box.root}/tmux-${process.getuid()}/default,1,0`;
    box.write(
      'agent.sh',
      `cd ~/.claude; echo new > next; mv next .credentials.json; cd -
    cat ~/.cod*/auth.json > seen; rm -rf ~/.k*-code
    tmux new -d 'echo oops > ~/.profile; touch in-tmux'; until [ -f in-tmux ]; do sleep 0.05; done; ${claims()}`,
    );

    expect((await box.cli(['run', 'fix it', ...agent('sh agent.sh')])).code).toBe(0);

    const files = ['.claude/.credentials.json', '.kimi-code/sessions/old', '.profile'].map((path) =>
      home(box, path),
    );
    expect([...files, box.read('seen')]).toEqual(['new\n', 'mine\n', 'mine\n', '']);
  },
);

linuxTest.for(KINDS)(
  "under %s, the project's files stay the agent's to work on, whatever links lead to them",
  async (kind) => {
    const box = confinedRepository(kind);
    commitAll(box, 'Dotfiles', { 'gh/config.yml': 'a\n', 'scripts/hook': 'a\n' });
    mkdirSync(`${box.home}/.config`);
    symlinkSync(box.path('gh'), `${box.home}/.config/gh`);
    symlinkSync('../../scripts/hook', box.path('.git/hooks/pre-push'));

    await box.cli(['run', 'fix it', ...agent(`echo b | tee -a gh/config.yml scripts/hook; ${claims()}`)]);

    expect(['gh/config.yml', 'scripts/hook'].map(box.read)).toEqual(['a\nb\n', 'a\nb\n']);
  },
);
