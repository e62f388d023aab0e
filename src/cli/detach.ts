import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunRequest } from '../run/claim.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Place } from '../store/place.ts';

export const DETACHED_FLAG = '--detached-child';

export type Detached =
  { kind: 'started'; pid: number; log: string } | { kind: 'failed'; code: number; output: string };

/** Starts the run in the background, and waits only until it holds the loop or has failed to. */
export async function detach(place: Place, request: RunRequest, asJson: boolean): Promise<Detached> {
  const log = keepFile(place, 'runs', `${process.pid}.log`, '');
  const file = openSync(join(place.project, log), 'a');
  const args = [__filename, 'run', DETACHED_FLAG, ...(asJson ? ['--json'] : [])];
  const child = spawn(process.execPath, args, {
    cwd: place.project,
    detached: true,
    stdio: ['ignore', file, file, 'ipc'],
    windowsHide: true,
  });
  closeSync(file);
  child.send(request);
  const [answer] = await Promise.race([once(child, 'message'), once(child, 'exit')]);
  if (answer !== 'started')
    return { kind: 'failed', code: answer || 1, output: readFileSync(join(place.project, log), 'utf8') };
  child.unref();
  if (child.connected) child.disconnect();
  return { kind: 'started', pid: child.pid ?? 0, log };
}

export async function requestFromParent(): Promise<RunRequest> {
  const [request] = await once(process, 'message');
  return request;
}

export function tellParentStarted(): void {
  process.send?.('started', () => {});
}
