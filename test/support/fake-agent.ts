import { appendFileSync } from 'node:fs';
import { runToEnd } from '../../src/system/executor/executor.ts';
import { describeEnding } from '../../src/system/executor/process.ts';

/**
 * An agent for a run in this process. `script(job)` gives the job's `name` and its `steps`. It takes the next
 * step at each job of that name, and repeats the last. A step is a function of the job that may return its
 * result, or a line for the shell, which has the name in `$id` and the number of this job in `$n`.
 */
export function fakeAgent(box, script) {
  return {
    name: 'a fake agent',
    guard: 'none',
    mayReportUsage: true,
    loginHint: 'Log in',
    close: async () => {},
    async perform(job) {
      const { name, steps } = script(job);
      appendFileSync(box.path('../calls'), `${name}\n`);
      const number = callsIn(box).filter((it) => it === name).length;
      box.write(`../${name}-${number}`, job.prompt);
      const step = steps[number - 1] ?? steps.at(-1);
      if (typeof step === 'function') return (await step(job)) ?? { kind: 'finished' };
      const { cwd, signal, onOutput } = job;
      const exit = await runToEnd(job.executor, step, {
        cwd,
        signal,
        onOutput,
        env: { id: name, n: String(number) },
      });
      return exit.code === 0 ? { kind: 'finished' } : { kind: 'failed', cause: describeEnding(exit) };
    },
  };
}

/** The names of the agent's jobs so far. */
export const callsIn = (box) => (box.exists('../calls') ? box.read('../calls').trim().split('\n') : []);
