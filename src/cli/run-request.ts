import { existsSync, readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { backlogPath } from '../app/stories.ts';
import { decodeText, firstBadCharacter } from '../base/encoding.ts';
import { RalphError } from '../base/error.ts';
import { DEFAULT_BACKLOG } from '../base/paths.ts';
import type { RunOptions } from '../loop/loop.ts';
import { isDuration } from '../loop/options.ts';
import type { QueueOptions } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { pathInProject } from './here.ts';

export interface RunFlags {
  taskFile?: string;
  source?: string[];
  resume?: boolean;
  review: boolean;
  backlog?: string | true;
  jira?: string;
  commit: boolean;
  once?: boolean;
  stopOnFailure?: boolean;
  maxAttempts?: number;
  parallel?: number;
  model?: string;
  reviewModel?: string;
  agentCommand?: string;
  acp?: string;
  idleTimeout?: string;
  hardTimeout?: string;
}

/** The task from the arguments, a file or stdin. Nothing with `--resume` or a queue. */
export async function readTask(
  words: string[],
  { taskFile, resume, backlog, jira }: RunFlags,
): Promise<string | undefined> {
  if ([words.length > 0, taskFile !== undefined, resume || backlog || jira].filter(Boolean).length > 1) {
    throw new RalphError(
      'usage',
      'Give only one of a task, --task-file, and --resume, --backlog or --jira. `omk-ralph steer` adds a message to a loop.',
    );
  }
  if (resume || backlog || jira) return undefined;
  const typed = words.join(' ');
  if (taskFile === undefined && typed !== '-' && (words.length > 0 || process.stdin.isTTY)) return typed;

  const isStdin = taskFile === undefined || taskFile === '-';
  if (!isStdin && (!existsSync(taskFile) || statSync(taskFile).isDirectory())) {
    throw new RalphError('usage', `--task-file ${taskFile} is not a file. Check the path.`);
  }
  const bytes = isStdin ? await buffer(process.stdin) : readFileSync(taskFile);
  const text = decodeText(bytes);
  if (firstBadCharacter(bytes, text) !== undefined)
    throw new RalphError('usage', 'The task is not UTF-8 text. Save it as UTF-8.');
  return text.trim();
}

/** Only the options that were given, so that the others can stay as they were on `--resume`. */
export function readRunOptions(place: Place, flags: RunFlags): Partial<RunOptions> {
  const { model, reviewModel, agentCommand, acp, idleTimeout, hardTimeout } = flags;
  for (const [flag, value] of [
    ['--idle-timeout', idleTimeout],
    ['--hard-timeout', hardTimeout],
  ]) {
    if (value !== undefined && !isDuration(value)) {
      throw new RalphError(
        'usage',
        `${flag} must be a duration with its unit, such as 45s or 15m, not "${value}".`,
      );
    }
  }
  for (const [flag, value] of [
    ['--agent-command', agentCommand],
    ['--acp', acp],
    ['--jira', flags.jira],
    ['--model', model],
    ['--review-model', reviewModel],
  ]) {
    if (value?.trim() === '') throw new RalphError('usage', `${flag} may not be empty.`);
  }
  const sources = flags.source?.map((path) => {
    if (!existsSync(path)) throw new RalphError('usage', `--source ${path} does not exist. Check the path.`);
    return relative(place.project, resolve(path)) || '.';
  });
  const review = flags.review ? undefined : false;
  const options = { model, reviewModel, agentCommand, acp, idleTimeout, hardTimeout, sources, review };
  return onlyGiven(options);
}

export function readQueueOptions(place: Place, flags: RunFlags): Partial<QueueOptions> {
  const { backlog: file, jira, resume, once, stopOnFailure, maxAttempts, parallel } = flags;
  const usual = () => (resume ? backlogPath(place) : DEFAULT_BACKLOG);
  const backlog = file === true ? usual() : file && pathInProject(place, file);
  return onlyGiven({
    backlog,
    jira,
    once,
    stopOnFailure,
    maxAttempts,
    parallel,
    commit: flags.commit ? undefined : false,
  });
}

function onlyGiven<T extends object>(options: T): Partial<T> {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Partial<T>;
}
