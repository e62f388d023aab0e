import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { oneLine } from '../base/text.ts';
import { childEnv } from './secrets.ts';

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

/** Entries are "XY path", from the repository's root. */
export const STATUS = ['status', '--porcelain', '-z', '--no-renames'];

/** Runs git commands on a copy of the index, which spares git from reading every file again. */
export function withIndexCopy<T>(index: string, action: (env: Record<string, string>) => T): T {
  const { tmpdir }: typeof import('node:os') = require('node:os');
  const scratch = mkdtempSync(join(tmpdir(), 'omk-ralph-index-'));
  const copy = join(scratch, 'index');
  try {
    // Git compares the index's own time with its entries' to catch edits made in the same instant.
    if (existsSync(index)) cpSync(index, copy, { preserveTimestamps: true });
    return action({ GIT_INDEX_FILE: copy });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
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
