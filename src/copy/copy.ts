import { mkdirSync, readFileSync, realpathSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, isAbsolute, join, relative, sep } from 'node:path';
import { milliseconds } from 'date-fns/milliseconds';
import { RalphError } from '../base/error.ts';
import { isHomeOrAbove, prefixInRepository, rootOf } from '../snapshot/store.ts';
import type { Place } from '../store/place.ts';
import { attempt, listIfPresent, modifiedAtMs, readRange, removeFile, writeAtomic } from '../system/files.ts';
import { type Env, git, objectId } from '../system/git.ts';
import { isRunning } from '../system/process.ts';
import { isRepository } from '../system/project-files.ts';
import { mayNamePaths, mirrorProject, textOf } from './mirror.ts';
import { mirrored, redirectPaths, type Site } from './paths.ts';
import { type FileAttributes, putFile } from './put.ts';
import SITE_CUSTOMIZE from './sitecustomize.py';

export const COPIES_FOLDER = 'copies';
/** A loop removes its copy when it ends. This is for one that was killed. */
const KEPT_MS = milliseconds({ days: 1 });
/** The copy has its packages, and these tools would install them again since it has moved. */
const NO_INSTALLS = {
  UV_NO_SYNC: '1',
  npm_config_verify_deps_before_run: 'false',
  pnpm_config_verify_deps_before_run: 'false',
};

/** A working project somewhere else, from which nothing leads back to the user's files. */
export interface Copy {
  /** The project's folder in it. */
  folder: string;
  /** What a program needs there, over our own environment. */
  env: Env;
  /** Has the paths in a command name the copy's files. */
  redirect(command: string): string;
  /** Gives a file of the project other content in the copy, or removes it there. */
  put(path: string, bytes: Buffer | undefined, attributes?: FileAttributes): void;
  /** What was too large to copy. */
  leftOut: string[];
}

export interface CopyRequest {
  signal: AbortSignal;
  /** Those that will be run there. What they name outside the repository is brought along. */
  commands?: string[];
}

/** The copy that a project's loop keeps, brought up to date. */
export function updateCopy(place: Place, request: CopyRequest): Promise<Copy> {
  return makeCopy(place, loopsCopy(place), request);
}

export function removeCopy(place: Place): Promise<void> {
  return remove(loopsCopy(place));
}

/** Lends `action` a copy of its own. */
export async function withCopy<T>(place: Place, request: CopyRequest, action: (copy: Copy) => Promise<T>) {
  const folder = `${loopsCopy(place)}.${process.pid}`;
  try {
    return await action(await makeCopy(place, folder, request));
  } finally {
    await remove(folder);
  }
}

async function makeCopy(place: Place, folder: string, { signal, commands = [] }: CopyRequest): Promise<Copy> {
  const root = rootOf(place.project, await prefixInRepository(place.project));
  if (isHomeOrAbove(root))
    throw new RalphError(
      "This needs a copy of the project, which is your home folder. Start in a project's own folder.",
    );
  await removeLeftovers(place.home);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const top = realpathSync.native(folder);
  const site: Site = { root, scripts: [], base: join(top, 'files'), home: realpathSync.native(place.home) };
  site.alias = aliasFor(mirrored(site, root), top);
  site.scripts = scriptsNamingRoot(site, commands);
  const leftOut = await mirrorProject(site, { project: place.project, commands, signal }).catch(
    async (error) => {
      await remove(folder);
      throw error;
    },
  );
  await giveRepository(root, mirrored(site, root));

  const redirect = (text: string) => redirectPaths(site, text);
  const env: Env = {};
  for (const [name, value = ''] of Object.entries(process.env)) {
    if (redirect(value) !== value) env[name] = redirect(value);
  }
  writeAtomic(join(top, 'python', 'sitecustomize.py'), SITE_CUSTOMIZE, { fsync: false });
  const pythonPath = [join(top, 'python'), env.PYTHONPATH ?? process.env.PYTHONPATH];
  return {
    folder: mirrored(site, place.project),
    redirect,
    put(path, bytes, attributes) {
      const text = bytes && mayNamePaths(site, join(place.project, path), bytes.length) && textOf(bytes);
      putFile(mirrored(site, place.project), path, text ? Buffer.from(redirect(text)) : bytes, attributes);
    },
    leftOut: leftOut.map((path) => relative(place.project, path).replaceAll(sep, '/')),
    env: {
      ...env,
      ...NO_INSTALLS,
      PYTHONPATH: pythonPath.filter(Boolean).join(delimiter),
      OMK_RALPH_COPY: JSON.stringify([root, mirrored(site, root)]),
      // Our home may lie in a repository of the user's.
      GIT_CEILING_DIRECTORIES: top,
    },
  };
}

function aliasFor(root: string, top: string): string | undefined {
  if (!/[\s'"&;()$]/.test(root)) return undefined;
  const alias = join(tmpdir(), `omk-ralph-${crypto.randomUUID()}`);
  symlinkSync(root, alias, 'junction');
  removeAlias(top);
  writeFileSync(join(top, 'alias'), alias);
  return alias;
}

function removeAlias(top: string): void {
  attempt(() => removeFile(readFileSync(join(top, 'alias'), 'utf8')));
}

function scriptsNamingRoot(site: Site, commands: string[]): string[] {
  const paths = commands.flatMap((command) => command.split(/[\s"'=;&|]+/)).filter(isAbsolute);
  return paths.flatMap((path) => {
    const text = attempt(() => statSync(path).isFile() && textOf(readRange(path, 0, 65_536))) || '';
    return redirectPaths(site, text) === text ? [] : realpathSync.native(path);
  });
}

/** One of its own, since tests ask git for versions and files. It has no remote, so a push goes nowhere. */
async function giveRepository(root: string, copy: string): Promise<void> {
  await rm(join(copy, '.git'), { recursive: true, force: true });
  if (!isRepository(root) || !(await objectId(root, 'HEAD'))) return;
  const settings = ['--template=', '--config', 'core.hooksPath=none', '-c', 'clone.defaultRemoteName=origin'];
  await git(root, ['clone', '--quiet', '--shared', '--bare', ...settings, '.', join(copy, '.git')]);
  const config = ['config', '--file', join(copy, '.git', 'config')];
  await git(copy, [...config, 'core.bare', 'false']);
  await git(copy, [...config, '--remove-section', 'remote.origin']);
  await git(copy, ['read-tree', 'HEAD']);
}

async function removeLeftovers(home: string): Promise<void> {
  for (const name of listIfPresent(join(home, COPIES_FOLDER))) {
    const [folder, pid] = [join(home, COPIES_FOLDER, name), name.split('.')[1]];
    const usedAtMs = Math.max(modifiedAtMs(folder), modifiedAtMs(join(folder, 'python')));
    const isLeft = pid ? !isRunning(Number(pid)) : Date.now() - usedAtMs > KEPT_MS;
    if (isLeft) await remove(folder);
  }
}

function loopsCopy({ home, key }: Place): string {
  return join(home, COPIES_FOLDER, key);
}

/** A test may have left something that cannot be removed. */
function remove(folder: string): Promise<void> {
  removeAlias(folder);
  return rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
}
