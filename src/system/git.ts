import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { RalphError } from '../base/error.ts';
import { oneLine } from '../base/text.ts';
import { childEnv } from './secrets.ts';

/** Only a hang takes this long. A caller that cannot wait gives a signal. */
const TIMEOUT_MS = 30 * 60_000;
/** Git declines to see a repository here. */
const OUTSIDE = /not a git repository|dubious ownership|must be run in a work tree/;
/** On a Mac without the developer tools, `git` only says how to get them. */
const APPLES_STUB = /^(xcrun|xcode-select): /;

/**
 * The first two may name an agent's code, which even a listing of files would run. Hooks run only where they are asked for.
 * A copy's paths pass the 260 characters at which Git for Windows would stop.
 */
export const OUR_SETTINGS = "'core.fsmonitor=' 'core.hooksPath=/dev/null' 'core.longpaths=true'";
const USUAL_ENV = {
  // Git's messages are read, so they must be in English.
  LANGUAGE: 'en',
  GIT_CONFIG_PARAMETERS: OUR_SETTINGS,
};
/** For a question about those settings themselves. */
export const USERS_SETTINGS = { env: { GIT_CONFIG_PARAMETERS: '' } };

export interface GitOptions {
  input?: string | Buffer;
  env?: Env;
  /** `latin1` keeps every byte of what git prints. */
  encoding?: 'latin1';
  /** Kills git, which may then leave its lock files behind. */
  signal?: AbortSignal;
}

/** `no` is exit code 1: a question's answer, or a conflict. `outside` is no repository, or no git. */
export type GitResult =
  | { kind: 'ok'; stdout: string }
  | { kind: 'no' | 'outside' | 'failed'; error: GitError; said: string; stdout: string };

type GitCall = Parameters<typeof runGit>;
export type Env = Record<string, string>;

export class GitError extends RalphError {}

/** `missing` is no git, or no such folder. */
interface GitEnding {
  code: number | 'missing' | 'killed';
  stdout: Buffer;
  stderr: string;
}

function startGit(folder: string, args: string[], { env, input, signal }: GitOptions): Promise<GitEnding> {
  // Loaded only here: most runs of the hook start no process.
  const { execFile }: typeof import('node:child_process') = require('node:child_process');
  const options = {
    cwd: folder,
    env: childEnv({ ...USUAL_ENV, ...env }),
    signal,
    timeout: TIMEOUT_MS,
    maxBuffer: Infinity,
    encoding: 'buffer',
    windowsHide: true,
  } as const;
  return new Promise((resolve) => {
    // Without optional locks, we never make the agent's own git command fail on index.lock.
    const child = execFile('git', ['--no-optional-locks', ...args], options, (failure, stdout, stderr) => {
      const code = failure ? failure.code : 0;
      resolve({
        code: typeof code === 'number' ? code : code === 'ENOENT' ? 'missing' : 'killed',
        stdout,
        stderr: String(stderr),
      });
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}

export async function runGit(folder: string, args: string[], given: GitOptions = {}): Promise<GitResult> {
  const { code, stdout, stderr } = await startGit(folder, args, given);
  if (code === 0) return { kind: 'ok', stdout: stdout.toString(given.encoding) };
  const isOutside = code === 'missing' || APPLES_STUB.test(stderr) || (code === 128 && OUTSIDE.test(stderr));
  const said =
    code === 'killed' ? 'it was ended, or took too long.' : oneLine(stderr, 400) || `it ended with ${code}.`;
  const message = `\`git ${oneLine(args.join(' '), 80)}\` failed in ${folder}: ${said} Put that right, and run again.`;
  return {
    kind: isOutside ? 'outside' : code === 1 ? 'no' : 'failed',
    error: new GitError(message),
    said,
    stdout: stdout.toString(given.encoding),
  };
}

/** What git printed. Anything but success throws. */
export async function git(...call: GitCall): Promise<string> {
  const result = await runGit(...call);
  if (result.kind === 'ok') return result.stdout;
  throw result.error;
}

/** Like `git`, but nothing outside a repository. */
export async function gitIfRepository(...call: GitCall): Promise<string | undefined> {
  const result = await runGit(...call);
  if (result.kind === 'no' || result.kind === 'failed') throw result.error;
  return result.kind === 'ok' ? result.stdout : undefined;
}

/** For a `--quiet` question: its one line of answer, or nothing for no. A failure throws. */
export async function askGit(...call: GitCall): Promise<string | undefined> {
  const result = await runGit(...call);
  if (result.kind === 'failed') throw result.error;
  return result.kind === 'ok' ? result.stdout.trim() : undefined;
}

/** For a fact that can be done without. The caller must take `undefined` as unknown, and never as none. */
export function unlessGitFails<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => (error instanceof GitError ? undefined : Promise.reject(error)));
}

export async function hasGit(): Promise<boolean> {
  return (await runGit('/', ['--version'])).kind === 'ok';
}

/** The id of a commit, tree or file, if there is such a thing. */
export function objectId(folder: string, revision: string): Promise<string | undefined> {
  return askGit(folder, ['rev-parse', '--verify', '--quiet', revision]);
}

export async function isTracked(folder: string, path: string): Promise<boolean> {
  return Boolean(await gitIfRepository(folder, ['ls-files', '--', path]));
}

/** Also true of `.` in a folder that an enclosing repository ignores, where git sees nothing. */
export async function isIgnored(folder: string, path: string): Promise<boolean> {
  if (path === '.' && existsSync(join(folder, '.git'))) return false;
  const result = await runGit(folder, ['check-ignore', '--quiet', '--', path]);
  if (result.kind === 'failed' && !/is in submodule|beyond a symbolic link/.test(result.error.message))
    throw result.error;
  return result.kind === 'ok';
}

export function splitNul(output = ''): string[] {
  return output.split('\0').filter(Boolean);
}
