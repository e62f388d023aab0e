import { existsSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { listSome } from '../base/text.ts';
import type { LandingFault, Refusal } from '../loop/claim.ts';
import { isCode } from '../proof/test-files.ts';
import { listIfPresent } from '../system/files.ts';
import { askGit, splitNul } from '../system/git.ts';
import { isRepository, walk } from '../system/project-files.ts';
import { layoutOf } from './repository.ts';
import { type Change, pathsOf, type Standing } from './standing.ts';

// Work that a commit would lack.

const MOST_LOOKED_AT = 500;
/** Dotfiles, and folders that tools fill: nobody expects them in a commit. */
const TOOLS_OWN =
  /^(\..*|node_modules|vendor|venv|__pycache__|dist|build|out|target|coverage|htmlcov|te?mp)$/;

export function notLanded(cause: LandingFault, details: string[]): Refusal | undefined {
  return details.length > 0 ? { kind: 'not_landed', cause, detail: listSome(details, 10) } : undefined;
}

export async function uncommittable(folder: string, work: Change[]): Promise<Refusal | undefined> {
  const misnamed = work.filter(({ path, stamp }) => path.includes('\ufffd') && stamp === 'gone');
  return notLanded('nested', await nestedWork(folder, work)) ?? notLanded('names', pathsOf(misnamed));
}

/** Other repositories with work in them, and submodules that are not checked out, where git sees no file at all. */
export async function nestedWork(folder: string, work: Change[]): Promise<string[]> {
  const { top } = await layoutOf(folder);
  const question = ['config', '-z', '--file', '.gitmodules', '--get-regexp', '^submodule\\..*\\.path$'];
  const entries = existsSync(join(top, '.gitmodules')) ? splitNul(await askGit(top, question)) : [];
  const unseen = entries
    .map((entry) => entry.slice(entry.indexOf('\n') + 1))
    .filter((path) => !isRepository(join(top, path)) && listIfPresent(join(top, path)).length > 0);
  return [...pathsOf(work.filter(({ isNested }) => isNested)), ...unseen];
}

/** The ignored files that a person may have written. */
export async function ignoredFiles(folder: string, { ignored }: Standing): Promise<string[]> {
  const { top } = await layoutOf(folder);
  return ignored.flatMap((path) =>
    TOOLS_OWN.test(basename(path)) ? [] : (walk(top, [path], MOST_LOOKED_AT) ?? []),
  );
}

/** Of ignored `files`, those that the work may need: code, and files of the same kind as its own. */
export function likeWork(files: string[], work: Change[]): string[] {
  const [kinds, known] = [new Set(work.map(({ path }) => extname(path))), new Set(pathsOf(work))];
  return files.filter(
    (path) => !known.has(path) && (isCode(path) || (extname(path) !== '' && kinds.has(extname(path)))),
  );
}
