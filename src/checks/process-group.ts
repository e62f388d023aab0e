import type { ChildProcess } from 'node:child_process';

export interface Ending {
  code: number | null;
  signal: NodeJS.Signals | null;
}

interface GroupOptions {
  cwd: string;
  signal: AbortSignal;
  onOutput(chunk: Buffer): void;
}

/** How long output is awaited from a process that left the group with our pipe open. */
const DRAIN_MS = 500;

/**
 * Descriptor 3 is a pipe from us that nothing is written to. When we die, even by SIGKILL,
 * `read` returns and the watcher takes the whole group with it.
 */
const WATCHED = '{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & exec /bin/sh -c "$1" 2>&1 3<&-';

/** Runs a shell command, and leaves nothing of it running when it exits, is aborted, or we die. */
export function runInGroup(command: string, { cwd, signal, onOutput }: GroupOptions): Promise<Ending> {
  const { spawn, spawnSync }: typeof import('node:child_process') = require('node:child_process');
  const isWindows = process.platform === 'win32';
  const child: ChildProcess = isWindows
    ? spawn(command, { cwd, shell: true, stdio: ['ignore', 'pipe', 'pipe'], windowsHide: true })
    : spawn('/bin/sh', ['-c', WATCHED, 'sh', command], {
        cwd,
        detached: true,
        stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
      });

  const killGroup = (): void => {
    if (child.pid === undefined) return;
    try {
      if (!isWindows) process.kill(-child.pid, 'SIGKILL');
      else if (child.exitCode === null) spawnSync('taskkill', ['/pid', String(child.pid), '/t', '/f']);
    } catch {
      // The group is gone already.
    }
  };
  if (signal.aborted) killGroup();
  signal.addEventListener('abort', killGroup);
  child.stdout?.on('data', onOutput);
  child.stderr?.on('data', onOutput);
  child.on('exit', () => {
    signal.removeEventListener('abort', killGroup);
    killGroup();
    setTimeout(() => {
      for (const stream of child.stdio) stream?.destroy();
    }, DRAIN_MS).unref();
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (code, endedBy) => resolve({ code, signal: endedBy }));
  });
}
