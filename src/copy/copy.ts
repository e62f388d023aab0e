import { existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, isAbsolute, join, relative, resolve } from 'node:path';
import { milliseconds } from 'date-fns/milliseconds';
import { RalphError } from '../base/error.ts';
import { findRoot, isHomeOrAbove } from '../snapshot/store.ts';
import type { Place, Site } from '../store/place.ts';
import { siteOf } from '../store/site.ts';
import { withEnv } from '../system/executor/executor.ts';
import { attempt, listIfPresent, modifiedAtMs, readRange, removeFile, writeAtomic } from '../system/files.ts';
import { isWithin } from '../system/folders.ts';
import { type Env, git } from '../system/git.ts';
import { isRunning } from '../system/process.ts';
import { listIgnored } from '../system/project-files.ts';
import { fromShellPath, realPath, withSlashes } from '../system/spelling.ts';
import { type MirrorRequest, mayNamePaths, mirror, utf8TextOf } from './mirror.ts';
import { packagesAbove } from './packages.ts';
import { mirrored, type PathMap, redirectPaths } from './paths.ts';
import { type FileAttributes, putFile } from './put.ts';
import { type RepositoryFiles, readRepository, writeRepository } from './repository.ts';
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
export interface Copy extends Site {
  map: PathMap;
  /** Gives a file of the project other content in the copy, or removes it there. */
  put(path: string, bytes: Buffer | undefined, attributes?: FileAttributes): void;
  /** What was too large to copy. */
  leftOut: string[];
  /** The project's own files that name its path, and here name the copy's. Both lists are from the project's folder. */
  redirected: string[];
  /** By their roots in the copy. */
  repositories: Map<string, RepositoryFiles>;
}

export interface CopyRequest extends Pick<MirrorRequest, 'signal' | 'skipped' | 'always' | 'onProgress'> {
  /** The folder to copy, if it is known. */
  root?: string;
  /** Those that will be run there. What they name outside the repository is brought along. */
  commands?: string[];
  /** An agent may change its packages, so the next update looks into them. */
  isForAgent?: boolean;
}

/** The copy that a project's loop keeps, brought up to date. */
export function updateCopy(place: Place, request: CopyRequest): Promise<Copy> {
  return makeCopy(place, loopsCopy(place), request);
}

export function removeCopy(place: Place): Promise<void> {
  return removeCopyIn(loopsCopy(place));
}

/** Lends `action` a copy of its own. */
export async function withCopy<T>(place: Place, request: CopyRequest, action: (copy: Copy) => Promise<T>) {
  const folder = `${loopsCopy(place)}.${process.pid}`;
  try {
    return await action(await makeCopy(place, folder, request));
  } finally {
    await removeCopyIn(folder);
  }
}

/** Makes a copy in `folder`, or brings the one there up to date. The project may be a copy itself. */
export async function makeCopy(place: Place, folder: string, request: CopyRequest): Promise<Copy> {
  const { project } = place;
  const site = siteOf(place);
  const root = request.root ?? (await findRoot(project));
  if (isHomeOrAbove(root))
    throw new RalphError(
      "This needs a copy of the project, which is your home folder. Start in a project's own folder.",
    );
  await removeLeftovers(place.home);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const top = realPath(folder);
  const agentsMark = join(top, 'used-by-agent');
  const commands = (request.commands ?? []).map(site.redirect);
  const map: PathMap = { root, scripts: [], base: join(top, 'files'), home: realPath(place.home) };
  map.alias = aliasFor(mirrored(map, root), top);
  map.scripts = scriptsNamingRoot(map, commands);
  const { leftOut, redirected, repositories } = await mirror(map, {
    ...request,
    paths: [root, ...map.scripts, ...packagesAbove(root)],
    data: (await listIgnored(root)).map((path) => resolve(root, path)),
    commands: { folder: project, texts: commands },
    // Each story of a workspace would otherwise pay for the size of its packages.
    trustsPackages: place.main !== undefined && !existsSync(agentsMark),
  }).catch(async (error) => {
    await removeCopyIn(folder);
    throw error;
  });

  if (request.isForAgent) writeFileSync(agentsMark, '');
  else removeFile(agentsMark);

  const redirect = (text: string) => redirectPaths(map, text);
  const inProject = (path: string) => withSlashes(relative(project, path));
  return {
    map,
    folder: mirrored(map, project),
    root: mirrored(map, root),
    executor: withEnv(
      site.executor,
      environmentFor(map, site.executor.env, top),
      site.executor.sandbox?.movedTo({ [map.base]: 'write', [join(top, 'python')]: 'read' }),
    ),
    redirect: (text) => redirect(site.redirect(text)),
    sharePorts: site.sharePorts,
    put(path, bytes, attributes) {
      const text = bytes && mayNamePaths(map, join(project, path), bytes.length) && utf8TextOf(bytes);
      putFile(mirrored(map, project), path, text ? Buffer.from(redirect(text)) : bytes, attributes);
    },
    leftOut: leftOut.map(inProject),
    redirected: redirected.filter((path) => isWithin(root, path)).map(inProject),
    repositories: await giveRepositories(map, repositories),
  };
}

/** What a program needs in the copy, over our own environment and what the original's programs get. */
function environmentFor(map: PathMap, originals: Env, top: string): Env {
  const env: Env = {};
  for (const [name, value = ''] of Object.entries({ ...process.env, ...originals })) {
    if (redirectPaths(map, value) !== value) env[name] = redirectPaths(map, value);
  }
  writeAtomic(join(top, 'python', 'sitecustomize.py'), SITE_CUSTOMIZE, { fsync: false });
  const pythonPath = [join(top, 'python'), env.PYTHONPATH ?? originals.PYTHONPATH ?? process.env.PYTHONPATH];
  const roots = JSON.parse(originals.OMK_RALPH_COPY ?? JSON.stringify([map.root]));
  return {
    ...env,
    ...NO_INSTALLS,
    PYTHONPATH: pythonPath.filter(Boolean).join(delimiter),
    OMK_RALPH_COPY: JSON.stringify([...roots, mirrored(map, map.root)]),
    // Our home may lie in a repository of the user's.
    GIT_CEILING_DIRECTORIES: top,
  };
}

function aliasFor(root: string, top: string): string | undefined {
  if (!/[\s'"&;()$]/.test(root)) return undefined;
  const alias = join(tmpdir(), `omk-ralph-${crypto.randomUUID()}`);
  removeAlias(top);
  // Not every file system has links.
  return attempt(() => {
    symlinkSync(root, alias, 'junction');
    writeFileSync(join(top, 'alias'), alias);
    return alias;
  });
}

function removeAlias(top: string): void {
  attempt(() => removeFile(readFileSync(join(top, 'alias'), 'utf8')));
}

function scriptsNamingRoot(map: PathMap, commands: string[]): string[] {
  const paths = commands
    .flatMap((command) => command.split(/[\s"'=;&|]+/))
    .filter(isAbsolute)
    .map(fromShellPath);
  return paths.flatMap((path) => {
    const text = attempt(() => statSync(path).isFile() && utf8TextOf(readRange(path, 0, 65_536))) || '';
    return redirectPaths(map, text) === text ? [] : realPath(path);
  });
}

async function giveRepositories(map: PathMap, roots: string[]): Promise<Copy['repositories']> {
  const given: Copy['repositories'] = new Map();
  for (const root of roots) {
    const [copy, files] = [mirrored(map, root), await readRepository(root)];
    if (!files) continue;
    writeRepository(copy, files);
    await git(copy, ['read-tree', 'HEAD']);
    given.set(copy, files);
  }
  return given;
}

async function removeLeftovers(home: string): Promise<void> {
  for (const name of listIfPresent(join(home, COPIES_FOLDER))) {
    const [folder, pid] = [join(home, COPIES_FOLDER, name), name.split('.')[1]];
    const usedAtMs = Math.max(modifiedAtMs(folder), modifiedAtMs(join(folder, 'python')));
    const isLeft = pid ? !isRunning(Number(pid)) : Date.now() - usedAtMs > KEPT_MS;
    if (isLeft) await removeCopyIn(folder);
  }
}

function loopsCopy({ home, key }: Place): string {
  return join(home, COPIES_FOLDER, key);
}

/** A test may have left something that cannot be removed. */
export function removeCopyIn(folder: string): Promise<void> {
  removeAlias(folder);
  return rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
}
