import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { type Loop, pause, runningRun } from '../loop/loop.ts';
import { listIfPresent, readIfPresent, writeAtomic } from '../system/files.ts';
import { isRunning } from '../system/process.ts';
import type { Place } from './place.ts';

export function loadRecord({ recordFile }: Place): Loop | undefined {
  const bytes = readIfPresent(recordFile);
  if (!bytes) return undefined;
  const loop = parseRecord(bytes);
  if (!loop) {
    // Going on without it would silently drop the loop's checks and limits.
    throw new RalphError(
      'refused',
      `The loop's record is damaged, or from a newer omk-ralph. Upgrade, or delete ${recordFile} and start the task again.`,
    );
  }
  // Neither `kimi -p` nor a killed Kimi sends SessionEnd.
  const pid = loop.phase.kind === 'running' ? loop.phase.owner.pid : undefined;
  return pid && !isRunning(pid)
    ? pause(loop, runningRun(loop) ? 'its run has died' : 'its Kimi has exited')
    : loop;
}

export function saveRecord({ recordFile, project }: Place, loop: Loop): void {
  writeAtomic(recordFile, JSON.stringify({ project, loop }));
}

/** Removes the record, and all that is kept beside it. */
export function forgetProject({ recordFile, key }: Place): void {
  const folder = dirname(recordFile);
  for (const name of listIfPresent(folder)) {
    if (name.startsWith(`${key}.`)) rmSync(join(folder, name), { force: true });
  }
}

function parseRecord(bytes: Buffer): Loop | undefined {
  try {
    const { loop } = JSON.parse(bytes.toString());
    return loop.version === 1 && loop.phase && loop.state ? loop : undefined;
  } catch {
    return undefined;
  }
}
