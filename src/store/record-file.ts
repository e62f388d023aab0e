import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { type Claim, type Receipt, type Refusal, receiptOf, refusalOf } from '../loop/claim.ts';
import { type Loop, pause, runningRun, type Stage } from '../loop/loop.ts';
import { attempt, listIfPresent, readIfPresent, writeAtomic } from '../system/files.ts';
import { isRunning } from '../system/process.ts';
import type { Place } from './place.ts';

/** The format on disk. Fields are only ever added, so that a hook which is older than the CLI reads it too. */
interface StoredLoop extends Omit<Loop, 'stage' | 'claim'> {
  version: 1;
  phase: Stage;
  checker?: { pid: number; untilMs: number };
  refusal?: Refusal;
  receipt?: Receipt;
}

export function loadRecord({ recordFile }: Place): Loop | undefined {
  const bytes = readIfPresent(recordFile);
  if (!bytes) return undefined;
  const loop = parseRecord(bytes);
  if (!loop) {
    // Going on without it would silently drop the loop's checks and limits.
    throw new RalphError(
      `The loop's record is damaged, or from a newer omk-ralph. Upgrade, or delete ${recordFile} and start the task again.`,
    );
  }
  // Neither `kimi -p` nor a killed Kimi sends SessionEnd.
  const pid = loop.stage.kind === 'running' ? loop.stage.owner.pid : undefined;
  if (!pid || isRunning(pid)) return loop;
  return pause(loop, runningRun(loop) ? 'its run has died' : 'its Kimi has exited');
}

export function saveRecord({ recordFile, project }: Place, { stage, claim, ...rest }: Loop): void {
  const checker = claim?.kind === 'checking' ? { pid: claim.pid, untilMs: claim.untilMs } : undefined;
  const [refusal, receipt] = [refusalOf({ claim }), receiptOf({ claim })];
  const loop: StoredLoop = { version: 1, ...rest, phase: stage, checker, refusal, receipt };
  writeAtomic(recordFile, JSON.stringify({ project, loop }));
}

/** Removes the record, and all that is kept beside it. */
export function forgetProject({ recordFile, key }: Place): void {
  const folder = dirname(recordFile);
  for (const name of listIfPresent(folder)) {
    if (name.startsWith(`${key}.`)) rmSync(join(folder, name), { force: true, recursive: true });
  }
}

function parseRecord(bytes: Buffer): Loop | undefined {
  const stored: StoredLoop | undefined = attempt(() => JSON.parse(bytes.toString()).loop);
  if (stored?.version !== 1 || !stored.phase || !stored.state) return undefined;
  const { version, phase: stage, checker, refusal, receipt, ...rest } = stored;
  const claim: Claim | undefined =
    (receipt && { kind: 'proven', receipt }) ??
    (checker && { kind: 'checking', ...checker }) ??
    (refusal && { kind: 'refused', refusal });
  const isConversations = 'owner' in stage && !stage.owner.isRun;
  return { ...rest, stage, claim, run: isConversations ? undefined : rest.run };
}
