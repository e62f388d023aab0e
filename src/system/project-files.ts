import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { attempt } from './files.ts';
import { gitIfRepository, isIgnored, splitNul } from './git.ts';
import { composed } from './spelling.ts';

const PLAN_FILE =
  /^(?!requirements.*\.txt|cmakelists)(.*\.(md|txt|rst|org)|licen[cs]e.*|(prd|tasks?|stor(y|ies)|backlog|idea|spec|plan|\d).*\.(jsonl?|ya?ml))$/i;

const OUTSIDE_STATE = ':(exclude).omk/state';

const MAX_WALKED_FILES = 200_000;
/** Outside git there is no .gitignore to say what is only a by-product. */
const BY_PRODUCTS = new Set(['.git', 'node_modules', '.venv', '__pycache__', '.pytest_cache', '.DS_Store']);

/** The files that git tracks or would track; elsewhere, all of them. Nothing if there are too many. */
export async function listProjectFiles(project: string): Promise<string[] | undefined> {
  const list = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const listed = await gitIfRepository(project, [...list, '--', OUTSIDE_STATE]);
  if (listed === undefined || (await isIgnored(project, '.'))) return walk(project, ['.']);
  const files: string[][] = [];
  for (const path of splitNul(listed)) {
    // Git lists a submodule or a nested repository as one entry.
    const inner = isRepository(join(project, path)) ? await listProjectFiles(join(project, path)) : undefined;
    files.push(inner?.map((file) => posix.join(path, file)) ?? [path]);
  }
  return files.flat();
}

/** What git ignores. A folder that it ignores whole is one entry, which ends in a slash. */
export async function listIgnored(project: string): Promise<string[]> {
  const list = ['ls-files', '-z', '--others', '--exclude-standard', '--ignored', '--directory'];
  return (await isIgnored(project, '.')) ? [] : splitNul(await gitIfRepository(project, list));
}

/** Whether the project is yet to be begun: it has nothing but notes, a backlog and hidden files. */
export function hasOnlyPlans(folder: string): boolean {
  return readdirSync(folder, { withFileTypes: true }).every((entry) => {
    if (entry.name.startsWith('.')) return true;
    return entry.isDirectory() ? hasOnlyPlans(join(folder, entry.name)) : PLAN_FILE.test(entry.name);
  });
}

export function isRepository(folder: string): boolean {
  return existsSync(join(folder, '.git'));
}

/** The folder that a glob cannot leave; a plain path is its own. */
export function staticPart(glob: string): string {
  return glob.replace(/(^|\/)[^/]*[*?{].*$/s, '') || '.';
}

/** The files at or under `paths`, sorted. Nothing if there are too many. */
export function walk(project: string, paths: string[], most = MAX_WALKED_FILES): string[] | undefined {
  const files: string[] = [];
  const pending = [...paths];
  for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
    const entries = attempt(() => readdirSync(join(project, path), { withFileTypes: true }));
    if (!entries && attempt(() => lstatSync(join(project, path)))) files.push(path);
    for (const entry of entries ?? []) {
      const child = posix.join(path, composed(entry.name));
      if (BY_PRODUCTS.has(entry.name) || child === '.omk/state') continue;
      (entry.isDirectory() ? pending : files).push(child);
    }
    if (files.length > most) return undefined;
  }
  return files.sort();
}
