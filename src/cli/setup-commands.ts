import type { Command } from 'commander';
import { EXIT } from '../base/error.ts';
import { doctor } from '../install/doctor.ts';
import { type InstallOptions, install } from '../install/install.ts';
import type { Target } from '../install/rule-command.ts';
import { uninstall } from '../install/uninstall.ts';
import { chooseKind, SANDBOX_KINDS } from '../sandbox/choose.ts';
import { platform } from '../system/executor/executor.ts';
import { ralphHome } from '../system/folders.ts';
import { example, say } from './output.ts';

export function addSetupCommands(program: Command): void {
  const home = ralphHome();
  const target = (): Target => ({
    node: process.execPath,
    home,
    platform: process.platform,
    shell: platform.shell(),
  });

  program
    .command('install')
    .description('add the skills and hook rules to each Kimi found')
    .option('--mcp', 'also register the MCP server')
    .option('--replace', "take over from oh-my-kimicli's Ralph; uninstall puts it back")
    .addHelpText('after', example('omk-ralph install --mcp'))
    .action((options: InstallOptions) => say(...install(target(), options)));

  program
    .command('uninstall')
    .description('take out what install added')
    .addHelpText('after', example('omk-ralph uninstall'))
    .action(() => say(...uninstall(home)));

  program
    .command('doctor')
    .description('check the install by running it')
    .addHelpText('after', example('omk-ralph doctor'))
    .action(async () => {
      for (const { title, problems } of doctor(target())) {
        if (problems.length > 0) process.exitCode = EXIT.error;
        const lines = problems.map((problem) => `  problem: ${problem}`);
        say(`${title}:`, ...(lines.length > 0 ? lines : ['  ok: the installed Stop rule held a trial loop']));
      }
      // A run goes on without one, so that is no fault of the install.
      const choice = await chooseKind(SANDBOX_KINDS, home);
      if (choice.kind) await choice.confinement.close?.();
      say(
        'Sandbox:',
        choice.kind
          ? `  ok: ${choice.kind.name} let a trial command write inside, and not outside`
          : `  warning: ${choice.problem}`,
      );
    });
}
