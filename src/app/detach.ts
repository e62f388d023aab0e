import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AndonError, EXIT, RalphError, UsageError } from '../base/error.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Place } from '../store/place.ts';
import { packagePath } from '../system/folders.ts';
import { type Launch, planLaunch } from './launch.ts';

export const DETACHED_FLAG = '--detached-child';

/** Starts the run in the background, and waits only until it holds the loop or has failed to. */
export async function detach(place: Place, request: Launch, asJson: boolean) {
  // Most refusals show here, before a log is made for nothing.
  await planLaunch(place, request);
  const log = keepFile(place, 'runs', `${process.pid}.log`, '');
  const file = openSync(join(place.project, log), 'a');
  const args = [packagePath('dist', 'omk-ralph.cjs'), 'run', DETACHED_FLAG, ...(asJson ? ['--json'] : [])];
  const child = spawn(process.execPath, args, {
    cwd: place.project,
    detached: true,
    stdio: ['ignore', file, file, 'ipc'],
    windowsHide: true,
  });
  closeSync(file);
  child.send(request);
  const [answer] = await Promise.race([once(child, 'message'), once(child, 'exit')]);
  if (answer !== 'started') {
    const said = readFileSync(join(place.project, log), 'utf8').trim().split('\n').at(-1) ?? '';
    const Kind = answer === EXIT.usage ? UsageError : answer === EXIT.blocked ? AndonError : RalphError;
    throw new Kind(said.replace(/^omk-ralph: /, ''));
  }
  child.unref();
  if (child.connected) child.disconnect();
  return { pid: child.pid ?? 0, log };
}

export async function requestFromParent(): Promise<Launch> {
  const [request] = await once(process, 'message');
  return request;
}

/** Does nothing in a run that is not detached. */
export function tellParentStarted(): void {
  if (process.argv.includes(DETACHED_FLAG)) process.send?.('started', () => {});
}
