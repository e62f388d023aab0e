import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Fields, readEditedJson } from '../base/edited-json.ts';
import { decodeText } from '../base/encoding.ts';
import { attempt, listIfPresent, readIfPresent } from '../system/files.ts';
import { isRepository } from '../system/project-files.ts';

// A project's usual checks, read from its files. Nothing of the project's is run here.

const PACKAGE_MANAGERS = [
  ['pnpm-lock.yaml', 'pnpm', 'pnpm install --frozen-lockfile'],
  ['yarn.lock', 'yarn', 'yarn install'],
  ['bun.lock', 'bun', 'bun install'],
  ['bun.lockb', 'bun', 'bun install'],
  ['package-lock.json', 'npm', 'npm ci'],
] as const;

/** A file in the project's folder, what it must hold, and the command that this suggests. */
type Sign = [file: RegExp, content: RegExp | undefined, command: string];

/** The project's own way to its tests, which knows the flags that a bare runner lacks. The first counts. */
const ENTRY_POINTS: Sign[] = [
  [/^(GNUm|[Mm])akefile$/, /^(?:[\w-]+ )*test(?: [\w-]+)* *:(?!:?=)/m, 'make test'],
  [/^\.?[jJ]ustfile$/, /^@?test(?: [*]\w+| \w+=\S+)* *:(?!=)/m, 'just test'],
  [/^Taskfile\.ya?ml$/, /^ {2}test:/m, 'task test'],
  [/^composer\.json$/, /"test" *:/, 'composer test'],
  [/^deno\.jsonc?$/, /"tasks" *: *\{[^}]*"test" *:/, 'deno task test'],
  [/^Rakefile$/, /\bRake::TestTask\b|\bMinitest::TestTask\b/, 'rake test'],
];

const RUNNERS: Sign[] = [
  [/^Cargo\.toml$/, undefined, 'cargo test'],
  [/^go\.mod$/, undefined, 'go test ./...'],
  [/^pom\.xml$/, undefined, 'mvn test'],
  [/^(build|settings)\.gradle(\.kts)?$/, undefined, 'gradle test'],
  [/\.(slnx?|[cf]sproj)$/, undefined, 'dotnet test'],
  [/^(\.rspec|Gemfile)$/, /^--|\brspec\b/m, 'rspec'],
  [/^phpunit(\.dist)?\.xml(\.dist)?$/, undefined, 'phpunit'],
  [/^deno\.jsonc?$/, undefined, 'deno test'],
  [/^(pytest\.ini|conftest\.py)$/, undefined, 'pytest'],
  [/^(pyproject\.toml|setup\.cfg|tox\.ini|.*requirements.*\.txt)$/, /pytest/, 'pytest'],
];

/** Where the project has its own way to start a program: a file that shows it, and that way. */
const LAUNCHERS: [program: RegExp, file: string, replacement: string][] = [
  [/^mvn/, 'mvnw', './mvnw'],
  [/^gradle/, 'gradlew', './gradlew'],
  [/^(rspec|rake)/, 'Gemfile', 'bundle exec $1'],
  [/^phpunit/, 'vendor/bin/phpunit', 'vendor/bin/phpunit'],
  [/^(pytest|python)3?/, 'uv.lock', 'uv run $1'],
  [/^(pytest|python)3?/, 'poetry.lock', 'poetry run $1'],
  [/^(?:python3 -m )?(pytest|unittest)/, '.venv/bin/python', '.venv/bin/python -m $1'],
  [/^(?:python3 -m )?(pytest|unittest)/, 'venv/bin/python', 'venv/bin/python -m $1'],
];

/** A script with one of these changes files, or never ends. */
const NO_CHECK =
  /--(fix|write|apply(-unsafe)?|watch(All)?|update(Snapshot)?)(?![\w-]|=false)|\b(prettier|tsc|mocha)\b[^&|;]*\s-w\b|\b(jest|vitest)\b[^&|;]*\s(-u|watch|dev)(?!\S)|no test specified/;

export function detectChecks(project: string): string[] {
  const names = listIfPresent(project);
  const suggested = (signs: Sign[]) =>
    signs.flatMap(([file, content, command]) =>
      names.some((name) => file.test(name) && (!content || content.test(textOf(project, name))))
        ? command
        : [],
    );
  const scripts = scriptChecks(project);
  const hasTestScript = scripts.some((command) => command.endsWith(' test'));
  const runners = [...new Set(suggested(RUNNERS))];
  if (!runners.includes('pytest')) runners.push(...pythonWithoutSettings(project));
  if (!hasTestScript && packageManager(project)?.[1] === 'bun') runners.push('bun test');
  // Where package.json has the only tests, an entry point would run them a second time.
  const [entryPoint] = hasTestScript && runners.length === 0 ? [] : suggested(ENTRY_POINTS);
  return [...scripts, ...(entryPoint ? [entryPoint] : runners).map((command) => launched(project, command))];
}

function scriptChecks(project: string): string[] {
  const [, manager = 'npm'] = packageManager(project) ?? [];
  const scripts = (readEditedJson(Buffer.from(textOf(project, 'package.json')), []).fields.scripts ??
    {}) as Fields;
  const isCheck = (name: string) =>
    typeof scripts[name] === 'string' && !reachedScripts(scripts, name).some((text) => NO_CHECK.test(text));
  return ['typecheck', 'lint', 'test']
    .filter(isCheck)
    .map((name) => (manager === 'npm' && name === 'test' ? 'npm test' : `${manager} run ${name}`));
}

/** The texts of a script, of its `pre` and `post`, and of those that they call. */
function reachedScripts(scripts: Fields, first: string): string[] {
  const names = new Set([first]);
  const texts: string[] = [];
  for (const name of names) {
    const own = [`pre${name}`, name, `post${name}`].map((it) => scripts[it] ?? '').join('\n');
    texts.push(own);
    for (const [call] of own.matchAll(/\b(npm|pnpm|yarn|bun|run-[sp]|npm-run-all2?)\b.*?(?=[&|;]|$)/gm))
      for (const word of call.split(/[\s"']+/)) if (Object.hasOwn(scripts, word)) names.add(word);
  }
  return texts;
}

/** Only the tests themselves tell which runner they are for. */
function pythonWithoutSettings(project: string): string[] {
  for (const folder of ['tests', 'test', '.']) {
    const names = attempt(() => listIfPresent(join(project, folder))) ?? [];
    const tests = names
      .filter((name) => /^test.*\.py$/.test(name))
      .map((name) => textOf(project, join(folder, name)));
    if (tests.some((text) => /^(def test_|import pytest)/m.test(text))) return ['pytest'];
    if (!tests.some((text) => /^(import|from) unittest\b/m.test(text))) continue;
    const isFound = folder === '.' || names.includes('__init__.py');
    return [isFound ? 'python3 -m unittest' : `python3 -m unittest discover -s ${folder}`];
  }
  return [];
}

function launched(project: string, command: string): string {
  // A workspace has one lock file, at its top.
  const has = (file: string) =>
    (file.endsWith('.lock') ? upwards(project) : [project]).some((folder) => existsSync(join(folder, file)));
  const launcher = LAUNCHERS.find(([program, file]) => program.test(command) && has(file));
  return launcher ? command.replace(launcher[0], launcher[2]) : command;
}

export function packageManager(project: string) {
  return upwards(project).flatMap((folder) =>
    PACKAGE_MANAGERS.filter(([name]) => existsSync(join(folder, name))),
  )[0];
}

/** The folder, and those above it in its repository. */
export function upwards(start: string): string[] {
  const folders = [start];
  for (let folder = start; !isRepository(folder); folders.push(folder)) {
    if (folder === dirname(folder)) return [start];
    folder = dirname(folder);
  }
  return folders;
}

export function textOf(folder: string, name: string): string {
  return decodeText(attempt(() => readIfPresent(join(folder, name))));
}
