import { existsSync, readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { isDuration } from '../loop/duration.ts';
import { decode } from '../loop/edited-json.ts';
import { RalphError } from '../loop/error.ts';
import type { RunOptions } from '../loop/loop.ts';
import type { Place } from '../store/place.ts';

export interface RunFlags {
  taskFile?: string;
  source?: string[];
  resume?: boolean;
  review: boolean;
  model?: string;
  reviewModel?: string;
  agentCommand?: string;
  acp?: string;
  idleTimeout?: string;
  hardTimeout?: string;
}

/** The task from the arguments, a file or stdin. Nothing with `--resume`. */
export async function readTask(words: string[], { taskFile, resume }: RunFlags): Promise<string | undefined> {
  if ([words.length > 0, taskFile !== undefined, resume].filter(Boolean).length > 1) {
    throw new RalphError(
      'usage',
      'Give only one of a task, --task-file and --resume. `omk-ralph steer` adds a message to a loop.',
    );
  }
  if (resume) return undefined;
  const typed = words.join(' ');
  if (taskFile === undefined && typed !== '-' && (words.length > 0 || process.stdin.isTTY)) return typed;

  const isStdin = taskFile === undefined || taskFile === '-';
  if (!isStdin && (!existsSync(taskFile) || statSync(taskFile).isDirectory())) {
    throw new RalphError('usage', `--task-file ${taskFile} is not a file. Check the path.`);
  }
  const { text, badOffset } = decode(isStdin ? await buffer(process.stdin) : readFileSync(taskFile));
  if (badOffset !== undefined) throw new RalphError('usage', 'The task is not UTF-8 text. Save it as UTF-8.');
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
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}
