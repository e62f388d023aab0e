import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { backlogPath, usualBacklog } from '../app/backlog-file.ts';
import { decodeText, firstBadCharacter } from '../base/encoding.ts';
import { UsageError } from '../base/error.ts';
import { onlyGiven } from '../base/fields.ts';
import { plural } from '../base/text.ts';
import type { RunOptions } from '../loop/loop.ts';
import { isDuration } from '../loop/options.ts';
import type { QueueOptions } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { pathInProject } from './arguments.ts';

export interface RunFlags extends Partial<Omit<RunOptions & QueueOptions, 'sources' | 'backlog'>> {
  taskFile?: string;
  source?: string[];
  resume?: boolean;
  backlog?: string | true;
}

const TASK_FILE = /\.(md|markdown|txt|org|rst|jsonl?|ya?ml|toml)$/i;
const MAX_TASK_FILES = 500;

/** The task from the arguments, a file, a folder or stdin. Nothing with `--resume` or a queue. */
export async function readTask(words: string[], { taskFile, resume, backlog, jira, github }: RunFlags) {
  const isQueued = resume || backlog || jira || github;
  if ([words.length > 0, taskFile !== undefined, isQueued].filter(Boolean).length > 1) {
    throw new UsageError(
      'Give only one of a task, --task-file, and --resume, --backlog, --jira or --github. `omk-ralph steer` adds a message to a loop.',
    );
  }
  if (isQueued) return undefined;
  const typed = words.join(' ');
  if (taskFile === undefined && typed !== '-' && (words.length > 0 || process.stdin.isTTY)) return typed;

  const isStdin = taskFile === undefined || taskFile === '-';
  if (isStdin) return taskIn(await buffer(process.stdin));
  if (!existsSync(taskFile)) throw new UsageError(`--task-file ${taskFile} does not exist. Check the path.`);
  return statSync(taskFile).isDirectory() ? tasksInFolder(taskFile) : taskIn(readFileSync(taskFile));
}

/** Each of its text files, under its name. */
function tasksInFolder(folder: string): string {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => TASK_FILE.test(name) && !/(^|[\\/])(\.|node_modules)/.test(name))
    .sort(new Intl.Collator('en', { numeric: true }).compare);
  if (names.length === 0 || names.length > MAX_TASK_FILES)
    throw new UsageError(
      `--task-file ${folder} has ${plural(names.length, 'file')} of Markdown, text, JSON or YAML. Give a folder with 1 to ${MAX_TASK_FILES}.`,
    );
  return names
    .map((name) => `## ${join(folder, name)}\n\n${taskIn(readFileSync(join(folder, name)))}`)
    .join('\n\n');
}

function taskIn(bytes: Buffer): string {
  const text = decodeText(bytes);
  if (firstBadCharacter(bytes, text) !== undefined)
    throw new UsageError('The task is not UTF-8 text. Save it as UTF-8.');
  return text.trim();
}

const DURATIONS = ['idleTimeout', 'hardTimeout', 'maxWait'] as const;
const AGENT_TEXTS = [
  'agent',
  'reviewAgent',
  'model',
  'reviewModel',
  'fallbackModel',
  'agentCommand',
  'acp',
  'reviewAgentCommand',
  'reviewAcp',
] as const;
const QUEUE_OPTIONS = [
  'jira',
  'github',
  'pr',
  'once',
  'stopOnFailure',
  'maxAttempts',
  'parallel',
  'worktree',
] as const;

/** Only the options that were given, so that the others can stay as they were on `--resume`. */
export function readRunOptions(place: Place, flags: RunFlags): Partial<RunOptions> {
  const flagOf = (name: string) => `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
  const odd = DURATIONS.find((name) => !isDuration(flags[name] ?? '1s'));
  if (odd)
    throw new UsageError(
      `${flagOf(odd)} must be a duration with its unit, such as 45s or 15m, not "${flags[odd]}".`,
    );
  const empty = [...AGENT_TEXTS, 'jira' as const, 'github' as const].find(
    (name) => flags[name]?.trim() === '',
  );
  if (empty) throw new UsageError(`${flagOf(empty)} may not be empty.`);
  const sources = flags.source?.map((path) => {
    if (!existsSync(path)) throw new UsageError(`--source ${path} does not exist. Check the path.`);
    return relative(place.project, resolve(path)) || '.';
  });

  return onlyGiven({ ...pick(flags, [...AGENT_TEXTS, ...DURATIONS, 'sandbox']), sources });
}

export function readQueueOptions(place: Place, flags: RunFlags): Partial<QueueOptions> {
  const { backlog: file, resume } = flags;
  const usual = () => (resume ? backlogPath(place) : usualBacklog(place));
  const backlog = file === true ? usual() : file && pathInProject(place, file);
  const commit = flags.commit ? undefined : false;
  return onlyGiven({ ...pick(flags, QUEUE_OPTIONS), backlog, commit });
}

function pick(flags: RunFlags, names: readonly (keyof RunFlags)[]): object {
  return Object.fromEntries(names.map((name) => [name, flags[name]]));
}
