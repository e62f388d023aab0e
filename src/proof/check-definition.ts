import { posix } from 'node:path';
import { type Fields, readEditedJson } from '../base/edited-json.ts';
import { isMakefile, makeParts } from './makefile.ts';
import type { Version } from './project-version.ts';
import { RUNNERS } from './runners.ts';
import { commandsOf, programName, wordsOf } from './shell-text.ts';
import { assertsAtOnce, isCode } from './test-files.ts';

// What a check is made of: the scripts and targets that it reaches, and its runners' configuration.

export interface Part {
  path: string;
  text: string;
  /** It is a script or a key in package.json, or a make rule, and no runner's file of settings. */
  isEntry: boolean;
}

export interface ChangedPart extends Part {
  name: string;
  change: 'added' | 'gone' | 'changed';
}

export interface CheckDefinition {
  /** The command, and each line that it leads to. */
  lines: string[];
  /** By a name that a person can find each by. */
  parts: Map<string, Part>;
  /** The files of the project that it executes to judge the work. */
  scripts: string[];
}

/** A program that a check may reach, its file of settings, and the part of that file which is its own. */
const CONFIGS: [program: RegExp, file: RegExp, section?: RegExp][] = [
  [/\b(npm|npx|pnpm|yarn|bun)\b/, /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml|\.pnpmfile\.cjs)$/],
  ...RUNNERS.flatMap(({ program, configs = [] }) =>
    configs.map(([file, section]): (typeof CONFIGS)[number] => [
      new RegExp(`\\b(${program})\\b`),
      new RegExp(`(^|/)(${file.source})$`),
      section,
    ]),
  ),
];
const RUNNER_KEYS = ['jest', 'mocha', 'ava', 'tap', 'c8', 'nyc'];
const TOOL_SECTION =
  /^\[(tool[.:])?(pytest|ruff|mypy|pyright|pylint|flake8|coverage|testenv|lints)\b.*\n(?:(?!\[).*\n)*/gm;

const RUNS_SCRIPTS = /^(npm|pnpm|yarn|bun|run-[sp]|npm-run-all2?|turbo|lerna|nx|concurrently|--run)$/;
const REACHES_PACKAGES =
  /^(-r|-ws?|-C|-F|--(recursive|workspaces?|filter|prefix|cwd|dir)|workspaces?|turbo|lerna|nx|cd)$/;
/** Or a variable, which may name one. */
const INTERPRETER =
  /^(\w*sh|cmd|call|powershell|node|tsx|ts-node|py|python[\d.]*|ruby|perl|php|run|source|\.|\$?\{?[A-Z_]+\}?)$/;
const CHECK_SCRIPT = /(^|[/._-])(run)?(checks?|verify|validate|tests?|lint|ci|smoke|grade)([._-][^/]*)?$/i;
const SHELL_SCRIPT = /\.((ba)?sh|cmd|bat|ps1)$/i;
/** What tells a shell script that judges from one that is the work. */
const JUDGES =
  /test|spec|jest|mocha|lint|check|assert|expect|\b(diff|cmp|tsc)\b|FAIL|\.sh\b|grep -q|^\[ .* \]$/m;

/** Whether a check could be made of this file, whatever the commands are. */
export function mayBePart(path: string): boolean {
  const name = posix.basename(path);
  const isScript =
    SHELL_SCRIPT.test(path) || (CHECK_SCRIPT.test(path) && (isCode(path) || !name.includes('.')));
  return isScript || name === 'package.json' || isMakefile(path) || isRunnerConfig(path);
}

export function isRunnerConfig(path: string): boolean {
  return CONFIGS.some(([, file]) => file.test(path));
}

/** `alsoReached` are lines that another version leads to. */
export function definitionOf(command: string, version: Version, alsoReached: string[] = []): CheckDefinition {
  const definition: CheckDefinition = { lines: [command], parts: new Map(), scripts: [] };
  const { lines, parts } = definition;
  const named = (name: string) => version.paths.filter((path) => posix.basename(path) === name);
  const packages = new Map(named('package.json').map((path) => [path, fieldsOf(version.read(path))]));
  const reach = (name: string, text: string, path: string) => {
    if (!parts.has(name)) lines.push(text);
    parts.set(name, { path, text, isEntry: true });
  };

  let isWide = false;
  // The list grows while it is read.
  for (const line of lines) {
    isWide ||= wordsOf(line).some((word) => REACHES_PACKAGES.test(word));
    for (const words of commandsOf(line).map(wordsOf)) {
      for (const [path, { scripts }] of words.some((word) => RUNS_SCRIPTS.test(programName(word)))
        ? packages
        : []) {
        for (const [name, text] of isWide || path === 'package.json' ? Object.entries(scripts ?? {}) : []) {
          // `npm init` writes one that only says that there is none.
          if (
            words.some((word) => namesScript(word, name)) &&
            !/^echo .*no test specified\W*(&& exit 1)?$/.test(String(text))
          )
            reach(`the script "${name}" in ${path}`, String(text), path);
        }
      }
      for (const part of makeParts(words, version)) reach(...part);

      for (const path of executed(words, version)
        .map((it) => asSpelled(it, version))
        .filter((it) => isCheckScript(it, version.read(it)) && !definition.scripts.includes(it))) {
        definition.scripts.push(path);
        if (!isCode(path) || path.endsWith('sh')) lines.push(version.read(path).replace(/^\s*#.*/gm, ''));
      }
    }
  }

  const reached = [...lines, ...alsoReached].join('\n');
  for (const [program, file, section] of CONFIGS) {
    for (const path of program.test(reached) ? version.paths.filter((it) => file.test(it)) : []) {
      const text = `${version.read(path)}\n`;
      const own = section ? text.match(section)?.join('') : text;
      const name = section ? `the settings for tests in ${path}` : path;
      const earlier = section ? (parts.get(name)?.text ?? '') : '';
      if (own !== undefined) parts.set(name, { path, text: earlier + own, isEntry: false });
    }
  }
  for (const [path, fields] of packages) {
    for (const key of RUNNER_KEYS.filter((it) => fields[it] && wordsOf(reached).includes(it))) {
      parts.set(`"${key}" in ${path}`, { path, text: JSON.stringify(fields[key]), isEntry: true });
    }
  }
  return definition;
}

/** What a file says to test runners and linters, which a check may reach by a way that we cannot follow. */
export function toolSections(path: string, text: string): string {
  const name = posix.basename(path);
  if (name === 'package.json') {
    const fields = fieldsOf(text);
    return [...RUNNER_KEYS, 'eslintConfig', 'xo', 'workspaces']
      .flatMap((key) => JSON.stringify(fields[key]) ?? [])
      .join();
  }
  const config = CONFIGS.find(([, file]) => file.test(path));
  if (!config?.[2]) return config ? text : '';
  return `${text}\n`.match(TOOL_SECTION)?.join('').trim() ?? '';
}

export function partTexts({ parts }: CheckDefinition): string[] {
  return [...parts.values()].map(({ text }) => text);
}

/** Layout and comments are no change. */
export function changedParts(before: CheckDefinition, after: CheckDefinition): ChangedPart[] {
  const meaning = (text?: string) =>
    text
      ?.replace(/^\s*(#|\/\/|;).*$/gm, '')
      .replace(/\s+/g, ' ')
      .trim();
  return [...new Map([...before.parts, ...after.parts])].flatMap(([name, part]) => {
    const [old, now] = [before.parts.get(name), after.parts.get(name)];
    if (meaning(old?.text) === meaning(now?.text)) return [];
    return { ...part, name, change: !old ? 'added' : !now ? 'gone' : 'changed' };
  });
}

function fieldsOf(text: string): Fields {
  return readEditedJson(Buffer.from(text), []).fields;
}

/** By its name, as its `pre` or `post`, or by a pattern such as `test:*` or `/^test:/`. */
function namesScript(word: string, script: string): boolean {
  const name = word === 't' ? 'test' : word.replace(/^npm:/, '');
  const [, prefix] = /^\/?\^?([\w:-]+)(?:\.?\*+\/?|\/)$/.exec(name) ?? [];
  if (prefix && /[*^]/.test(name)) return script.startsWith(prefix);
  return [name, `pre${name}`, `post${name}`].includes(script);
}

function isCheckScript(path: string, text: string): boolean {
  return CHECK_SCRIPT.test(path) || assertsAtOnce(text) || (SHELL_SCRIPT.test(path) && JUDGES.test(text));
}

function executed(words: string[], version: Version): string[] {
  // cmd.exe's options begin with a slash, and PowerShell's policy takes a value.
  const files = words
    .filter((word) => !/^-|^\/\/?[a-z]$|^Bypass$/i.test(word))
    .map((word) => word.replace(/^@/, ''));
  return files.flatMap((word, index) => {
    const isCommand = index === 0 || /^(cmd|call)$/i.test(programName(files[index - 1] ?? ''));
    // cmd.exe looks in its folder first, and adds the ending.
    const batchFiles = ['', '.cmd', '.bat'].map((ending) => posix.normalize(word + ending));
    const batch = isCommand ? batchFiles.filter((it) => /\.(cmd|bat)$/i.test(it) && version.read(it)) : [];
    const isRun = index === 0 ? word.includes('/') : INTERPRETER.test(programName(files[index - 1] ?? ''));
    return isRun && !batch.includes(posix.normalize(word)) ? [...batch, posix.normalize(word)] : batch;
  });
}

/** macOS and Windows find a file whose name is typed in another case. */
function asSpelled(path: string, { paths }: Version): string {
  return paths.includes(path) ? path : (paths.find((it) => it.toLowerCase() === path.toLowerCase()) ?? path);
}
