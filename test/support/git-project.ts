import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { aroundEach, onTestFinished, vi } from 'vitest';
import { inCheckout } from '../../src/queue/checkout.ts';
import { readFiles, runningWith } from '../../src/queue/guarded-files.ts';
import { openLedger } from '../../src/queue/open-ledger.ts';
import { readStanding } from '../../src/queue/standing.ts';
import { ledgerFile } from '../../src/store/ledger-file.ts';
import { placeOf } from '../../src/store/place.ts';
import { withGitShells } from '../../src/system/git-shell.ts';

// As in a run, and much faster.
aroundEach((runTest) => withGitShells(runTest));

const GIT_CONFIG = '[user]\nname = Bo\nemail = bo@example.com\n[maintenance]\nauto = false\n';

/** What a script can use. It acts as the user, except in `agent COMMAND`. A commit's subject is its file's name. */
const WORDS = `set -e
agent() { (export GIT_COMMITTER_NAME='omk-ralph agent'; eval "$*"); }
write() { case $1 in */*) mkdir -p "\${1%/*}";; esac; echo "\${2:-$1}" > "$1"; }
commit() { write "$@"; git add -f "$1"; git commit -qm "$1"; }
on() { git switch -qc "$1" $3; eval "$2"; git switch -q main; }
push() { git update-ref refs/remotes/origin/main HEAD; }
`;

/** A backlog whose lines are stories, such as `A`, or `A done`. A line `on NAME` names its branch. */
const PLAN = {
  name: 'plan',
  paths: ['plan', 'progress'],
  list({ plan }) {
    const text = plan.toString();
    if (text.includes('{')) throw new Error('The plan cannot be read.');
    return {
      open: [...text.matchAll(/^(\w)$/gm)].map(([id]) => ({ item: { id }, isReady: true })),
      ticked: text.match(/^\w(?= done$)/gm) ?? [],
      branch: /^on (.*)/m.exec(text)?.[1],
    };
  },
  filesAfter: ({ plan }, { id }) => ({ plan: Buffer.from(plan.toString().replace(`${id} done`, id)) }),
};
export const NO_FILES = { name: 'tickets', paths: [], list: () => ({ open: [] }) };

/** A run's context, in `folder` of a repository. That has the commit `first` on `main`, and then `script` is run. */
export function project(script = '', { folder = '.', source = PLAN, ...more } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'omk-ralph-')));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true, force: true });
  });
  for (const name of Object.keys(process.env)) if (/^(GIT|XDG)_/.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv('HOME', root);
  vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1');
  writeFileSync(join(root, '.gitconfig'), GIT_CONFIG);
  const shellIn = (cwd) => (text) =>
    execFileSync('sh', ['-c', WORDS + text], { cwd, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  shellIn(root)(`git init -q --template= -b main top; cd top; write readme; write ${folder}/plan A
    git add .; git commit -qm first; ${script}`);

  const top = join(root, 'top');
  const place = placeOf(join(top, folder), join(root, 'home'));
  const stage = runningWith(readFiles(place.project, [...source.paths, '.omk/ralph.json']));
  ledgerFile(place).save({ version: 2, stage, spared: [], passed: [], parked: [], underway: [] }, false);
  const notices = [];
  const emit = ({ type, text }) => type === 'notice' && notices.push(text);
  const ledger = openLedger(place, source, emit);
  const run = { place, emit, source, ledger, branch: 'refs/heads/main', isInGit: true, isInPlace: true };
  return {
    context: { ...run, delivery: { pilesUp: false }, ...more },
    root,
    top,
    notices,
    shellIn,
    sh: shellIn(top),
    standing: () => readStanding(place.project, source.paths),
  };
}

/** Story A begins once `before` has run, in the checkout or a worktree. `sh` runs in that workspace. */
export async function story(before = '', { inWorktree = false, ...options } = {}) {
  const made = project(inWorktree ? `${before}\ngit worktree add -q --detach ../worktree` : before, options);
  const folder = join(made.root, inWorktree ? 'worktree' : 'top');
  const standing = () => readStanding(join(folder, options.folder ?? ''), made.context.source.paths);
  const { tip: base, branch, moves } = await standing();
  const workspace = inWorktree
    ? { place: placeOf(folder, made.context.place.home), isShared: false }
    : inCheckout({ ...made.context, branch });
  const underway = { item: { id: 'A' }, stage: { kind: 'preparing' }, start: { base, tree: base, moves } };
  const context = { ...made.context, workspace, underway };
  return { ...made, context, base, standing, sh: made.shellIn(folder) };
}

/** A script that prints the branch, its commits from the newest, and what is uncommitted. */
export const LOOK = `echo $(git branch --show-current): $(git log --format=%s); git --no-optional-locks status --porcelain -uall`;
