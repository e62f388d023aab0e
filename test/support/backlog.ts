import { callsIn, fakeAgent } from './fake-agent.ts';
import { repository } from './fixtures.ts';
import { claims, SHIPS } from './run.ts';
import { CLI, shellQuote, until } from './sandbox.ts';

export const OMK_RALPH = [process.execPath, CLI].map(shellQuote).join(' ');
export const BUILDS = `echo "$id" > "$id.txt"; ${claims()}`;
export const story = (id, fields) => ({ id, title: `Build ${id}`, passes: false, ...fields });

/** Commands of the user's, in the project's checkout. */
export const asUser = (commands) => `(cd "$OUT/project"; ${commands})`;
export const USERS_GIT = 'git -C "$OUT/project"';
export const FAILS = { validationCommand: 'echo WRONG; false' };
export const HANGS = 'touch "$OUT/hanging"; sleep 300';

export function committableRepository() {
  const box = repository();
  box.git('config', 'user.name', 'Bo');
  box.git('config', 'user.email', 'bo@example.com');
  return box;
}

/**
 * A repository, and an agent that does `steps[id]` for an item of `source`, or else BUILDS.
 * `run` has a fake one in this process, and `launch` starts the compiled CLI with a script that does the same.
 * A step has the story's `$id`, the number of this attempt in `$n`, and a folder outside the project in `$OUT`.
 */
export function queue(source, steps) {
  const box = committableRepository();
  box.env.OUT = box.root;
  const cases = Object.entries(steps).map(([id, step]) => `${id}) ${step}\n;;`);
  box.write(
    '../stories.sh',
    `prompt=$(cat); id=$(printf '%s\\n' "$prompt" | sed -n '/^<task>$/{n;s/:.*//p;q;}')
echo "$id" >> "$OUT/calls"; n=$(grep -cx "$id" "$OUT/calls"); printf '%s' "$prompt" > "$OUT/$id-$n"
case $id in\n${cases.join('\n')}\n*) ${BUILDS}\n;;\nesac\n`,
  );
  const command = 'sh "$OUT/stories.sh"';
  const args = ['run', ...source, '--no-review', '--agent-command', command];
  box.agents[command] = fakeAgent(box, ({ prompt }) => {
    const name = /^<task>\n([^:]*):/m.exec(prompt)[1];
    return { name, steps: [steps[name] ?? BUILDS] };
  });
  return {
    box,
    calls: () => callsIn(box),
    prompt: (id, number) => box.read(`../${id}-${number}`),
    run: (...flags) => box.cli([...args, ...flags]),
    launch: (...flags) => box.start(process.execPath, [CLI, ...args, ...flags]),
    commits: () => box.git('log', '--reverse', '--format=%s').trim().split('\n').slice(1),
    dirt: () => box.git('status', '--porcelain'),
  };
}

export function backlog(stories, steps = {}, more = {}) {
  const setup = queue(['--backlog'], steps);
  setup.box.write('prd.json', { ...more, userStories: stories });
  const ticks = (text = setup.box.read('prd.json')) =>
    JSON.parse(text).userStories.flatMap(({ id, passes }) => (passes ? id : []));
  return { ...setup, ticks };
}

/** Writes `files` and commits everything, as the user. Returns the commit. */
export function commitAll(box, message, files = {}) {
  for (const [path, content] of Object.entries(files)) box.write(path, content);
  box.git('add', '--all');
  box.git('commit', '-qm', message);
  return box.git('rev-parse', 'HEAD').trim();
}

export const filesOf = (box, commit = 'HEAD') =>
  box.git('show', '-z', '--name-only', '--format=', commit).split('\0').filter(Boolean);

/** Launches a run, and kills it once something HANGS. */
export async function kill({ box, launch }, ...flags) {
  const { child, done } = launch(...flags);
  await until(() => box.exists('../hanging'));
  child.kill('SIGKILL');
  await done;
}

/** Runs the backlog with `work` as each story's step, and a reviewer that agrees. */
export function runReviewed(box, work) {
  box.agents.fake = fakeAgent(box, ({ phase }) => ({
    name: phase,
    steps: phase === 'work' ? work : [SHIPS],
  }));
  return box.cli(['run', '--backlog', '--agent-command', 'fake']);
}
