import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { decodeText } from '../base/encoding.ts';
import { askGit, git, runGit } from '../system/git.ts';
import { distinctPart, findLeaks, type Leak } from '../system/leaks.ts';
import { differences } from './repository.ts';

/** A larger file is data, and too much to hold as text. */
export const LARGEST_BYTES = 20 * 1024 * 1024;

/** The comments by which a project marks a token as made up. */
const EXEMPT =
  /secretlint-disable-next-line.*\n.*|^.*secretlint-disable-line.*|secretlint-disable(?![\w-])[\s\S]*?(?:secretlint-enable|(?![\s\S]))/gm;

interface Secret {
  path: string;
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
  root: string,
  filesRoot: string,
  base: string,
  tree: string,
  signal?: AbortSignal,
) {
  const [found, tooLarge]: [Secret[][], string[]] = [[], []];
  for (const { path } of (await differences(root, base, tree)).filter(({ mode }) => mode.startsWith('100'))) {
    const file = join(filesRoot, path);
    const bytes = statSync(file).size > LARGEST_BYTES ? undefined : readFileSync(file);
    if (bytes) found.push(secretsIn(path, decodeText(bytes)));
    else tooLarge.push(path);
    // The scan itself never waits, so Ctrl-C would not be heard.
    await nextTurn(undefined, { signal });
  }
  const fresh = await notIn(root, base, found.flat());
  const input = fresh.map(({ path }) => `${path}\0`).join('');
  const filters = input && (await git(root, ['check-attr', '-z', '--stdin', 'filter'], { input }));
  const encrypted = new Set(
    [...filters.matchAll(/([^\0]*)\0filter\0[^\0]*crypt[^\0]*\0/g)].map(([, path]) => path),
  );
  return { secrets: fresh.flatMap(({ path, place }) => (encrypted.has(path) ? [] : place)), tooLarge };
}

/** Those of `secrets` that no file of the tree holds. */
export async function notIn(root: string, tree: string, secrets: Secret[]): Promise<Secret[]> {
  const held = await heldBy(
    root,
    tree,
    secrets.map(({ value }) => value),
  );
  const unheld = secrets.filter(({ value }) => !held.has(value));
  // Git cannot search a file in UTF-16.
  const earlier = new Map<string, string>();
  for (const path of new Set(unheld.map((it) => it.path))) {
    const { stdout } = await runGit(root, ['cat-file', 'blob', `${tree}:${path}`], { encoding: 'latin1' });
    earlier.set(path, decodeText(Buffer.from(stdout, 'latin1')));
  }
  return unheld.filter(({ path, value }) => !earlier.get(path)?.includes(value));
}

/** Those of the `texts` that stand in some file of the tree. */
export async function heldBy(root: string, tree: string, texts: string[]): Promise<Set<string>> {
  const input = [...new Set(texts)].map((text) => `${text}\n`).join('');
  const plain = ['--no-color', '--no-line-number', '--no-column', '--no-recurse-submodules'];
  return new Set(
    input && (await askGit(root, ['grep', ...plain, '-aohF', '-f', '-', tree], { input }))?.split('\n'),
  );
}

export function secretsIn(path: string, text: string): Secret[] {
  const exempted = text.includes('secretlint-disable')
    ? text.replace(EXEMPT, (it) => '\0'.repeat(it.length))
    : text;
  const counts = ({ certainty, index }: Leak) =>
    certainty === 'known' || (certainty === 'shape' && exempted[index] === text[index]);
  const leaks = findLeaks(text)
    .filter(counts)
    .filter(({ index }, at, all) => index !== all[at - 1]?.index);
  let [line, countedTo] = [1, 0];
  return leaks.map((leak) => {
    line += text.slice(countedTo, leak.index).split('\n').length - 1;
    countedTo = leak.index;
    return { path, place: `${path}, line ${line} (${leak.name})`, value: distinctPart(leak) };
  });
}
