import type { Command } from 'commander';
import { backlogPath } from '../app/backlog-file.ts';
import { plan } from '../app/manager/plan.ts';
import { retro } from '../app/manager/retro.ts';
import { survey, surveyText } from '../app/manager/survey.ts';
import { EXIT, InterruptedError } from '../base/error.ts';
import type { RunHost } from '../run/context.ts';
import { eventText } from '../ui/event-text.ts';
import { planText, retroText } from '../ui/manager-text.ts';
import { addAgentOptions, here, pathInProject } from './arguments.ts';
import { example, remark, show } from './output.ts';
import type { PrepareRun } from './run-command.ts';
import { type RunFlags, readRunOptions, readTask } from './run-request.ts';

type Flags = RunFlags & { json?: boolean; split?: string; apply?: boolean; review?: boolean };

export function addManagerCommands(program: Command, prepareRun: PrepareRun): void {
  const hostFor = (purpose: 'new' | 'existing'): RunHost => ({
    ...prepareRun(),
    place: here(purpose),
    emit: (event) => event.type === 'action' || remark(eventText(event)),
  });

  addAgentOptions(program.command('plan'))
    .description('split a request into stories, and add them to the backlog')
    .argument('[request...]', 'what is wanted; read from stdin if not given')
    .option('--task-file <file>', 'read the request from a file, or from the files of a folder')
    .option('--split <id>', 'replace a parked story with smaller ones')
    .option('--backlog <file>', "the backlog (default: the project's)")
    .option('--no-review', 'have no second context criticise the plan')
    .option('--json', 'print one JSON object')
    .addHelpText('after', example('omk-ralph plan "let users export their data as CSV"'))
    .action(async (words: string[], { backlog: file, ...flags }: Flags & { backlog?: string }) => {
      const isGiven = flags.split === undefined || words.length > 0 || flags.taskFile !== undefined;
      const request = (isGiven && (await readTask(words, flags))) || '';
      const host = hostFor(flags.split === undefined ? 'new' : 'existing');
      const backlog = backlogPath(host.place, file && pathInProject(host.place, file));
      const options = readRunOptions(host.place, flags);
      const planned = await plan(host, {
        request,
        split: flags.split,
        backlog,
        options,
        isReviewed: flags.review !== false,
      });
      show(flags.json, planned, planText(planned));
      if (planned.question) process.exitCode = EXIT.blocked;
    });

  addAgentOptions(program.command('retro'))
    .description('propose guardrails from recent failures, reviews and blockers')
    .option('--apply', 'add them to .omk/guardrails.md')
    .option('--json', 'print one JSON object')
    .addHelpText('after', example('omk-ralph retro', 'omk-ralph retro --apply'))
    .action(async (flags: Flags) => {
      const host = hostFor('existing');
      const result = await retro(host, readRunOptions(host.place, flags), Boolean(flags.apply));
      show(flags.json, result, retroText(result));
    });

  program
    .command('survey')
    .description("show a project's languages, checks, most changed files and leaked secrets, with no model")
    .argument('[source]', 'a folder or a git URL (default: this project)')
    .option('--json', 'print one JSON object')
    .addHelpText('after', example('omk-ralph survey ../shop'))
    .action(async (source: string | undefined, flags: Flags) => {
      const { interrupt } = prepareRun();
      const found = await survey(source ?? here('new').project, interrupt).catch((error) => {
        throw interrupt.aborted ? new InterruptedError('Interrupted.') : error;
      });
      show(flags.json, found, surveyText(found));
    });
}
