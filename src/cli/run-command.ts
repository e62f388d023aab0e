import { type Command, Option } from 'commander';
import { REVIEW_COMMAND } from '../../hooks/rules.ts';
import { DETACHED_FLAG, detach, requestFromParent, tellParentStarted } from '../app/detach.ts';
import { type Launch, launch, planLaunch } from '../app/launch.ts';
import { trustIfUsed } from '../control/terms.ts';
import type { Project, RunHost } from '../run/context.ts';
import type { Emit } from '../run/events.ts';
import { reviewClaim } from '../run/review-claim.ts';
import { type Place, placeOf } from '../store/place.ts';
import { sandboxFile } from '../store/side-file.ts';
import { ralphHome } from '../system/folders.ts';
import { jsonLine } from '../ui/json-text.ts';
import { runView } from '../ui/run-view.ts';
import { addAgentOptions, addLoopOptions, here, repeatable, wholeNumber } from './arguments.ts';
import { example, say } from './output.ts';
import { type RunFlags, readQueueOptions, readRunOptions, readTask } from './run-request.ts';

interface Modes {
  dryRun?: boolean;
  detach?: boolean;
  detachedChild?: boolean;
  json?: boolean;
}

/** Readies this process for a run. */
export type PrepareRun = () => Omit<RunHost, keyof Project>;

export function addRunCommand(program: Command, prepareRun: PrepareRun): void {
  program
    .command(REVIEW_COMMAND, { hidden: true })
    .action(() => reviewClaim({ ...prepareRun(), place: placeOf('.', ralphHome()), emit() {} }));
  const run = program.command('run');
  const loopFlags = addLoopOptions(run);
  run
    .description('work on a task unattended: fresh contexts, checks and an independent review')
    .argument('[task...]', 'what is to be done; read from stdin if not given')
    .option('--task-file <file>', 'read the task from a file')
    .option('--source <file>', 'a file to treat as the truth; repeatable', repeatable)
    .option('--resume', "go on with the project's loop, with the same options")

    .option('--backlog [file]', 'work through a JSON, YAML or Markdown backlog (default: prd.json)')
    .addOption(
      new Option('--jira <jql>', 'work through the Jira tickets that a query finds').conflicts('backlog'),
    )
    .addOption(
      new Option('--github <label>', 'work through the open issues that have a label').conflicts([
        'backlog',
        'jira',
      ]),
    )
    .option('--pr', 'deliver each story or ticket as a pull request')
    .option('--no-pr', 'commit to the branch, whatever the settings say')
    .option('--once', 'do one story or ticket')
    .option('--stop-on-failure', 'begin no story after one has failed')
    .option('--max-attempts <n>', 'park a story after this many refused claims (default: 3)', wholeNumber(1))
    .option('--parallel <n>', 'work on this many stories at once, each in a copy', wholeNumber(1, 32))
    .option('--worktree', 'work in a copy of the project (the default)')
    .option('--no-worktree', 'work in your own checkout, for a project that runs nowhere else')
    .option('--no-commit', 'commit no story; a run of one task never commits');
  addAgentOptions(run)
    .option('--dry-run', 'print the settings and the first prompt, and change nothing')
    .option('--detach', 'run in the background')
    .addOption(new Option(DETACHED_FLAG).hideHelp())
    .option('--json', 'print one event a line')
    .addHelpText(
      'after',
      example(
        'omk-ralph run "make the importer read v2 files" --verify "npm test" --max-time 6h',
        'omk-ralph run --backlog --max-tokens 20M --detach',
        `omk-ralph run --jira 'project = APP AND status = "To Do" ORDER BY rank' --once`,
        'omk-ralph run --github ralph --pr',
        'omk-ralph run --resume',
      ),
    )
    .action(async (words: string[], flags: RunFlags & Modes) => {
      const asJson = Boolean(flags.json);
      if (flags.detachedChild)
        return drive(
          { ...prepareRun(), place: placeOf('.', ralphHome()) },
          await requestFromParent(),
          asJson,
        );
      const place = here(flags.resume ? 'existing' : 'new');
      const request = {
        flags: loopFlags(),
        options: readRunOptions(place, flags),
        queue: readQueueOptions(place, flags),
        resume: flags.resume,
        task: await readTask(words, flags),
      };
      if (flags.dryRun) return showDryRun(place, request, asJson);
      if (!flags.resume) trustIfUsed(place, request.flags);
      return flags.detach
        ? startDetached(place, request, asJson)
        : drive({ ...prepareRun(), place }, request, asJson);
    });
}

async function drive(host: Omit<RunHost, 'emit'>, request: Launch, asJson: boolean): Promise<void> {
  const view = runView(asJson);
  const emit: Emit = (event) => {
    view.emit(event);
    if (event.type === 'run_started' || event.type === 'run_ended') tellParentStarted();
  };
  try {
    process.exitCode = (await launch({ ...host, emit }, request)).exit_code;
  } finally {
    view.close();
  }
}

async function showDryRun(place: Place, request: Launch, asJson: boolean): Promise<void> {
  const plan = await planLaunch(place, request);
  const settings = Object.entries(plan.settings).flatMap(([key, value]) =>
    value === undefined ? [] : `  ${key}: ${JSON.stringify(value)}`,
  );
  if (asJson) process.stdout.write(jsonLine(plan));
  else
    say('Settings:', ...settings, '', ...(plan.prompt ? ['Prompt:', '', plan.prompt] : ['Nothing is open.']));
}

async function startDetached(place: Place, request: Launch, asJson: boolean): Promise<void> {
  const { pid, log } = await detach(place, request, asJson);
  if (asJson) return say(JSON.stringify({ type: 'run_detached', pid, log }));
  say(
    `Running in the background (pid ${pid}), with the agent's tool calls approved for it. Its output goes to ${log}.`,
    ...[sandboxFile(place).load()?.notice ?? []].flat(),
    'See `omk-ralph status` and `omk-ralph log`; end it with `omk-ralph cancel`.',
  );
}
