import { lstatSync, lutimesSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isLink } from '../snapshot/snapshot.ts';
import { removeFile, removeTree } from '../system/files.ts';

export interface FileAttributes {
  mode?: number;
  modifiedAtMs?: number;
}

/** Gives a file of the copy other content, or removes it. It writes through no link, which would change another file. */
export function putFile(
  folder: string,
  path: string,
  bytes: Buffer | undefined,
  { mode, modifiedAtMs }: FileAttributes = {},
): void {
  const target = join(folder, path);
  let parent = folder;
  for (const name of path.split('/').slice(0, -1)) {
    parent = join(parent, name);
    if (lstatSync(parent, { throwIfNoEntry: false })?.isDirectory()) continue;
    if (!bytes) return;
    removeFile(parent);
    mkdirSync(parent);
  }
  const wasExecutable = (lstatSync(target, { throwIfNoEntry: false })?.mode ?? 0) & 0o100;
  removeTree(target);
  if (!bytes) return;
  if (mode && isLink({ mode })) symlinkSync(bytes, target);
  else
    writeFileSync(target, bytes, {
      mode: mode ?? (wasExecutable || bytes.indexOf('#!') === 0 ? 0o755 : 0o644),
    });
  if (modifiedAtMs !== undefined) lutimesSync(target, new Date(), new Date(modifiedAtMs));
}
