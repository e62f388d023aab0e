import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { keepFile } from '../../store/kept-files.ts';
import { guardedFiles, setGuardedFiles } from '../../store/ledger.ts';
import { attempt } from '../../system/files.ts';
import type { QueueContext } from '../context.ts';
import type { Files, Source } from '../source.ts';
import { differsOnlyInLayout, readFiles, writeFiles } from '../source-files.ts';

// An agent must not tick a story or change how it is judged. In the checkout its edits cannot be told from the
// user's, so while it is there the ledger has a guarded copy of the source's files and the settings.

export function beginGuard({ place, ledger, sourceFiles }: QueueContext): void {
  ledger.change((stored) => setGuardedFiles(stored, readFiles(place.project, sourceFiles.paths)));
}

/** Undoes each edit, but for a new layout and new stories. With `onlyTicks` the others may be the user's, and stay. */
export function undoEdits(context: QueueContext, { onlyTicks = false } = {}): void {
  const { place, source, ledger } = context;
  const guarded = guardedFiles(ledger.read());
  if (isDeepStrictEqual(readFiles(place.project, Object.keys(guarded)), guarded)) return;
  ledger.change((stored) => {
    const ours = guardedFiles(stored);
    const found = withoutNewTicks(context, ours, readFiles(place.project, Object.keys(ours)));
    for (const [path, bytes] of Object.entries(found)) {
      if (isDeepStrictEqual(bytes, ours[path])) continue;
      const isAddition = path === source.paths[0] && onlyAddsItems(source, ours, found);
      if (onlyTicks || isAddition || differsOnlyInLayout(source, ours, path, bytes)) ours[path] = bytes;
      else reportUndoneEdit(context, path, bytes);
    }
    writeFiles(place.project, ours);
    setGuardedFiles(stored, ours);
  });
}

export function reportUndoneEdit(
  { place, emit }: QueueContext,
  path: string,
  bytes: Buffer | undefined,
): void {
  const copy = bytes && keepFile(place, 'logs', `undone-${basename(path)}`, bytes);
  emit({ type: 'notice', text: `A change to ${path} was undone${copy ? `; it is kept in ${copy}` : ''}.` });
}

function withoutNewTicks({ source, emit }: QueueContext, ours: Files, found: Files): Files {
  const ticked = attempt(() => source.list(found).ticked) ?? [];
  let files = found;
  for (const { item } of source.list(ours).open.filter((it) => ticked.includes(it.item.id))) {
    files = { ...files, ...source.filesAfter(files, item, 'regressed', []) };
    emit({
      type: 'notice',
      text: `The tick on ${item.id} was taken away. \`omk-ralph story done\` gives one.`,
    });
  }
  return files;
}

function onlyAddsItems(source: Source, ours: Files, found: Files): boolean {
  const before = source.list(ours).open;
  const now = new Map(attempt(() => source.list(found).open.map(({ item }) => [item.id, item] as const)));
  return now.size > before.length && before.every(({ item }) => isDeepStrictEqual(item, now.get(item.id)));
}
