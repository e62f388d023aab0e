import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { plainText, shellWord } from '../base/text.ts';
import type { Place, Site } from '../store/place.ts';
import { siteOf } from '../store/site.ts';
import { awakeTimeout } from '../system/awake.ts';
import { guarded, runToEnd } from '../system/executor/executor.ts';
import { attempt, listIfPresent, removeTree } from '../system/files.ts';
import { git, USERS_SETTINGS } from '../system/git.ts';
import { collectOutput, tailOf } from '../system/output.ts';

/** All that Git LFS writes in its hooks. They upload and download, which takes the user's credentials, and run no project's code. */
const LFS_HOOK =
  /^#!\/bin\/sh\ncommand -v git-lfs >\/dev\/null 2>&1 \|\| \{ (?:echo|printf) >&2 "[^`$\n]*; exit 2; \}\ngit lfs [a-z-]+ "\$@"\n?$/;

interface Limits {
  timeMs: number;
  signal: AbortSignal;
}

export async function hooksFolder(folder: string): Promise<string> {
  return resolve(folder, (await git(folder, ['rev-parse', '--git-path', 'hooks'], USERS_SETTINGS)).trim());
}

/**
 * Gives `action` the arguments with which git runs the checkout's hooks. In a sandbox each hook runs inside,
 * since it may run an agent's code, while git itself stays outside with the user's keys.
 */
export async function withCheckoutHooks<T>(place: Place, action: (args: string[]) => Promise<T>): Promise<T> {
  const { executor } = siteOf(place);
  const [hooks, wrappers] = [await hooksFolder(place.project), join(place.records, 'hooks')];
  if (!executor.sandbox) return action(['-c', `core.hooksPath=${hooks}`]);
  removeTree(wrappers);
  mkdirSync(wrappers, { recursive: true });
  for (const name of listIfPresent(hooks).filter((it) => !it.includes('.'))) {
    const hook = join(hooks, name);
    const isLfs = LFS_HOOK.test(String(attempt(() => readFileSync(hook))));
    const argv = (isLfs ? [hook] : executor.sandbox.wrap([hook])).map(shellWord).join(' ');
    const script = `#!/bin/sh\nunset GIT_CONFIG_PARAMETERS\n[ -x ${shellWord(hook)} ] || exit 0\nexec ${argv} "$@"\n`;
    writeFileSync(join(wrappers, name), script, { mode: 0o700 });
  }
  return guarded(executor, () => action(['-c', `core.hooksPath=${wrappers}`]));
}

/** Runs a git command in the user's checkout, with its hooks. Returns what it said if it failed. */
export function gitInCheckout(place: Place, args: string[], limits: Limits): Promise<string | undefined> {
  const site = siteOf({ ...place, site: undefined });
  return withCheckoutHooks(place, (hooks) => gitWithHooks(site, [...hooks, ...args], limits));
}

/** Runs a git command that runs the user's hooks, which are ended like any check. Returns what it said if it failed. */
export async function gitWithHooks(
  { folder, executor }: Site,
  args: string[],
  { timeMs, signal }: Limits,
): Promise<string | undefined> {
  const output = collectOutput(4096);
  // Housekeeping that git leaves running would be killed with the hooks, half done.
  const { code } = await runToEnd(executor, ['git', '-c', 'maintenance.auto=false', ...args], {
    cwd: folder,
    signal: AbortSignal.any([signal, awakeTimeout(timeMs)]),
    onOutput: output.add,
  });
  if (code === 0) return undefined;
  const ending = code === null ? '\nIt was ended, as it or one of its hooks took too long.' : '';
  return (tailOf(plainText(output.text())) + ending).trim() || 'Git and its hooks gave no reason.';
}
