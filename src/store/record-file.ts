import { RalphError } from '../base/error.ts';
import { type Loop, pause, runningRun } from '../loop/loop.ts';
import { attempt, readIfPresent, removeTree, writeAtomic } from '../system/files.ts';
import { isRunning } from '../system/process.ts';
import { migrateRecord } from './migrations/record-v1.ts';
import type { Place } from './place.ts';
import { RUN_INSTALL } from './side-file.ts';

const VERSION = 2;

export function loadRecord({ recordFile }: Place): Loop | undefined {
  const bytes = readIfPresent(recordFile);
  if (!bytes) return undefined;
  const loop = parseRecord(bytes);
  if (!loop) {
    // Going on without it would silently drop the loop's checks and limits.
    throw new RalphError(
      `The loop's record is damaged, or from a newer omk-ralph. ${RUN_INSTALL} Otherwise delete ${recordFile} and start the task again.`,
    );
  }
  // Neither `kimi -p` nor a killed Kimi sends SessionEnd.
  const owner = loop.stage.kind === 'running' ? loop.stage.owner : undefined;
  if (!owner?.pid || isRunning(owner.pid, owner.started)) return loop;
  return pause(loop, runningRun(loop) ? 'its run has died' : 'its Kimi has exited');
}

export function saveRecord({ recordFile, project }: Place, loop: Loop): void {
  writeAtomic(recordFile, JSON.stringify({ project, loop: { version: VERSION, ...loop } }));
}

/** Removes the record, and all that is kept beside it. */
export function forgetProject({ records }: Place): void {
  removeTree(records);
}

function parseRecord(bytes: Buffer): Loop | undefined {
  const { version, ...stored } = attempt(() => JSON.parse(bytes.toString()).loop) ?? {};
  if (version === 1 && stored.phase && stored.state) return migrateRecord(stored);
  return version === VERSION && stored.stage && stored.state ? stored : undefined;
}
