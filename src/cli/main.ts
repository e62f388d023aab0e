#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { description, version } from '../../package.json';
import { RalphError } from '../base/error.ts';
import { EXIT } from '../base/exit-codes.ts';
import { plainText } from '../base/text.ts';
import { describeError } from '../system/describe-error.ts';
import { addLogCommand } from './log-command.ts';
import { addLoopCommands } from './loop-commands.ts';
import { example } from './output.ts';
import { addReportCommand } from './report-command.ts';
import { addRunCommand } from './run-command.ts';
import { addSetupCommands } from './setup-commands.ts';
import { addStatusCommand } from './status-command.ts';
import { addStoryCommands } from './story-commands.ts';

// A reader that has gone away, as `head` does, is no error, and no reason to drop a run.
process.stdout.on('error', () => {});

const program = new Command('omk-ralph')
  .description(description)
  .version(version)
  .showHelpAfterError('(add --help for usage)')
  .addHelpText('after', example('omk-ralph install', 'then, in Kimi: /skill:omk-ralph make the tests pass'))
  .exitOverride();
addSetupCommands(program);
addLoopCommands(program);
addStatusCommand(program);
addRunCommand(program);
addStoryCommands(program);
addLogCommand(program);
addReportCommand(program);
program
  .command('mcp')
  .description('serve these controls as MCP tools, over stdio')
  .addHelpText('after', example('omk-ralph mcp', 'omk-ralph install --mcp'))
  // Loaded only here: the SDK takes longer to load than most commands take to run.
  .action(async () => (await import('../mcp/server.ts')).serveMcp());

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
    return;
  }
  console.error(`omk-ralph: ${plainText(describeError(error))}`);
  const code = error instanceof RalphError && error.code;
  process.exitCode = code === 'usage' || code === 'blocked' ? EXIT[code] : EXIT.error;
});
