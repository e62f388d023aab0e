import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { type ProjectStatus, projectStatus } from '../app/project-status.ts';
import { type ListedProject, listProjects } from '../app/projects.ts';
import { EXIT } from '../base/error.ts';
import { listSome, oneLine } from '../base/text.ts';
import { statusText } from '../control/status-text.ts';
import { ralphHome } from '../system/folders.ts';
import { jsonLine } from '../ui/json-text.ts';
import { backlogText } from '../ui/story-text.ts';
import { here } from './arguments.ts';
import { example, say, show } from './output.ts';

const WATCH_MS = 500;
/** In a large repository a look is slow, and watching must not take the machine from the agent. */
const REST_PER_LOOK = 5;
/** Unlike a clear of the whole screen, this puts no copy in the scrollback. */
const CLEAR_SCREEN = '\x1b[H\x1b[K\n\x1b[J\x1b[H';

export function addStatusCommand(program: Command): void {
  program
    .command('status')
    .description("show the project's loop and backlog")
    .option('--json', 'print one JSON object')
    .option('--watch', 'show it again whenever it changes, until Ctrl-C; with --json, one line each time')
    .addHelpText('after', example('omk-ralph status --watch'))
    .action(async ({ json = false, watch }: { json?: boolean; watch?: boolean }) => {
      if (watch) return watchStatus(json);
      const status = await projectStatus(here('existing'));
      show(json, status, textOf(status));
      if (status.status === 'invalid') process.exitCode = EXIT.error;
    });

  program
    .command('list')
    .description("show every project's loop or run, with what needs you first")
    .option('--json', 'print one JSON array')
    .addHelpText('after', example('omk-ralph list'))
    .action(async ({ json }: { json?: boolean }) => {
      const projects = await listProjects(ralphHome());
      show(json, projects, projects.map(projectText).join('\n') || 'No project has a loop or a run.');
    });
}

async function watchStatus(asJson: boolean): Promise<void> {
  let hasReader = true;
  process.stdout.on('error', () => {
    hasReader = false;
  });
  for (let shown = ''; hasReader; ) {
    const startedAtMs = Date.now();
    const status = await projectStatus(here('existing'));
    const text = asJson ? jsonLine(status) : textOf(status);
    if (text !== shown && asJson) process.stdout.write(text);
    else if (text !== shown) {
      process.stdout.write(process.stdout.isTTY ? CLEAR_SCREEN : shown && '\n');
      say(text);
    }
    shown = text;
    await sleep(Math.max(WATCH_MS, REST_PER_LOOK * (Date.now() - startedAtMs)));
  }
}

function textOf(status: ProjectStatus): string {
  const { backlog } = status;
  const isWorthShowing = backlog && backlog.total + backlog.notices.length > 0;
  return statusText(status, isWorthShowing ? backlogText(backlog) : undefined);
}

function projectText({ standing, project, task, reason, parked }: ListedProject): string {
  const details = [task, reason, parked.length > 0 && `Parked: ${listSome(parked, 10)}`];
  const lines = details.flatMap((text) => (text ? oneLine(text, 160) : []));
  return [standing.padEnd(9) + project, ...lines].join(`\n${' '.repeat(9)}`);
}
