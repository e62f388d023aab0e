import { setUpKimi } from '../test/support/kimi.ts';
import { findKimiNode } from '../test/support/kimi-node.ts';
import { jsonLines } from '../test/support/sandbox.ts';
import { expectCode, inSandbox, median, timeMs } from './measure.ts';

const STARTS = 9;
const ITERATIONS = 40;

/** One reply from an instant model: in a new `kimi -p`, and as a whole iteration of a run. */
export function freshContext() {
  const { node, missing } = findKimiNode();
  if (!node) throw new Error(missing);
  return inSandbox(async (box) => {
    const kimi = await setUpKimi(box, node, () => ({ text: 'Done.', delayMs: 0 }), { cachesCompiles: false });
    box.git('init', '-q');
    const rows = [];
    for (const rules of ['no rules', 'rules installed']) {
      if (rules !== 'no rules') expectCode(0, await box.cli(['install']));
      const startsMs: number[] = [];
      for (let start = 0; start < STARTS; start++) {
        startsMs.push(await timeMs(async () => expectCode(0, await kimi.print('hello'))));
      }
      const limits = ['--max-iterations', String(ITERATIONS), '--max-stagnant-iterations', '0'];
      const run = await box.cli(['run', 'hello', '--json', ...limits]);
      expectCode(4, run);
      const endsMs = jsonLines(run.stdout).flatMap(({ type, at }) =>
        type === 'iteration' ? Date.parse(at) : [],
      );
      const iterationMs = median(endsMs.slice(1).map((endMs, index) => endMs - endsMs[index]));
      const printMs = Math.round(median(startsMs));
      rows.push({
        case: rules,
        'kimi -p, ms': printMs,
        'an iteration, ms': iterationMs,
        ratio: Number((iterationMs / printMs).toFixed(3)),
      });
    }
    return rows;
  });
}
