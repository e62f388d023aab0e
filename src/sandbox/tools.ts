import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import type { PathRules } from '../system/executor/sandbox.ts';
import { findProgram, userHome } from '../system/folders.ts';
import type { Env } from '../system/git.ts';
import { makeFolders, rulesOf } from './policy.ts';

// What package managers and other tools need, so that an ordinary project does not notice the sandbox.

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

/** Makes the caches of the programs that are installed, since from inside none could. `root` is the project's repository. */
export function prepareTools(root: string): { rules: PathRules; env: Env } {
  const { XDG_CACHE_HOME, CARGO_HOME, GOPATH, GRADLE_USER_HOME } = process.env;
  const byProgram = Object.entries({
    ...CACHES,
    ...(GOPATH && { go: [join(GOPATH.split(delimiter)[0] ?? '', 'pkg')] }),
    cargo: ['registry', 'git'].map((name) => join(CARGO_HOME || '.cargo', name)),
    gradle: [GRADLE_USER_HOME || '.gradle'],
  });
  // A project may bring its own, as gradlew.
  const needed = byProgram.filter(
    ([program]) => findProgram(program) || existsSync(join(root, `${program}w`)),
  );
  const store = pnpmStore(root);
  const usual = [XDG_CACHE_HOME || '.cache', store, ...CACHE_VARIABLES.map((name) => process.env[name])];
  makeFolders(rulesOf('write', [...usual, ...needed.flatMap(([, folders]) => folders)]));
  return {
    rules: rulesOf('write', [...usual, ...byProgram.flatMap(([, folders]) => folders), ...OTHER_CACHES]),
    env: {
      // SQLite would otherwise choose /var/tmp.
      TMPDIR: tmpdir(),
      // Chromium crashes without a folder for its crash reports.
      BREAKPAD_DUMP_LOCATION: join(tmpdir(), `crash-reports-${process.getuid?.()}`),
      // pnpm cannot link across mounts, and would begin another store in the project.
      ...(store && { npm_config_store_dir: store, pnpm_config_store_dir: store }),
    },
  };
}

/** It is asked in the home folder, since the project's own settings could name any path. */
function pnpmStore(root: string): string | undefined {
  if (!['pnpm-lock.yaml', 'pnpm-workspace.yaml'].some((name) => existsSync(join(root, name))))
    return undefined;
  const { status, stdout } = spawnSync('pnpm', ['store', 'path'], {
    cwd: userHome(),
    encoding: 'utf8',
    timeout: 30_000,
  });
  return status === 0 ? dirname(stdout.trim().split('\n').at(-1) ?? '') : undefined;
}
