import { RalphError } from '../loop/error.ts';
import { oneLine } from '../loop/text.ts';
import { childEnv } from '../store/secrets.ts';

const GIT_TIMEOUT_MS = 20_000;

interface GitOptions {
  input?: string;
  env?: Record<string, string>;
}

/** What git printed, or nothing where it failed, is not installed, or this is no repository. */
export function git(folder: string, args: string[], options: GitOptions = {}): string | undefined {
  const { status, stdout } = runGit(folder, args, options, GIT_TIMEOUT_MS);
  return status === 0 ? stdout : undefined;
}

/** For a step that cannot be skipped. */
export function mustGit(folder: string, args: string[], options: GitOptions = {}): string {
  const { status, stdout, stderr, error } = runGit(folder, args, options);
  if (status === 0) return stdout;
  const said = oneLine(error?.message ?? stderr, 400);
  throw new RalphError(
    'refused',
    `\`git ${oneLine(args.join(' '), 80)}\` failed in ${folder}: ${said} Put that right, and run again.`,
  );
}

function runGit(folder: string, args: string[], { input, env }: GitOptions, timeout?: number) {
  // Loaded only here: most runs of the hook start no process.
  const { spawnSync }: typeof import('node:child_process') = require('node:child_process');
  // Without optional locks, we never make the agent's own git command fail on index.lock.
  return spawnSync('git', ['--no-optional-locks', ...args], {
    cwd: folder,
    env: childEnv(env),
    input,
    encoding: 'utf8',
    maxBuffer: Number.POSITIVE_INFINITY,
    timeout,
    windowsHide: true,
  });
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
