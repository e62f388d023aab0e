import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Fields, readEditedJson } from '../base/edited-json.ts';
import { decodeText } from '../base/encoding.ts';
import type { Options } from '../loop/options.ts';
import { listIfPresent, readIfPresent } from '../system/files.ts';
import { runGit, splitNul } from '../system/git.ts';
import { isRepository } from '../system/project-files.ts';

const PACKAGE_MANAGERS = [
  ['pnpm-lock.yaml', 'pnpm', 'pnpm install --frozen-lockfile'],
  ['yarn.lock', 'yarn', 'yarn install'],
  ['bun.lock', 'bun', 'bun install'],
  ['package-lock.json', 'npm', 'npm ci'],
] as const;
const MANIFESTS = ['package.json', 'Cargo.toml', 'go.mod', 'pyproject.toml'];
const CONVENTIONAL = /^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\(.+\))?!?: /;
const RECENT_COMMITS = 20;

/** The package that `from` lies in, which is `project` unless that is a monorepo. */
export function packageFolder(from: string, project: string): string {
  const holdsManifest = (folder: string) => MANIFESTS.some((name) => existsSync(join(folder, name)));
  return upwards(from).find((folder) => folder === project || holdsManifest(folder)) ?? project;
}

/** The settings that suit a project. It runs nothing of the project's. */
export async function detectSettings(project: string): Promise<Options> {
  const [, , setup] = packageManager(project) ?? [];
  const isConventional = usesTool(project, 'commitlint') || (await hasConventionalHistory(project));
  return {
    verify: detectChecks(project),
    ...(setup && { setup }),
    ...(isConventional && { commit_message: 'feat: {summary}' }),
  };
}

export function detectChecks(project: string): string[] {
  const has = (name: string) => existsSync(join(project, name));
  const text = (name: string) => textOf(project, name);
  const [, manager = 'npm'] = packageManager(project) ?? [];
  const { fields } = readEditedJson(Buffer.from(text('package.json')), []);
  const scripts = (fields.scripts ?? {}) as Fields;
  const isReal = (name: string) =>
    typeof scripts[name] === 'string' && !scripts[name].includes('no test specified');
  const usesPytest =
    has('pytest.ini') ||
    has('conftest.py') ||
    /pytest/.test(text('pyproject.toml') + text('requirements.txt'));
  const usesUv = upwards(project).some((folder) => existsSync(join(folder, 'uv.lock')));
  const verify = [
    ...['typecheck', 'lint', 'test']
      .filter(isReal)
      .map((name) => (manager === 'npm' && name === 'test' ? 'npm test' : `${manager} run ${name}`)),
    ...(has('Cargo.toml') ? ['cargo test'] : []),
    ...(has('go.mod') ? ['go test ./...'] : []),
    ...(usesPytest ? [usesUv ? 'uv run pytest' : 'pytest'] : []),
  ];
  if (verify.length === 0 && /^test:/m.test(text('Makefile'))) verify.push('make test');
  return verify;
}

function packageManager(project: string) {
  return upwards(project).flatMap((folder) =>
    PACKAGE_MANAGERS.filter(([name]) => existsSync(join(folder, name))),
  )[0];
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

/** The folder, and those above it in its repository. */
function upwards(start: string): string[] {
  const folders = [start];
  for (let folder = start; !isRepository(folder); folders.push(folder)) {
    if (folder === dirname(folder)) return [start];
    folder = dirname(folder);
  }
  return folders;
}

function textOf(folder: string, name: string): string {
  return decodeText(readIfPresent(join(folder, name)));
}
