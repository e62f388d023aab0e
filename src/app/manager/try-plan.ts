import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import { InterruptedError } from '../../base/error.ts';
import { listSome } from '../../base/text.ts';
import { withCopy } from '../../copy/copy.ts';
import { quoted } from '../../loop/check-run.ts';
import type { RunOptions } from '../../loop/loop.ts';
import { commandRunner } from '../../proof/run-command.ts';
import type { RunHost } from '../../run/context.ts';
import { inSandbox } from '../../run/sandboxed.ts';
import { loadSettings } from '../../store/settings-file.ts';
import { describeError } from '../../system/describe-error.ts';
import { hasOnlyPlans } from '../../system/project-files.ts';
import type { Plan } from './plan-file.ts';

const TRIAL_MS = minutesToMilliseconds(3);

/** Runs a plan's commands before any work, in a fresh copy. Returns the settings that hold, and what to tell the user. */
export async function tryPlan(host: RunHost, options: Partial<RunOptions>, { stories, settings }: Plan) {
  const { interrupt: signal, emit } = host;
  const own = new Map<string, string[]>();
  for (const { id, validationCommand: command } of stories)
    if (command?.trim()) own.set(command, [...(own.get(command) ?? []), id]);
  const { verify = [], setup = loadSettings(host.place).setup } = settings;
  const commands = [...new Set([...own.keys(), ...verify])];
  const [kept, notices] = [{ ...settings }, [] as string[]];
  if (commands.length === 0) return { settings: kept, notices };

  emit({ type: 'notice', text: "Trying the plan's checks before any work." });
  await inSandbox({ ...host, emit() {} }, options, ({ place }) =>
    withCopy(place, { signal, commands }, async (site) => {
      const run = commandRunner(place, { timeMs: TRIAL_MS, signal }, 'plan', site);
      const { failure } = setup && !hasOnlyPlans(place.project) ? await run(setup) : { failure: undefined };
      if (failure && settings.setup && failure.failureClass !== 'timeout') {
        delete kept.setup;
        notices.push(
          `The proposed setup ${quoted(settings.setup)} fails, and is left out; see ${failure.logPath}.`,
        );
      }
      const [passing, untried]: [string[], string[]] = [[], []];
      for (const command of commands) {
        const { failure } = await run(command);
        const names = own.get(command) ?? [quoted(command)];
        if (!failure) passing.push(...names);
        else if (failure.failureClass === 'timeout') untried.push(...names);
        else if (failure.missingProgram && verify.includes(command))
          notices.push(
            `${quoted(command)} needs ${failure.missingProgram}, which is not on the PATH. Install it before a run.`,
          );
      }
      if (passing.length > 0)
        notices.push(
          `These checks pass before any work, so only new tests can show it: ${listSome(passing, 20)}.`,
        );
      if (untried.length > 0)
        notices.push(`These checks were not tried, for lack of time: ${listSome(untried, 20)}.`);
      if (passing.length + untried.length === 0) notices.push('None of its checks passes before any work.');
    }),
  ).catch((error: unknown) => notices.push(`Its checks could not be tried: ${describeError(error)}`));
  if (signal.aborted) throw new InterruptedError('Interrupted. Nothing was changed.');
  return { settings: kept, notices };
}
