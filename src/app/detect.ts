import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Options } from '../loop/options.ts';
import { detectChecks, textOf, upwards } from '../proof/detect.ts';
import { listIfPresent } from '../system/files.ts';
import { runGit, splitNul } from '../system/git.ts';

const MANIFESTS = [
  'package.json',
  'Cargo.toml',
  'go.mod',
  'pyproject.toml',
  'composer.json',
  'Gemfile',
  'deno.json',
];
const CONVENTIONAL = /^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\(.+\))?!?: /;
const RECENT_COMMITS = 20;

/** The package that `from` lies in, which is `project` unless that is a monorepo. */
export function packageFolder(from: string, project: string): string {
  const holdsManifest = (folder: string) => MANIFESTS.some((name) => existsSync(join(folder, name)));
  return upwards(from).find((folder) => folder === project || holdsManifest(folder)) ?? project;
}

/** The settings that suit a project. It runs nothing of the project's. */
export async function detectSettings(project: string): Promise<Options> {
  const isConventional = usesTool(project, 'commitlint') || (await hasConventionalHistory(project));
  return {
    verify: detectChecks(project),
    ...(isConventional && { commit_message: 'feat: {summary}' }),
  };
}

/** Whether the project, or the monorepo that it lies in, depends on a tool or has a file of settings for it. */
export function usesTool(project: string, name: string): boolean {
  const isItsFile = (file: string) => file.replace(/^\./, '').startsWith(name);
  return upwards(project).some(
    (folder) => listIfPresent(folder).some(isItsFile) || textOf(folder, 'package.json').includes(name),
  );
}

async function hasConventionalHistory(project: string): Promise<boolean> {
  const log = await runGit(project, [
    'log',
    '-z',
    '--no-merges',
    '--no-show-signature',
    `-${RECENT_COMMITS}`,
    '--format=%s',
  ]);
  const subjects = splitNul(log.kind === 'ok' ? log.stdout : '');
  const conventional = subjects.filter((subject) => CONVENTIONAL.test(subject));
  return conventional.length >= 3 && conventional.length > subjects.length / 2;
}
