import { posix } from 'node:path';
import type { Fields } from '../base/edited-json.ts';
import { readEditedJson } from '../base/edited-json.ts';
import { assertsAtOnce, isCode } from './test-files.ts';

// What a check is made of: the scripts and targets that it reaches, and its runners' configuration.

/** A project's files, at the start or now. */
export interface Version {
  paths: string[];
  /** Empty for a file that is not there. */
  read(path: string): string;
}

export interface Makeup {
  /** The command, and each line that it leads to. */
  lines: string[];
  /** The content of each part, by a name that a person can find it by. */
  parts: Map<string, string>;
  /** The files of the project that it executes to judge the work. */
  scripts: string[];
}

/** A program that a check may reach, its file of settings, and the part of that file which is its own. */
const CONFIGS: [program: RegExp, file: RegExp, section?: RegExp][] = [
  [/\b(npm|npx|pnpm|yarn|bun)\b/, /^(\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml|\.pnpmfile\.cjs)$/],
  [/\bjest\b/, /^jest\.config\./],
  [/\bvitest\b/, /^vitest\.(config|workspace|projects)\./],
  [/\b_?mocha\b/, /^(\.mocharc\.|mocha\.opts$)/],
  [/\bnode\b/, /^node\.config\.json$/],
  [/\b(pytest|tox)\b/, /^\.?pytest\.(ini|toml)$/],
  [
    /\b(pytest|tox)\b/,
    /^(pyproject\.toml|setup\.cfg|tox\.ini)$/,
    /^\[(tool[.:])?pytest\b.*\n(?:(?!\[).*\n)*/gm,
  ],
  [/\bcargo\b/, /^Cargo\.toml$/, /^ *(test|doctest|harness|autotests|default-members) *=.*\n/gm],
  [/\bcargo\b/, /^(config(\.toml)?|nextest\.toml)$/],
];
const RUNNER_KEYS = ['jest', 'mocha', 'ava', 'tap', 'c8', 'nyc'];
const TOOL_SECTION =
  /^\[(tool[.:])?(pytest|ruff|mypy|pyright|pylint|flake8|coverage|testenv|lints)\b.*\n(?:(?!\[).*\n)*/gm;
const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

const RUNS_SCRIPTS = /^(npm|pnpm|yarn|bun|run-[sp]|npm-run-all2?|turbo|lerna|nx|concurrently|--run)$/;
const REACHES_PACKAGES =
  /^(-r|-ws?|-C|-F|--(recursive|workspaces?|filter|prefix|cwd|dir)|workspaces?|turbo|lerna|nx|cd)$/;
/** Or a variable, which may name one. */
const INTERPRETER = /^(\w*sh|node|tsx|ts-node|python[\d.]*|ruby|perl|php|run|source|\.|\$?\{?[A-Z_]+\}?)$/;
const CHECK_SCRIPT =
  /(^|[/._-])(run)?(checks?|verify|validate|tests?|lint|ci|smoke|grade)([._-][^/]*)?$|\.(ba)?sh$/i;

/** Whether a check could be made of this file, whatever the commands are. */
export function mayBePart(path: string): boolean {
  const name = posix.basename(path);
  const isScript = CHECK_SCRIPT.test(path) && (isCode(path) || !name.includes('.'));
  return (
    isScript ||
    ['package.json', ...MAKEFILES].includes(name) ||
    CONFIGS.some(([, file]) => isConfig(path, file))
  );
}

/** `alsoReached` are lines that another version leads to. */
export function makeupOf(command: string, version: Version, alsoReached: string[] = []): Makeup {
  const makeup: Makeup = { lines: [command], parts: new Map(), scripts: [] };
  const { lines, parts } = makeup;
  const named = (name: string) => version.paths.filter((path) => posix.basename(path) === name);
  const packages = new Map(named('package.json').map((path) => [path, fieldsOf(version.read(path))]));
  const reach = (name: string, text: string) => {
    if (!parts.has(name)) lines.push(text);
    parts.set(name, text);
  };

  let isWide = false;
  // The list grows while it is read.
  for (const line of lines) {
    isWide ||= wordsOf(line).some((word) => REACHES_PACKAGES.test(word));
    for (const words of commandsOf(line).map(wordsOf)) {
      for (const [path, { scripts }] of words.some((word) => RUNS_SCRIPTS.test(word)) ? packages : []) {
        for (const [name, text] of isWide || path === 'package.json' ? Object.entries(scripts ?? {}) : []) {
          if (words.some((word) => namesScript(word, name)))
            reach(`the script "${name}" in ${path}`, String(text));
        }
      }
      const make = words.findIndex((word) => /^(g?make|MAKE)$/.test(word));
      const folder = words.includes('-C') ? (words[words.indexOf('-C') + 1] ?? '.') : '.';
      const makefile = MAKEFILES.map((name) => posix.join(folder, name)).find((path) =>
        version.paths.includes(path),
      );
      if (make !== -1 && makefile) {
        for (const [name, text] of makeParts(version.read(makefile), words.slice(make + 1))) {
          reach(`${name} in ${makefile}`, text);
        }
      }
      const isScript = (path: string) => CHECK_SCRIPT.test(path) || assertsAtOnce(version.read(path));
      for (const path of executed(words).filter((it) => isScript(it) && !makeup.scripts.includes(it))) {
        makeup.scripts.push(path);
        if (!isCode(path) || path.endsWith('sh')) lines.push(version.read(path).replace(/^\s*#.*/gm, ''));
      }
    }
  }

  const reached = [...lines, ...alsoReached].join('\n');
  for (const [program, file, section] of CONFIGS) {
    for (const path of program.test(reached) ? version.paths.filter((it) => isConfig(it, file)) : []) {
      const text = `${version.read(path)}\n`;
      const own = section ? text.match(section)?.join('') : text;
      if (own !== undefined) parts.set(path, own);
    }
  }
  for (const [path, fields] of packages) {
    for (const key of RUNNER_KEYS.filter((it) => fields[it] && wordsOf(reached).includes(it))) {
      parts.set(`"${key}" in ${path}`, JSON.stringify(fields[key]));
    }
  }
  return makeup;
}

/** What a file says to test runners and linters, which a check may reach by a way that we cannot follow. */
export function toolSections(path: string, text: string): string {
  const name = posix.basename(path);
  if (name === 'package.json') {
    const fields = fieldsOf(text);
    return [...RUNNER_KEYS, 'eslintConfig', 'xo'].flatMap((key) => JSON.stringify(fields[key]) ?? []).join();
  }
  const config = CONFIGS.find(([, file]) => isConfig(path, file));
  if (!config?.[2]) return config ? text : '';
  return `${text}\n`.match(TOOL_SECTION)?.join('').trim() ?? '';
}

/** Such as ".npmrc (added)". Layout and comments are no change. */
export function changedParts(before: Makeup, after: Makeup): string[] {
  const meaning = (text?: string) =>
    text
      ?.replace(/^\s*(#|\/\/|;).*$/gm, '')
      .replace(/\s+/g, ' ')
      .trim();
  return [...new Set([...before.parts.keys(), ...after.parts.keys()])].flatMap((name) => {
    const [old, now] = [before.parts.get(name), after.parts.get(name)];
    if (meaning(old) === meaning(now)) return [];
    return `${name} (${old === undefined ? 'added' : now === undefined ? 'gone' : 'changed'})`;
  });
}

/** The commands that a line of shell puts one after another. */
export function commandsOf(line: string): string[] {
  return line.split(/&&|\|\||[;\n]/).filter((command) => command.trim() !== '');
}

export function wordsOf(text: string): string[] {
  return text.split(/[\s"'`=()|&;]+/).filter(Boolean);
}

function isConfig(path: string, file: RegExp): boolean {
  const name = posix.basename(path);
  return file.test(name) && (!name.startsWith('config') || path.includes('.cargo/'));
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

function executed(words: string[]): string[] {
  const files = words.filter((word) => !word.startsWith('-'));
  const run = files.filter((word, index) =>
    index === 0 ? word.includes('/') : INTERPRETER.test(files[index - 1] ?? ''),
  );
  return run.map((word) => posix.normalize(word.replace(/^@/, '')));
}

/** The rules that `goals` lead to, the variables that those use, and whatever steers make as a whole. */
function makeParts(makefile: string, goals: string[]): Map<string, string> {
  const entries = makefile.replace(/\\\r?\n/g, ' ').match(/^[^\s#].*(?:\r?\n(?:\t.*|#.*|))*/gm) ?? [];
  const targetsOf = (entry: string) => wordsOf(/^([^=:\n]+):(?!:?=)/.exec(entry)?.[1] ?? '');
  const targets = entries.flatMap(targetsOf).filter((target) => !target.startsWith('.'));
  const named = goals.filter((goal) => targets.includes(goal));
  const steering = [
    'SHELL',
    '.SHELLFLAGS',
    'MAKEFLAGS',
    '.IGNORE',
    '.ONESHELL',
    '.DEFAULT_GOAL',
    'include',
    '-include',
    'export',
  ];
  const names = new Set([...(named.length > 0 ? named : targets.slice(0, 1)), ...steering]);
  const parts = new Map<string, string>();
  for (const name of names) {
    const defines = (entry: string) =>
      targetsOf(entry).includes(name) || entry.split(/[\s:?+!=]/)[0] === name;
    const text = entries.filter(defines).join('\n');
    if (text === '') continue;
    parts.set(`"${name}"`, text);
    const prerequisites = wordsOf(/^[^=:\n]+:+(.*)/.exec(text)?.[1] ?? '');
    for (const next of [...prerequisites, ...(text.match(/(?<=\$[({])\w+/g) ?? [])]) names.add(next);
  }
  return parts;
}
