import { join } from 'node:path';
import type { Command } from 'commander';
import { CHECK_TIMEOUT_S } from '../../hooks/rules.ts';
import { durationMs } from '../base/duration.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import { noteCheckpointFailure } from '../checkpoint/notices.ts';
import { checkpointStart, workerOf } from '../checkpoint/record.ts';
import { onlyReleaseCord } from '../control/andon.ts';
import { ensureBaseline, INSTALL_IT, lacksBaseline } from '../control/baseline.ts';
import { cancelFromOutside, resumeLoop, startLoop } from '../control/commands.ts';
import { withNextStep } from '../control/project-view.ts';
import { readStatus } from '../control/status.ts';
import { statusText } from '../control/status-text.ts';
import { steerLoop } from '../control/steer.ts';
import { trustIfUsed, withUsualChecks } from '../control/terms.ts';
import { missingProgramText } from '../loop/check-run.ts';
import { loadSettings } from '../store/settings-file.ts';
import { readLoop, type Transaction, transact } from '../store/transaction.ts';
import { powersIn, trustCommands, trustPowers } from '../store/trust-file.ts';
import { addLoopOptions, here } from './arguments.ts';
import { example, say } from './output.ts';

export function addLoopCommands(program: Command): void {
  const start = program.command('start');
  const startFlags = addLoopOptions(start);
  start
    .description('start a loop, for a Kimi conversation in this project to take up')
    .argument('<task...>', 'what is to be done')
    .addHelpText('after', example('omk-ralph start "make the importer read v2 files" --verify "npm test"'))
    .action((words: string[]) => {
      const request = { task: words.join(' '), flags: startFlags(), requester: 'user' } as const;
      return changeAndShow('new', (tx) => {
        startLoop(tx, request);
        tx.alsoWrite(() => trustIfUsed(tx.place, request.flags));
      });
    });

  program
    .command('cancel')
    .alias('stop')
    .description("stop the project's loop at the agent's next command or write")
    .addHelpText('after', example('omk-ralph cancel'))
    .action(async () => say(await cancelFromOutside(here('existing'))));

  const resume = program.command('resume');
  const resumeFlags = addLoopOptions(resume);
  resume
    .description(
      'go on with a stopped loop, change the options of a running one, or release an emergency stop',
    )
    .addHelpText('after', example('omk-ralph resume --max-iterations 50'))
    .action(async () => {
      const flags = resumeFlags();
      if (await inProject('existing', onlyReleaseCord))
        return say(
          await withNextStep(here('existing'), 'The andon cord is released, and runs may start again.'),
        );
      // Of a queue's run, the status names the command that goes on.
      const isBare = Object.keys(flags).length === 0;
      await changeAndShow('existing', (tx) => (isBare && isOpenQueue(tx)) || resumeLoop(tx, flags));
    });

  program
    .command('trust')
    .description("show the project's commands and its paths for the sandbox, and allow them")
    .addHelpText('after', example('omk-ralph trust'))
    .action(() => {
      const place = here('new');
      const settings = withUsualChecks(place, loadSettings(place));
      const { verify = [], setup, after } = settings;
      const { sandbox, ...agents } = powersIn(settings);
      const commands = [
        ...verify.map((command) => `verify: ${command}`),
        ...Object.entries({ setup, after, ...agents }).map(
          ([key, command]) => command && `${key}: ${command}`,
        ),
        ...Object.entries(sandbox ?? {}).flatMap(([access, paths]) =>
          paths.map((path) => `sandbox may ${access}: ${path}`),
        ),
      ].filter(Boolean);
      if (commands.length === 0)
        return say(
          `There are no commands in ${join(place.project, SETTINGS_PATH)}. Add your checks to "verify" there, or have \`omk-ralph init\` write the file.`,
        );
      trustCommands(place, settings);
      trustPowers(place, settings);
      say(
        `These commands of ${place.project} are trusted until they change:`,
        ...commands.map((line) => `  ${line}`),
      );
    });

  program
    .command('steer')
    .description('give the agent a message, which stays with its task')
    .argument('<text...>', 'the message')
    .addHelpText('after', example('omk-ralph steer "leave the public API as it is"'))
    .action(async (words: string[]) => {
      const answer = await inProject('existing', (tx) => steerLoop(tx, words.join(' ')));
      say(await withNextStep(here('existing'), answer));
    });
}

async function changeAndShow(purpose: 'new' | 'existing', change: (tx: Transaction) => void): Promise<void> {
  await inProject(purpose, change);
  const place = here(purpose);
  const { loop } = readLoop(place);
  // The conversation that takes the loop up may have changed files by the time that a hook hears of it.
  const isWaiting = loop?.stage.kind === 'waiting' && !loop.run;
  if (isWaiting) {
    const worker = workerOf(loop, 0);
    await checkpointStart(place, worker, { scope: loop.options.progress_scope }).catch(
      noteCheckpointFailure(place, worker),
    );
  }
  const isDue = isWaiting && lacksBaseline(loop);
  const timeMs = loop?.options.check_timeout
    ? durationMs(loop.options.check_timeout)
    : CHECK_TIMEOUT_S * 1000;
  if (isDue && loop.baseline && !loop.options.no_baseline)
    say('Running the checks once before the first change.');
  const failure = isDue && (await ensureBaseline(place, { timing: 'early', timeMs }));
  say(
    statusText(
      await inProject(purpose, readStatus),
      failure ? `${missingProgramText(failure)} ${INSTALL_IT} first.` : undefined,
    ),
  );
}

function inProject<T>(purpose: 'new' | 'existing', step: (tx: Transaction) => T): Promise<T> {
  return transact(here(purpose), step);
}

function isOpenQueue({ observation }: Transaction): boolean {
  return observation.kind === 'queue' && observation.halt?.stopReason !== 'task_complete';
}
