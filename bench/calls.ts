import { setUpKimi } from '../test/support/kimi.ts';
import { findKimiNode } from '../test/support/kimi-node.ts';
import { CLAIM, obedientAgent, QUIT } from '../test/support/obedient-agent.ts';
import { SUMMARY, steps } from '../test/support/scripted-agent.ts';
import { expectCode, inSandbox } from './measure.ts';

const PROMPT = '/skill:omk-ralph count --verify "test -f steps.txt" --max-iterations 30';

/** The model calls that an obedient agent spends on anything but work and its own early stops, in the real Kimi. */
export async function calls() {
  const rows = [];
  for (const stops of [0, 1, 2, 3, 4]) {
    const row = { 'early stops': stops };
    for (const surface of ['kimi -p', 'terminal']) Object.assign(row, await count(surface, stops));
    rows.push(row);
  }
  return rows;
}

function count(surface: string, stops: number) {
  return inSandbox(async (box) => {
    const work = [...steps(2), ...steps(stops).flatMap((step) => [QUIT, step])];
    const kimi = await setUpKimi(box, findKimiNode().node, obedientAgent([...work, CLAIM]));
    expectCode(0, await box.cli(['install']));
    if (surface === 'terminal') {
      const terminal = await kimi.terminal('--auto');
      await terminal.type(PROMPT);
      await terminal.waitFor(SUMMARY);
    } else expectCode(0, await kimi.print(PROMPT));
    const { verified, iteration } = await box.status();
    if (!verified) throw new Error(`The loop did not finish in ${surface}.`);
    // `kimi -p` may exit before its last call, whose reply nobody reads, has been sent.
    return { iterations: iteration, [surface]: kimi.model.requests.length - work.length };
  });
}
