import { Command, CommanderError } from 'commander';
import { description, version } from '../../package.json';
import { EXIT, RalphError } from '../base/error.ts';
import { plainText } from '../base/text.ts';
import { isInstallStale } from '../install/copies.ts';
import { describeError } from '../system/describe-error.ts';
import { groupHelp } from './help-groups.ts';
import { addLogCommand } from './log-command.ts';
import { addLoopCommands } from './loop-commands.ts';
import { addManagerCommands } from './manager-commands.ts';
import { example, remark } from './output.ts';
import { addReportCommand } from './report-command.ts';
import { addRunCommand, type PrepareRun } from './run-command.ts';
import { addSetupCommands } from './setup-commands.ts';
import { addStatusCommand } from './status-command.ts';
import { addStoryCommands } from './story-commands.ts';
import { addUndoCommands } from './undo-commands.ts';

/** Runs one command line, and sets the exit code. */
export async function runCli(args: string[], prepareRun: PrepareRun): Promise<void> {
  const program = new Command('omk-ralph')
    .description(description)
    .version(version)
    .showHelpAfterError('(add --help for usage)')
    .addHelpText(
      'after',
      example('omk-ralph install', 'then, in Kimi: /skill:omk-ralph make the tests pass --verify "npm test"'),
    )
    .hook('preAction', (_program, command) => {
      if (['start', 'resume', 'status'].includes(command.name()) && isInstallStale())
        remark(
          "Kimi has another version's hook, which may not find this one's records. Run `omk-ralph install`.",
        );
    })
    .exitOverride();
  addSetupCommands(program);
  addLoopCommands(program);
  addStatusCommand(program);
  addRunCommand(program, prepareRun);
  addStoryCommands(program);
  addManagerCommands(program, prepareRun);
  addLogCommand(program);
  addReportCommand(program);
  addUndoCommands(program);
  program
    .command('mcp')
    .description('serve these controls as MCP tools, over stdio')
    .addHelpText('after', example('omk-ralph mcp', 'omk-ralph install --mcp'))
    // Loaded only here: the SDK takes longer to load than most commands take to run.
    .action(async () => (await import('../mcp/server.ts')).serveMcp());

  groupHelp(program);

  await program.parseAsync(args, { from: 'user' }).catch((error: unknown) => {
    const isShown = error instanceof CommanderError;
    if (!isShown) process.stderr.write(`omk-ralph: ${plainText(describeError(error))}\n`);
    if (isShown) process.exitCode = error.exitCode && EXIT.usage;
    else process.exitCode = error instanceof RalphError ? error.exitCode : EXIT.error;
  });
}
