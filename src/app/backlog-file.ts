import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { RalphError, UsageError } from '../base/error.ts';
import { DEFAULT_BACKLOG } from '../base/paths.ts';
import { shellWord } from '../base/text.ts';
import {
  type Backlog,
  BacklogError,
  fileOf,
  NoBacklogError,
  readBacklog,
  refuseFolder,
} from '../sources/backlog/backlog.ts';
import { keepFile } from '../store/kept-files.ts';
import { guardedFiles, type Ledger, setGuardedFiles } from '../store/ledger.ts';
import { loadLedger, otherQueueRun, updateLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { readIfPresent, writeAtomic } from '../system/files.ts';

export const EMPTY_BACKLOG = '{\n  "userStories": []\n}\n';

/** Where other tools keep theirs. */
const USUAL_PATHS = [
  'scripts/ralph/prd.json',
  'fix_plan.md',
  '@fix_plan.md',
  '.ralph/fix_plan.md',
  'IMPLEMENTATION_PLAN.md',
  'feature_list.json',
  '.taskmaster/tasks/tasks.json',
  'tasks.json',
  'tasks.md',
];

/** The backlog that the last run used, or else the project's usual one. */
export function backlogPath(place: Place, given?: string): string {
  return given ?? loadLedger(place)?.request.queue.backlog ?? usualBacklog(place);
}

/** The command that works through it. */
export function runCommandFor(path: string): string {
  return `omk-ralph run --backlog${path === DEFAULT_BACKLOG ? '' : ` ${shellWord(path)}`}`;
}

/** prd.json, unless the project lacks that and has another tool's backlog. */
export function usualBacklog({ project }: Place): string {
  if (existsSync(resolve(project, DEFAULT_BACKLOG))) return DEFAULT_BACKLOG;
  // One that is only broken counts, so that its fault is shown.
  const isBacklog = (path: string) => {
    try {
      return readBacklog(path, readIfPresent(resolve(project, path)));
    } catch (error) {
      return error instanceof BacklogError && error.fault !== 'no_title';
    }
  };
  return USUAL_PATHS.find(isBacklog) ?? DEFAULT_BACKLOG;
}

/** While an agent is in the checkout, that is the guarded copy. */
export function loadBacklog(place: Place, path: string): Backlog {
  return readBacklog(path, backlogBytes(place, loadLedger(place), path));
}

/** A backlog that is to be added to need not exist yet. */
export function loadBacklogOrEmpty(place: Place, path: string): Backlog {
  return readBacklog(path, backlogBytes(place, loadLedger(place), path) ?? emptyFor(path));
}

/** Makes all the changes or none. They go into any guarded copy too, or they would be undone as the agent's. */
export function changeBacklog(
  place: Place,
  name: string,
  ...changes: ((backlog: Backlog) => Buffer)[]
): void {
  const path = fileOf(name);
  updateLedger(place, (ledger) => {
    let bytes = backlogBytes(place, ledger, path) ?? emptyFor(path);
    let backlog = readBacklog(name, bytes);
    for (const change of changes) {
      bytes = change(backlog);
      backlog = readChanged(name, bytes);
    }
    const found = readIfPresent(resolve(place.project, path));
    const isEditedByHand = found && guardedFiles(ledger)[path]?.equals(found) === false;
    if (isEditedByHand && !otherQueueRun(ledger)) {
      throw new RalphError(
        `A run has died here, and ${path} differs from its copy. Run \`omk-ralph run --resume\` first.`,
      );
    }
    if (isEditedByHand) keepFile(place, 'logs', `undone-${basename(path)}`, found);
    writeAtomic(resolve(place.project, path), bytes);
    if (ledger?.stage.kind !== 'running' || !(path in ledger.stage.files)) return undefined;
    setGuardedFiles(ledger, { ...guardedFiles(ledger), [path]: bytes });
    return ledger;
  });
}

function readChanged(path: string, bytes: Buffer): Backlog {
  try {
    return readBacklog(path, bytes);
  } catch (error) {
    if (error instanceof NoBacklogError)
      throw new UsageError(
        `${path} was not changed, because then it would hold no story. Edit or delete the file itself.`,
      );
    if (!(error instanceof BacklogError)) throw error;
    throw new UsageError(`${path} was not changed, because then ${error.problem}.`);
  }
}

function emptyFor(path: string): Buffer {
  if (/\.ya?ml$/i.test(path)) return Buffer.from('tasks: []\n');
  return Buffer.from(/\.(md|markdown|jsonl|ndjson)$/i.test(path) ? '' : EMPTY_BACKLOG);
}

function backlogBytes({ project }: Place, ledger: Ledger | undefined, name: string): Buffer | undefined {
  const path = fileOf(name);
  refuseFolder(project, path);
  return guardedFiles(ledger)[path] ?? readIfPresent(resolve(project, path));
}
