import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { askGit } from '../system/git.ts';
import type { Leak } from '../system/leaks.ts';
import { findLeaks } from '../system/leaks.ts';
import { differences } from './repository.ts';

/** A larger file is data, and too much to hold as text. */
export const LARGEST_BYTES = 20 * 1024 * 1024;

/** The comments by which a project marks a token as made up. */
const EXEMPT =
  /secretlint-disable-next-line.*\n.*|^.*secretlint-disable-line.*|secretlint-disable(?![\w-])[\s\S]*?(?:secretlint-enable|(?![\s\S]))/gm;

interface Secret {
  /** Such as "a.js, line 3 (GITHUB_TOKEN)". */
  place: string;
  /** Only for comparing, and never to be shown. */
  value: string;
}

/**
 * The places of the `secrets` that `tree` has and `base` had not, and the files that were `tooLarge` to scan.
 * `filesRoot` has the tree's files.
 */
export async function findSecrets(
  folder: string,
  filesRoot: string,
  base: string,
  tree: string,
  signal?: AbortSignal,
) {
  const [found, tooLarge]: [Secret[][], string[]] = [[], []];
  for (const { path } of (await differences(folder, base, tree)).filter(({ mode }) =>
    mode.startsWith('100'),
  )) {
    const file = join(filesRoot, path);
    const bytes = statSync(file).size > LARGEST_BYTES ? undefined : readFileSync(file);
    if (bytes) found.push(secretsIn(path, bytes.toString()));
    else tooLarge.push(path);
    // The scan itself never waits, so Ctrl-C would not be heard.
    await nextTurn(undefined, { signal });
  }
  const fresh = await notIn(folder, base, found.flat());
  // A filter, such as git-crypt's, may have kept it out of the tree.
  const filtered = new Set(await notIn(folder, tree, fresh));
  return { secrets: fresh.flatMap((secret) => (filtered.has(secret) ? [] : secret.place)), tooLarge };
}

/** Those of `secrets` that no file of the tree holds. */
export async function notIn(folder: string, tree: string, secrets: Secret[]): Promise<Secret[]> {
  if (secrets.length === 0) return [];
  const input = [...new Set(secrets.map(({ value }) => `${value}\n`))].join('');
  const args = [
    'grep',
    '--no-color',
    '--no-line-number',
    '--no-column',
    '--no-recurse-submodules',
    '-aohF',
    '-f',
    '-',
    tree,
    '--',
    ':/',
  ];
  const held = new Set((await askGit(folder, args, { input }))?.split('\n'));
  return secrets.filter(({ value }) => !held.has(value));
}

export function secretsIn(path: string, text: string): Secret[] {
  const leaks = findLeaks(text).filter(({ certainty }) => certainty !== 'doubtful');
  const exempt = leaks.length > 0 ? [...text.matchAll(EXEMPT)] : [];
  const isExempt = ({ index, certainty }: Leak) =>
    certainty !== 'known' && exempt.some((it) => index >= it.index && index < it.index + it[0].length);
  let [line, countedTo] = [1, 0];
  return leaks
    .filter((leak) => !isExempt(leak))
    .map(({ name, value, index }) => {
      line += text.slice(countedTo, index).split('\n').length - 1;
      countedTo = index;
      // Of a private key, one line is enough to know it by.
      const [first = ''] = value.trim().split(/[\r\n]/);
      return { place: `${path}, line ${line} (${name})`, value: first };
    });
}
