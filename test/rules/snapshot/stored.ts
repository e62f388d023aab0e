import { readdirSync } from 'node:fs';
import { onTestFinished, vi } from 'vitest';
import { compareSnapshots } from '../../../src/snapshot/compare.ts';
import { extrasOf, listFiles, readBlobs } from '../../../src/snapshot/snapshot.ts';
import { gitIn, openStore } from '../../../src/snapshot/store.ts';
import { takeSnapshot } from '../../../src/snapshot/take.ts';
import { placeOf } from '../../../src/store/place.ts';
import { project } from '../../support/proof.ts';

export const empty = (paths) => Object.fromEntries(paths.split(/\s+/).map((path) => [path, '']));

/** The files, and the store of the project in `folder`. `prepare` comes before the store is made. */
export async function stored(files, prepare = () => {}, folder = '.') {
  const box = project(files);
  prepare(box);
  const store = await openStore(placeOf(box.path(folder), box.ralphHome));
  const take = (options) => takeSnapshot(store, options);
  return {
    box,
    store,
    take,
    extras: async (options) => extrasOf(store, await take(options)),
    names: async (options) => [...(await listFiles(store, await take(options))).keys()],
    objects: () =>
      readdirSync(`${store.folder}/objects`, { recursive: true }).filter((name) => name.includes('/')),
    /** By name: each file's permissions and text, or its mark. */
    async contents(snapshot) {
      const files = [...(await listFiles(store, snapshot ?? (await take())))];
      const blobs = await readBlobs(
        gitIn(store),
        files.flatMap(([, { blob }]) => blob ?? []),
      );
      const described = ({ mark, mode, blob }) => mark ?? `${(mode & 0o777).toString(8)} ${blobs.get(blob)}`;
      return Object.fromEntries(files.map(([name, file]) => [name, described(file)]));
    },
    /** The changes that `edit` makes, which is a function or the files to write. */
    async changesBy(edit) {
      const before = await take();
      if (typeof edit === 'function') edit();
      else box.edit(edit);
      return compareSnapshots(store, before, await take());
    },
  };
}

export const committed = (box) => box.commit();
export const signed = (changes) =>
  changes.map(({ path, before, after }) => (before ? (after ? '~' : '-') : '+') + path).join(' ');

/** For the rest of the test, each file that it writes has only just been written. */
export function stopTheClock() {
  vi.setSystemTime(Date.now());
  onTestFinished(() => vi.useRealTimers());
}
