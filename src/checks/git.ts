const GIT_TIMEOUT_MS = 20_000;

interface GitOptions {
  input?: string;
  env?: Record<string, string>;
}

/** What git printed, or nothing where it failed, is not installed, or this is no repository. */
export function git(folder: string, args: string[], { input, env }: GitOptions = {}): string | undefined {
  // Loaded only here: most runs of the hook start no process.
  const { spawnSync }: typeof import('node:child_process') = require('node:child_process');
  // Without optional locks, we never make the agent's own git command fail on index.lock.
  const { status, stdout } = spawnSync('git', ['--no-optional-locks', ...args], {
    cwd: folder,
    env: { ...process.env, ...env },
    input,
    encoding: 'utf8',
    maxBuffer: Number.POSITIVE_INFINITY,
    timeout: GIT_TIMEOUT_MS,
    windowsHide: true,
  });
  return status === 0 ? stdout : undefined;
}

export function isTracked(folder: string, path: string): boolean {
  return git(folder, ['ls-files', '--error-unmatch', '--', path]) !== undefined;
}

/** Also true of `.` in a folder that an enclosing repository ignores, where git sees nothing. */
export function isIgnored(folder: string, path: string): boolean {
  return git(folder, ['check-ignore', '--quiet', '--', path]) !== undefined;
}

export function splitNul(output: string): string[] {
  return output.split('\0').filter(Boolean);
}
