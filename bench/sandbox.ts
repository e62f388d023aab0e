import { REVIEW_PATH } from '../src/base/paths.ts';
import { setUpKimi } from '../test/support/kimi.ts';
import { findKimiNode } from '../test/support/kimi-node.ts';
import { jsonLines } from '../test/support/sandbox.ts';
import { bash, claimDone, write } from '../test/support/scripted-agent.ts';
import { expectCode, inSandbox, median, timeMs } from './measure.ts';

const ROUNDS = 5;
const SCRIPTS = 30;
const STORIES = 3;
const CLAIMS = `echo x >> work; echo '{"status":"done","reason":"OMK_RALPH_DONE"}' > .omk/state/ralph-state.json`;

/** Each case is measured without a sandbox and with each kind, in turn. */
export async function sandbox() {
  const rows = [];
  for (const [name, measure, budget] of [
    ['An empty Node script', emptyScript, 2],
    ['A story with Kimi', story, 1.1],
  ] as const) {
    const times = Object.fromEntries(
      ['none', 'bubblewrap', 'landlock'].map((kind) => [kind, [] as number[]]),
    );
    for (let round = 0; round < ROUNDS; round++)
      for (const kind of Object.keys(times)) times[kind].push(await inKind(kind, measure));
    for (const [kind, all] of Object.entries(times)) {
      const ratio = median(all.map((ms, round) => ms / times.none[round]));
      rows.push({
        case: name,
        sandbox: kind,
        ms: Math.round(median(all)),
        ratio: Number(ratio.toFixed(2)),
        budget,
      });
    }
  }
  return rows;
}

function inKind(kind: string, measure: (box, run) => Promise<number>): Promise<number> {
  return inSandbox((box) => {
    if (kind === 'landlock') box.write(`${box.bin}/bwrap`, '#!/bin/sh\nexit 1\n', 0o755);
    box.write(`${box.home}/.gitconfig`, '[user]\nname = Bo\nemail = bo@example.com\n');
    box.write(`${box.home}/.ssh/key`, '');
    box.git('init', '-q');
    box.git('commit', '-qm', 'Begin', '--allow-empty');
    return measure(box, async (...args: string[]) => {
      const result = await box.cli(['run', ...args, '--json', ...(kind === 'none' ? ['--no-sandbox'] : [])]);
      expectCode(0, result);
      const events = jsonLines(result.stdout);
      const { sandbox } = events.find(({ type }) => type === 'run_started');
      if ((sandbox ?? 'none') !== kind) throw new Error(`The run had ${sandbox}, and not ${kind}`);
      return events;
    });
  });
}

/** The phase in which a claim's checks run, shared among them. */
async function emptyScript(_box, run): Promise<number> {
  const checks = Array.from({ length: SCRIPTS }, (_, index) => [
    '--verify',
    `'${process.execPath}' -e ${index}`,
  ]);
  const events = await run('a', '--no-review', '--no-baseline', '--agent-command', CLAIMS, ...checks.flat());
  const { phases } = events.find(({ type }) => type === 'iteration');
  return phases.find(({ phase }) => phase === 'checks').duration_ms / SCRIPTS;
}

/** A whole run, shared among its stories: each has a command, a check and a review, and the model answers at once. */
async function story(box, run): Promise<number> {
  const { node, missing } = findKimiNode();
  if (!node) throw new Error(missing);
  const ships = write(
    REVIEW_PATH,
    JSON.stringify({ decision: 'SHIP', assessment: 'Read', evidence: ['work'] }),
  );
  const replies = [bash('echo x >> work'), claimDone(), { text: 'Done.' }, ships, { text: 'Done.' }];
  let count = 0;
  await setUpKimi(box, node, () => ({ ...replies[count++ % replies.length], delayMs: 0 }), {
    cachesCompiles: false,
  });
  const stories = Array.from({ length: STORIES }, (_, id) => ({
    id: `S-${id}`,
    title: `Story ${id}`,
    passes: false,
  }));
  box.write('prd.json', { userStories: stories });
  return (await timeMs(() => run('--backlog', '--verify', 'true'))) / STORIES;
}
