import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, jsonLines, ROOT, until } from '../test/support/sandbox.ts';
import { expectCode, inSandbox, median, timeMs } from './measure.ts';

const STORIES = 40;
const ROUNDS = 3;
const DONE = `echo '{"status":"done","reason":"OMK_RALPH_DONE"}' > .omk/state/ralph-state.json`;

type Box = Parameters<Parameters<typeof inSandbox>[0]>[0];

/** Returns the arguments that run the backlog. */
function prepare(box: Box, stories: number, work: string): string[] {
  box.write(`${box.home}/.gitconfig`, '[user]\nname = Bo\nemail = bo@example.com\n');
  box.git('init', '-q');
  box.git('commit', '-qm', 'Begin', '--allow-empty');
  const userStories = Array.from({ length: stories }, (_, id) => ({
    id: `US-${id}`,
    title: 'Story',
    passes: false,
  }));
  box.write('prd.json', { userStories });
  return ['run', '--backlog', '--no-review', '--verify', 'true', '--agent-command', `${work}; ${DONE}`];
}

/** The CPU time of a run and of all that it started, and the git commands among those if they are `traced`. */
function costOf(stories: number, traced = false) {
  return inSandbox(async (box) => {
    const args = prepare(box, stories, 'echo work > $$.txt');
    const env = traced ? { GIT_TRACE: box.path('../trace') } : {};
    const script = '"$@" >/dev/null && times';
    const result = await box.start('bash', ['-c', script, 'bash', process.execPath, CLI, ...args], { env })
      .done;
    expectCode(0, result);
    const cpuMs = [...result.stdout.matchAll(/(\d+)m([\d.]+)s/g)].reduce(
      (sum, [, m, s]) => sum + (m * 60 + Number(s)) * 1000,
      0,
    );
    return { cpuMs, calls: traced ? box.read('../trace').match(/built-in: git /g).length : 0 };
  });
}

/** What one more story costs with an instant agent, against a run of one story. */
export async function story() {
  const perStory = async (key: 'cpuMs' | 'calls') => {
    const [many, one] = [await costOf(STORIES + 1, key === 'calls'), await costOf(1, key === 'calls')];
    return { each: (many[key] - one[key]) / STORIES, first: one[key] };
  };
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await perStory('cpuMs'));
  return [
    {
      case: 'one more story, against a run of one',
      'git calls': (await perStory('calls')).each,
      'CPU ms': Math.round(median(rounds.map(({ each }) => each))),
      ratio: Number(median(rounds.map(({ each, first }) => each / first)).toFixed(2)),
    },
  ];
}

/** What a workspace costs against `cp -a`, and whether a further story pays for the size of its packages. */
export async function workspace() {
  // Each story adds a test, so that its claim is also tried on the old source, in the proof's copy.
  const work = `echo work > $$.txt; echo "require('node:test')('t$$', () => require('node:fs').statSync('$$.txt'))" > $$.test.js`;
  const measure = (hasPackages: boolean) =>
    inSandbox(async (box) => {
      const args = prepare(box, 9, work).map((it) =>
        it === 'true' ? `'${process.execPath}' --test ./*.test.js` : it,
      );
      box.write('first.test.js', "require('node:test')('first', () => {})");
      box.write('.gitignore', 'node_modules\n');
      box.git('add', '.');
      box.git('commit', '-qm', 'Tests');
      if (hasPackages) execFileSync('cp', ['-a', join(ROOT, 'node_modules'), box.project]);
      const cpMs = await timeMs(async () => execFileSync('cp', ['-a', box.project, box.path('../copy')]));
      const result = await box.cli([...args, '--json']);
      expectCode(0, result);
      const events = jsonLines(result.stdout);
      const timesOf = (isIt) => events.filter(isIt).map(({ at }) => Date.parse(at));
      const starts = timesOf(({ type }) => type === 'story_started');
      const [baselineAtMs] = timesOf(({ text }) => text?.startsWith('Running the checks once'));
      const storyMs = median(starts.slice(2).map((atMs, index) => atMs - starts[index + 1]));
      return { cpMs, copyMs: baselineAtMs - starts[0], storyMs };
    });
  const [bare, full] = [await measure(false), await measure(true)];
  const row = (name: string, ms: number, againstMs: number) => ({
    case: name,
    ms: Math.round(ms),
    'against, ms': Math.round(againstMs),
    ratio: Number((ms / againstMs).toFixed(2)),
  });
  return [
    row('making a workspace, against cp -a', full.copyMs, full.cpMs),
    row('a further story, against one without packages', full.storyMs, bare.storyMs),
  ];
}

/** One story that adds many files, and the longest that Ctrl-C takes to end such a run, at five moments of its landing. */
export async function landing() {
  const start = async (box: Box, files: number, flags: string[]) => {
    const work = `mkdir new; seq ${files} | split -l 1 -a 5 - new/; touch "${box.root}/worked"`;
    const run = box.start(process.execPath, [CLI, ...prepare(box, 1, work), ...flags]);
    await until(() => box.exists('../worked'));
    return run;
  };
  const rows = [];
  for (const [files, ...flags] of [[2000], [20_000], [20_000, '--no-worktree']] as [number, ...string[]][]) {
    const ms = await inSandbox(async (box) => {
      const { done } = await start(box, files, flags);
      return timeMs(async () => expectCode(0, await done));
    });
    const stopsMs = [];
    for (const share of files > 2000 ? [0.1, 0.3, 0.5, 0.7, 0.9] : []) {
      await inSandbox(async (box) => {
        const { child, done } = await start(box, files, flags);
        await sleep(ms * share);
        child.kill('SIGINT');
        stopsMs.push(await timeMs(() => done));
      });
    }
    const stop = stopsMs.length > 0 && { 'Ctrl-C ms': Math.round(Math.max(...stopsMs)) };
    rows.push({
      case: `${files} files ${flags}`,
      ms: Math.round(ms),
      'ms a file': Number((ms / files).toFixed(2)),
      ...stop,
    });
  }
  return rows;
}
