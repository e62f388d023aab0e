import { existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readStateFile, type State, type StateFile, unreadableStateFile } from '../loop/state.ts';
import {
  errorCode,
  fileStamp,
  moveFile,
  readIfPresent,
  toJson,
  unlessMissing,
  writeAtomic,
} from '../system/files.ts';
import type { Place } from './place.ts';

const MAX_STATE_BYTES = 4 * 1024 * 1024;

export interface LoadedState {
  file: StateFile;
  bytes?: Buffer;
  modifiedAtMs: number;
}

/** People and agents write the file without our lock. */
export class EditedMeanwhile extends Error {}

/** A run looks at the file many times between two changes. */
let lastRead: { bytes: Buffer; file: StateFile } | undefined;

export function loadState({ stateFile }: Place): LoadedState {
  const stats = unlessMissing(() => statSync(stateFile));
  if (!stats) return { file: { kind: 'missing' }, modifiedAtMs: 0 };
  const modifiedAtMs = stats.mtimeMs;
  const unreadable = (problem: string) => ({ file: unreadableStateFile(problem), modifiedAtMs });
  if (!stats.isFile()) return unreadable('it is not a regular file');
  if (stats.size > MAX_STATE_BYTES) return unreadable('it is over the limit of 4 MiB; keep evidence short');
  try {
    const bytes = readFileSync(stateFile);
    if (!lastRead?.bytes.equals(bytes)) lastRead = { bytes, file: readStateFile(bytes) };
    return { ...lastRead, modifiedAtMs };
  } catch (error) {
    return unreadable(`it cannot be read (${errorCode(error)})`);
  }
}

/** Replaces the file that was `loaded`. With `keepCopy`, that file stays beside the new one. */
export function saveState(place: Place, state: State, loaded: LoadedState, keepCopy: boolean): void {
  const { stateFile } = place;
  const nowMs = Date.now();
  prepareStateFolder(place);
  if (keepCopy) {
    const copy = join(place.stateFolder, `ralph-state.${fileStamp(nowMs)}.bak`);
    if (loaded.bytes) writeAtomic(copy, loaded.bytes);
    else moveFile(stateFile, copy);
  }
  writeAtomic(stateFile, toJson({ ...state, updated_at: new Date(nowMs).toISOString() }), {
    lastCheck() {
      const bytes = readIfPresent(stateFile);
      const isSame = bytes && loaded.bytes ? bytes.equals(loaded.bytes) : bytes === loaded.bytes;
      if (!isSame) throw new EditedMeanwhile('the state file keeps changing');
    },
  });
}

export function prepareStateFolder({ stateFolder }: Place): void {
  mkdirSync(stateFolder, { recursive: true });
  const ignore = join(stateFolder, '.gitignore');
  if (!existsSync(ignore)) writeAtomic(ignore, '*\n');
}

export const WIPED = 'The folder .omk/state was removed, as by `git clean -x`.';

/** Whether the whole folder has been removed. A log that was written since may have made it anew. */
export function isWiped({ stateFolder }: Place): boolean {
  return !existsSync(join(stateFolder, '.gitignore'));
}
