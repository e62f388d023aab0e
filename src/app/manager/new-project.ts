import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { filterAsync } from '../../base/async.ts';
import { decodeText, encodeLike } from '../../base/encoding.ts';
import { UsageError } from '../../base/error.ts';
import { withShortLists } from '../../base/json-layout.ts';
import { SETTINGS_PATH } from '../../base/paths.ts';
import { headOf } from '../../git/repository.ts';
import { readJson } from '../../sources/backlog/json-text.ts';
import type { Place } from '../../store/place.ts';
import { readIfPresent, toJson, writeAtomic } from '../../system/files.ts';
import { isIgnored, runGit } from '../../system/git.ts';
import { hasOnlyPlans, isRepository } from '../../system/project-files.ts';
import type { Plan } from './plan-file.ts';

/** Adds the checks and the `setup` that the planner has proposed. The rest of the file stays as it is. */
export function addSettings({ project }: Place, settings: Plan['settings']): void {
  if (Object.keys(settings).length === 0) return;
  const path = join(project, SETTINGS_PATH);
  const old = readIfPresent(path);
  const text = decodeText(old);
  const refuse = (problem?: string) => {
    throw new UsageError(`${SETTINGS_PATH}, ${problem}. Correct the file and try again.`);
  };
  writeAtomic(
    path,
    old && text.includes(':')
      ? encodeLike(old, readJson(text, refuse).withFields([], settings))
      : withShortLists(toJson(settings)),
  );
}

/** A run builds on a commit, so an empty folder gets a repository and one with the plan's `paths`. Returns what to tell the user. */
export async function ensureFirstCommit({ project }: Place, paths: string[]): Promise<string[]> {
  if (await headOf(project)) return [];
  const isNew = !isRepository(project);
  if (!hasOnlyPlans(project))
    return [
      `A run needs a commit to build on. First ${isNew ? 'run `git init`, and ' : ''}commit your files.`,
    ];
  const made = isNew ? await runGit(project, ['init', '--quiet']) : undefined;
  if (made && made.kind !== 'ok') return [`A run needs a repository, and \`git init\` failed: ${made.said}`];
  const kept = await filterAsync(
    paths,
    async (path) => existsSync(join(project, path)) && !(await isIgnored(project, path)),
  );
  await runGit(project, ['add', '--', ...kept]);
  const committed = await runGit(project, [
    'commit',
    '--quiet',
    '--allow-empty',
    '--only',
    '-m',
    'Plan the project',
    '--',
    ...kept,
  ]);
  if (committed.kind === 'ok') return [`Made ${isNew ? 'a git repository and its' : 'the'} first commit.`];
  return [
    `A run needs a first commit, which git did not make: ${committed.said} Put that right, and run \`git commit -m Plan\`.`,
  ];
}
