import { parseRawDiff } from '../git/repository.ts';
import { git, runGit, splitNul } from '../system/git.ts';
import { nameOfPath } from './names.ts';
import { type Edits, keepBytes } from './snapshot.ts';
import type { Store } from './store.ts';

/** The edits that turn the project's present files into those of `commit`. What git ignores is left as it is. */
export async function editsBackTo(store: Store, commit: string): Promise<Edits> {
  const { project } = store.place;
  const untracked = await git(project, ['ls-files', '-z', '--others', '--exclude-standard']);
  const edits: Edits = new Map(splitNul(untracked).map((path) => [nameOfPath(store, path), undefined]));
  const raw = await git(project, ['diff', '--raw', '-z', '--relative', '--no-renames', commit, '--']);
  for (const { oldMode, path } of parseRawDiff(raw)) {
    const old = await runGit(project, ['cat-file', '--filters', `${commit}:./${path}`], {
      encoding: 'latin1',
    });
    // A new file has no content there, and nor has a submodule.
    const bytes = old.kind === 'ok' ? Buffer.from(old.stdout, 'latin1') : undefined;
    edits.set(nameOfPath(store, path), bytes && (await keepBytes(store, bytes, Number.parseInt(oldMode, 8))));
  }
  return edits;
}
