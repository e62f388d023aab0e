import { cpus } from 'node:os';
import { parallel, status } from './backlog.ts';
import { calls } from './calls.ts';
import { freshContext } from './fresh-context.ts';
import { copy, hook, largeRepository } from './hook.ts';
import { landing, story, workspace } from './landing.ts';
import { leanCalls } from './lean-calls.ts';
import { memory } from './memory.ts';
import { proof } from './proof.ts';
import { sandbox } from './sandbox.ts';

const BENCHMARKS = {
  hook,
  calls,
  'lean-calls': leanCalls,
  'large-repository': largeRepository,
  copy,
  'fresh-context': freshContext,
  memory,
  parallel,
  story,
  workspace,
  landing,
  sandbox,
  status,
  proof,
};
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);

console.log(`Node ${process.version}, ${process.platform}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const name of names) {
  if (!(name in BENCHMARKS))
    throw new Error(`There is no benchmark ${name}. Choose from: ${Object.keys(BENCHMARKS).join(', ')}`);
  console.log(`\n${name}`);
  console.table(await BENCHMARKS[name]());
}
