import { posix } from 'node:path';
import type { Version } from './project-version.ts';
import { wordsOf } from './shell-text.ts';

const NAMES = ['GNUmakefile', 'makefile', 'Makefile'];

export function isMakefile(path: string): boolean {
  return NAMES.includes(posix.basename(path)) || path.endsWith('.mk');
}

/** What a call of make reaches, by name. Nothing if `words` are another command. */
export function makeParts(words: string[], version: Version): [name: string, text: string, path: string][] {
  const make = words.findIndex((word) => /^(g?make|MAKE)$/.test(word));
  const argumentOf = (flag: string) => (words.includes(flag) ? words[words.indexOf(flag) + 1] : undefined);
  const folder = argumentOf('-C') ?? '.';
  const path = [argumentOf('-f') ?? NAMES]
    .flat()
    .map((name) => posix.join(folder, name))
    .find((it) => version.paths.includes(it));
  if (make === -1 || !path) return [];
  const own = version.read(path);
  const included = wordsOf(own.match(/(?<=^-?include ).*/gm)?.join(' ') ?? '');
  const text = [own, ...included.map((name) => version.read(posix.join(folder, name)))].join('\n');
  return [...rulesFor(text, words.slice(make + 1))].map(([name, rule]) => [`${name} in ${path}`, rule, path]);
}

/** The rules that `goals` lead to, the variables that those use, and whatever steers make as a whole. */
function rulesFor(makefile: string, goals: string[]): Map<string, string> {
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
  const hasGoal = goals.some(
    (word, at) => /^[a-z][\w-]*$/.test(word) && !/^-[Cf]$/.test(goals[at - 1] ?? ''),
  );
  const names = new Set([...(named.length > 0 || hasGoal ? named : targets.slice(0, 1)), ...steering]);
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
