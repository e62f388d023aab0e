// What package managers and other tools need, so that an ordinary project does not notice the sandbox.

import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import type { PathRules } from '../system/executor/sandbox.ts';
import { findProgram, userHome } from '../system/folders.ts';
import { type Env, runGit } from '../system/git.ts';
import { makeFolders, rulesOf } from './policy.ts';

/** By the program that needs them, from the user's home. */
const CACHES: Record<string, string[]> = {
  npm: ['.npm'],
  yarn: ['.yarn/berry'],
  bun: ['.bun/install/cache'],
  go: ['go/pkg'],
  mvn: ['.m2/repository'],
  dotnet: ['.nuget/packages', '.local/share/NuGet'],
  uv: ['.local/share/uv/python'],
};
/** These count only if they are there. */
const OTHER_CACHES = [
  '.m2/wrapper',
  '.ivy2',
  '.node-gyp',
  '.composer/cache',
  '.config/go/telemetry',
  'Library/Caches',
];
const CACHE_VARIABLES = [
  'npm_config_cache',
  'YARN_CACHE_FOLDER',
  'PIP_CACHE_DIR',
  'UV_CACHE_DIR',
  'GOCACHE',
  'GOMODCACHE',
  'CARGO_TARGET_DIR',
];

/** Makes the caches of the programs that are installed, since from inside none could. `root` is the project's repository, and `own` a folder for this sandbox alone. */
export async function prepareTools(root: string, own: string): Promise<{ rules: PathRules; env: Env }> {
  const { XDG_CACHE_HOME, CARGO_HOME, GOPATH, GRADLE_USER_HOME, PNPM_HOME, XDG_DATA_HOME } = process.env;
  const pnpmHome =
    process.platform === 'darwin' ? 'Library/pnpm' : join(XDG_DATA_HOME || '.local/share', 'pnpm');
  const byProgram = Object.entries({
    ...CACHES,
    ...(GOPATH && { go: [join(GOPATH.split(delimiter)[0] ?? '', 'pkg')] }),
    cargo: ['registry', 'git'].map((name) => join(CARGO_HOME || '.cargo', name)),
    pnpm: [join(PNPM_HOME || pnpmHome, 'store')],
    gradle: [GRADLE_USER_HOME || '.gradle'],
  });
  // A project may bring its own, as gradlew.
  const needed = byProgram.filter(
    ([program]) => findProgram(program) || existsSync(join(root, `${program}w`)),
  );
  const store = await pnpmStore(root);
  const moved = CACHE_VARIABLES.map((name) => process.env[name] ?? '').filter(isAbsolute);
  mkdirSync(own, { mode: 0o700 });
  const usual = [XDG_CACHE_HOME || '.cache', own, store, ...moved];
  makeFolders(rulesOf('write', [...usual, ...needed.flatMap(([, folders]) => folders)]));
  return {
    rules: rulesOf('write', [...usual, ...byProgram.flatMap(([, folders]) => folders), ...OTHER_CACHES]),
    env: {
      // SQLite would otherwise choose /var/tmp.
      TMPDIR: tmpdir(),
      // Chromium crashes without a folder for its crash reports.
      BREAKPAD_DUMP_LOCATION: own,
      // The user's own server would run an agent's command outside.
      TMUX_TMPDIR: own,
      SCREENDIR: own,
      // pnpm cannot link across mounts, and would begin another store in the project.
      ...(store && { npm_config_store_dir: store, pnpm_config_store_dir: store }),
    },
  };
}

/** It is asked in the home folder, since the project's own settings could name any path. */
async function pnpmStore(root: string): Promise<string | undefined> {
  const locks = await runGit(root, ['ls-files', '--', ':(glob)**/pnpm-lock.yaml']);
  if (!locks.stdout && !existsSync(join(root, 'pnpm-lock.yaml'))) return undefined;
  const { status, stdout } = spawnSync('pnpm', ['store', 'path'], {
    cwd: userHome(),
    encoding: 'utf8',
    timeout: 30_000,
  });
  return status === 0 ? dirname(stdout.trim().split('\n').at(-1) ?? '') : undefined;
}
