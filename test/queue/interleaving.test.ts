import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUILDS, backlog, commitAll, FAILS, story } from '../support/backlog.ts';
import { CLI, shellQuote } from '../support/sandbox.ts';

// A user and an agent do random things to git around a run of the compiled CLI. SEQUENCES=300 tries that many.
const SEQUENCES = Number(process.env.SEQUENCES ?? 6);
const SEED = Number(process.env.SEED ?? 1);
const IDS = ['A', 'B', 'C'];

const editsBacklog = (change) =>
  `${shellQuote(process.execPath)} -e 'const fs = require("fs"), prd = JSON.parse(fs.readFileSync("prd.json")), [k] = process.argv.slice(1); ${change}; fs.writeFileSync("prd.json", JSON.stringify(prd, null, 2))' $k`;
const USER = {
  commit: 'echo $k > u$k; git add u$k; git commit -qm "user $k" u$k',
  amend: 'echo $k > u$k; git add u$k; git commit -q --amend --no-edit u$k',
  pull: '(cd "$OUT/teammate" && echo $k > t$k && git add . && git commit -qm "teammate $k"); git pull -q --no-rebase --no-edit "$OUT/teammate" main',
  switch: 'git switch -q other',
  stash: 'git stash -q',
  reset: 'git rev-parse -q --verify "HEAD~:shared" && git reset -q --keep HEAD~',
  merge: 'git merge -q other',
  edit: 'echo "loose $k" > loose$k; git hash-object loose$k >> "$OUT/contents"',
  backlog: editsBacklog('prd.description = k'),
};
const AGENT = {
  commit: 'echo $k > $id.$k; git add $id.$k; git commit -qm "agent $k" $id.$k',
  amend: 'echo $k > $id.$k; git add $id.$k; git commit -q --amend -m "agent $k" $id.$k',
  branch: 'git switch -qc agent-$k',
  look: 'git switch -q other && git switch -q -',
  stash: 'git stash -q',
  reset: 'git rev-parse -q --verify "HEAD~:shared" && git reset -q --soft HEAD~',
  merge: 'git merge -q other; git merge --abort',
  tick: editsBacklog('for (const it of prd.userStories) it.passes = true'),
};
/** What a user does before resuming. */
const COMES_BACK = 'git merge --abort; git switch -q main || { git stash -q; git switch -q main; }';
const TIDIES = 'git add loose*; git add [ABC].*; git commit -qm Tidy';

const act = (who, acts) => fc.constantFrom(...Object.keys(acts)).map((name) => `${who} ${name}`);
const usersAct = fc.oneof({ weight: 5, arbitrary: act('user', USER) }, fc.constant('kill'));
const WAYS = [[], ['--no-worktree'], ['--parallel', '2']];
const sequence = fc.record({
  failing: fc.constantFrom(undefined, ...IDS),
  /** What happens in each of the first work phases, runs of the check, commit hooks, and pauses between runs. */
  work: fc.array(fc.array(fc.oneof(usersAct, act('agent', AGENT)), { maxLength: 2 }), {
    minLength: 2,
    maxLength: 4,
  }),
  check: fc.array(fc.array(usersAct, { maxLength: 1 }), { maxLength: 4 }),
  hook: fc.array(fc.array(fc.constant('kill'), { maxLength: 1 }), { maxLength: 3 }),
  pause: fc.array(fc.array(act('user', USER), { maxLength: 2 }), { maxLength: 2 }),
});

/** Around each act, notes the commits that have come to main or left it by that act itself. */
function scriptFor(moments) {
  let count = 0;
  const line = (text, moment) => {
    const [who, name] = text.split(' ');
    if (who === 'kill') return 'kill -KILL $(cat "$OUT/pid"); sleep 300';
    const k = `k=${moment}${++count}`;
    if (who === 'agent') return `( ${k}; export k; before; ${AGENT[name]}; after agent ) >/dev/null 2>&1`;
    return `( ${k}; cd "$OUT/project"; export k; before; ${USER[name]}; after user ) >/dev/null 2>&1`;
  };
  const cases = Object.entries(moments).flatMap(([moment, turns]) =>
    turns.map((acts, index) => `${moment}${index + 1}) ${acts.map((it) => line(it, moment)).join('\n')}\n;;`),
  );
  return `before() { was=$(git -C "$OUT/project" rev-parse main); other=$(git -C "$OUT/project" rev-parse other); }
after() {
  cd "$OUT/project"
  [ $1 != user ] || git log --format='%H %s' $was..main | grep -v ' agent ' | cut -c1-40 >> "$OUT/kept"
  git rev-list main..$was >> "$OUT/dropped"; git rev-list other..$other >> "$OUT/dropped"
}
turn=1; until mkdir "$OUT/turn-$1$turn" 2>/dev/null; do turn=$((turn + 1)); done
case $1$turn in\n${cases.join('\n')}\nesac\ntrue\n`;
}

function setUp({ failing, flags, ...moments }) {
  const step = `export id; sh "$OUT/acts" work; ${BUILDS}; git hash-object $id.txt >> "$OUT/contents"`;
  const stories = IDS.map((id) => story(id, id === failing ? FAILS : { validationCommand: `ls ${id}.txt` }));
  const setup = backlog(stories, Object.fromEntries(IDS.map((id) => [id, step])));
  const { box } = setup;
  box.git('branch', '-M', 'main');
  commitAll(box, 'Plan', { shared: 'first\n' });
  box.git('switch', '-qc', 'other');
  box.git('rm', '-q', 'README.md');
  commitAll(box, 'Other', { shared: 'other\n', 'only-other': '' });
  box.git('switch', '-q', 'main');
  commitAll(box, 'Ours', { shared: 'ours\n' });
  box.git('clone', '-q', '-c', 'user.name=Al', '-c', 'user.email=al@example.com', '.', '../teammate');
  box.write('../acts', scriptFor(moments));
  for (const hook of ['pre-commit', 'post-commit'])
    box.write(`.git/hooks/${hook}`, '#!/bin/sh\n[ -n "$k$INSIDE" ] || sh "$OUT/acts" hook\n', 0o755);
  box.write('../other', box.git('rev-parse', 'other'));
  box.write('../kept', box.git('rev-list', 'main'));
  for (const name of ['dropped', 'contents']) box.write(`../${name}`, '');
  return setup;
}

const linesOf = (text) => text.split('\n').filter(Boolean);

/** What holds whenever no run is alive. After a kill, the next run has yet to take back the agent's doings. */
function expectNoHarm({ box, ticks }, { isTidy, isInPlace }) {
  const noted = (name) => linesOf(box.read(`../${name}`));
  const onMain = linesOf(box.git('rev-list', 'main'));
  const excused = noted('dropped');
  expect(noted('kept').filter((id) => !onMain.includes(id) && !excused.includes(id))).toEqual([]);
  expect(box.git('rev-list', 'other') + excused).toContain(box.read('../other').trim());
  if (!isTidy) return;

  const loose = linesOf(box.git('ls-files', '--others', '--cached')).filter(box.exists);
  const reachable = box.git('rev-list', '--objects', '--all', '--reflog') + box.git('hash-object', ...loose);
  expect(noted('contents').filter((id) => !reachable.includes(id))).toEqual([]);

  for (const entry of linesOf(box.git('log', '--format=%H %s', 'main'))) {
    const [, commit, id] = /^(\w+) (\w): Build/.exec(entry) ?? [];
    if (!id || noted('kept').includes(commit)) continue;
    const files = linesOf(box.git('show', '--name-only', '--format=', commit));
    // In the checkout, what the user writes while the agent is at work cannot be told from the work.
    const isOwn = (path) =>
      path.startsWith(`${id}.`) ||
      /^(prd\.json|progress\.txt)$/.test(path) ||
      (isInPlace && /^(loose|u)(work|pause)/.test(path));
    expect([entry, files.filter((path) => !isOwn(path))]).toEqual([entry, []]);
  }

  for (const revision of ['main', '']) {
    const missing = ticks(box.git('show', `${revision}:prd.json`)).filter((id) => {
      const listing = revision ? box.git('ls-tree', revision, `${id}.txt`) : box.git('ls-files', `${id}.txt`);
      return listing === '';
    });
    expect([revision, missing]).toEqual([revision, []]);
  }
  if (box.git('branch', '--show-current') === 'main\n' && !box.exists('.git/MERGE_HEAD'))
    expect(ticks().filter((id) => !box.exists(`${id}.txt`))).toEqual([]);
}

test.for(
  fc
    .sample(sequence, { seed: SEED, numRuns: SEQUENCES })
    .map((it, index) => [index, { ...it, flags: WAYS[index % WAYS.length] }]),
)('sequence %i harms nothing: %j', async ([, acts], { onTestFailed }) => {
  const setup = setUp(acts);
  const { box } = setup;
  const shell = (command) => box.start('sh', ['-c', command], { env: { INSIDE: '1' } }).done;
  const outputs = [];
  onTestFailed(() => console.error(outputs.join('\n')));
  const check = 'sh "$OUT/acts" check; date +%N > built';
  let ended = { code: 1, stderr: '' };
  for (let round = 0; round < 14 && ended.code !== 0 && ended.code !== 3; round++) {
    if (round > 0)
      await shell(
        `sh "$OUT/acts" pause; ${COMES_BACK}; ${ended.stderr.includes('Commit or stash') ? TIDIES : ''}`,
      );
    const { child, done } =
      round === 0
        ? setup.launch('--no-sandbox', '--verify', check, '--max-attempts', '2', ...acts.flags)
        : box.start(process.execPath, [CLI, 'run', '--resume']);
    box.write('../pid', String(child.pid));
    ended = await done;
    outputs.push(
      ended.stdout,
      ended.stderr,
      box.git('log', '--all', '--graph', '--name-status', '--format=%h%d %s'),
    );
    expectNoHarm(setup, { isTidy: ended.code !== null, isInPlace: acts.flags.includes('--no-worktree') });
  }
  expect(ended.code).toBeOneOf([0, 3]);
  // The terms have lasted through every kill: a story that cannot pass has no tick.
  expect(setup.ticks()).not.toContain(acts.failing);
});
