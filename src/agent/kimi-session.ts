import { setTimeout as sleep } from 'node:timers/promises';
import { findSession, type Offsets, readSpent, turnEnding } from '../kimi/session-files.ts';
import type { Job, JobResult } from './agent.ts';
import { kimiFailure } from './errors.ts';

const METER_MS = 500;
const LOOK_MS = 10;
/** Kimi writes a turn's end a moment after it has answered. */
const LOOKS = 200;

/** Over ACP, Kimi tells neither what it has spent nor why a turn failed. Its session files do. */
export function watchKimiSession(sessionId: string, job: Job) {
  let session: string | undefined;
  const offsets: Offsets = {};
  const meter = (): void => {
    session ??= findSession(sessionId);
    const spent = session && readSpent(session, offsets);
    if (spent) job.onUsage(spent);
  };
  const timer = setInterval(meter, METER_MS);
  return {
    /** How its turn number `count` has ended. Nothing if that cannot be read. */
    async resultOf(count: number): Promise<JobResult | undefined> {
      meter();
      for (let looks = 0; session && looks < LOOKS; looks++) {
        const ending = turnEnding(session, count);
        if (ending) return ending.error ? kimiFailure(ending.error) : { kind: 'finished' };
        await sleep(LOOK_MS);
      }
      return undefined;
    },
    close(): void {
      clearInterval(timer);
      meter();
    },
  };
}
