import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { attempt } from '../../src/system/files.ts';
import { isRunning } from '../../src/system/process.ts';
import { callsIn, fakeAgent } from './fake-agent.ts';
import { compiledSandbox, sandbox } from './fixtures.ts';
import { CLI, jsonLines, STATE, shellQuote, until } from './sandbox.ts';

export const REVIEW = '.omk/state/ralph-review.json';

// Steps of a shell agent.
const put = (path, value) =>
  `printf %s ${shellQuote(JSON.stringify(value))} > ${path}.tmp; mv ${path}.tmp ${path}`;
export const reports = (fields) => put(STATE, fields);
export const EDITS = 'echo "$n" >> work.txt';
export const claims = (fields) => reports({ status: 'done', reason: 'Finished. OMK_RALPH_DONE', ...fields });
export const FINISHES = `${EDITS}; ${claims()}`;
export const verdict = (decision, feedback = '', more = {}) =>
  put(REVIEW, { decision, assessment: 'I looked', feedback, evidence: ['read it'], ...more });
export const SHIPS = verdict('SHIP');
/** Leaves a child that ignores SIGTERM and holds the output open, and one in a session of its own. */
export const LEAVES_CHILDREN = `sh -c 'trap "" TERM; exec sleep 300' & echo $! >> "\${OUT:-..}/pids"
${shellQuote(process.execPath)} -e 'const c = require("child_process").spawn("sleep", ["300"], { detached: true, stdio: "ignore" }); c.unref()'`;
export const HANGS = `${LEAVES_CHILDREN}; touch "\${OUT:-..}/hanging"; sleep 300`;

/** A project whose runs have a fake agent, which takes the next step of `work` or `review` at each call. */
export function runnable({ work, review = [SHIPS] }, box = sandbox()) {
  box.agents.fake = fakeAgent(box, ({ phase }) => ({ name: phase, steps: { work, review }[phase] }));
  return controlsOf(box, ['--agent-command', 'fake']);
}

/** The same with a shell script as the agent, under the compiled CLI. */
export function runnableProgram({ work, review = [SHIPS] }, box = compiledSandbox()) {
  const cases = (phase, steps) =>
    steps
      .map((step, index) => `${phase}-${index === steps.length - 1 ? '*' : index + 1}) ${step}\n;;`)
      .join('\n');
  box.write(
    '../agent.sh',
    `echo $OMK_RALPH_PHASE >> "$OUT/calls"
n=$(grep -c $OMK_RALPH_PHASE "$OUT/calls")
cat /dev/stdin > "$OUT/$OMK_RALPH_PHASE-$n"
case $OMK_RALPH_PHASE-$n in\n${cases('work', work)}\n${cases('review', review)}\nesac\n`,
  );
  return controlsOf(box, ['--agent-command', 'sh ../agent.sh']);
}

function controlsOf(box, agent) {
  // A reviewer works in a copy, from which no relative path leads back.
  box.env.OUT = box.root;
  return {
    box,
    agent,
    run: (...flags) => box.cli(['run', 'fix it', ...agent, ...flags]),
    launch: (...flags) => box.start(process.execPath, [CLI, 'run', 'fix it', ...agent, ...flags]),
    calls: () => callsIn(box),
    prompt: (phase, number) => box.read(`../${phase}-${number}`),
    untilHanging: () => until(() => box.exists('../hanging')),
  };
}

export const history = async (box, ...flags) =>
  jsonLines((await box.cli(['log', '--json', ...flags])).stdout);
export const outcomes = async (box) => (await history(box)).map(({ outcome }) => outcome);

/** The `sleep` commands that still run in the box. A sandbox has pids of its own, so on Linux they are found by their folder. */
export function survivors(box) {
  if (!existsSync('/proc')) return box.read('../pids').trim().split(/\s+/).map(Number).filter(isRunning);
  const isSleeper = (pid) =>
    readlinkSync(`/proc/${pid}/cwd`).startsWith(box.root) &&
    readFileSync(`/proc/${pid}/comm`, 'utf8') === 'sleep\n';
  return readdirSync('/proc').filter((pid) => attempt(() => isSleeper(pid)));
}
