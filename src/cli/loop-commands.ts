import type { Command } from 'commander';
import { onlyReleaseCord } from '../control/andon.ts';
import { cancelLoop, resumeLoop, startLoop } from '../control/commands.ts';
import { readStatus } from '../control/status.ts';
import { statusText } from '../control/status-text.ts';
import { steerLoop } from '../control/steer.ts';
import { type Transaction, transact } from '../store/transaction.ts';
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
      return changeAndShow('new', (tx) => startLoop(tx, request));
    });

  program
    .command('cancel')
    .description("stop the project's loop at the agent's next command or write")
    .addHelpText('after', example('omk-ralph cancel'))
    .action(async () => say(await inProject('existing', cancelLoop)));

  const resume = program.command('resume');
  const resumeFlags = addLoopOptions(resume);
  resume
    .description('go on with a stopped loop, change the options of a running one, or release the andon cord')
    .addHelpText('after', example('omk-ralph resume --max-iterations 50'))
    .action(async () => {
      const flags = resumeFlags();
      if (await inProject('existing', onlyReleaseCord))
        return say('The andon cord is released, and runs may start again.');
      // Of a queue's run, the status names the command that goes on.
      const isBare = Object.keys(flags).length === 0;
      await changeAndShow('existing', (tx) => (isBare && isOpenQueue(tx)) || resumeLoop(tx, flags));
    });

  program
    .command('steer')
    .description("give the agent a message at its loop's next iteration")
    .argument('<text...>', 'the message')
    .addHelpText('after', example('omk-ralph steer "leave the public API as it is"'))
    .action(async (words: string[]) => {
      say(await inProject('existing', (tx) => steerLoop(tx, words.join(' '))));
    });
}

async function changeAndShow(purpose: 'new' | 'existing', change: (tx: Transaction) => void): Promise<void> {
  await inProject(purpose, change);
  say(statusText(await inProject(purpose, readStatus)));
}

function inProject<T>(purpose: 'new' | 'existing', step: (tx: Transaction) => T): Promise<T> {
  return transact(here(purpose), step);
}

function isOpenQueue({ observation }: Transaction): boolean {
  return observation.kind === 'queue' && observation.halt?.stopReason !== 'task_complete';
}
