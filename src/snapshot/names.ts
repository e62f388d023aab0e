import { posix } from 'node:path';
import { composed } from '../system/spelling.ts';
import type { Store } from './store.ts';

/**
 * A file's path from the store's root, with one character for each byte, so that a name which is not UTF-8
 * stays whole. A folder's ends in a slash.
 */
export type Name = string;

export function toName(text: string): Name {
  return Buffer.from(text).toString('latin1');
}

export function fromName(name: Name): string {
  return /^[ -~]*$/.test(name) ? name : Buffer.from(name, 'latin1').toString();
}

export function composedName(name: Name): Name {
  const text = fromName(name);
  return composed(text) === text ? name : toName(composed(text));
}

/** For Node's file functions. */
export function onDisk(root: string, name: Name): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(name, 'latin1')]);
}

/** As people are shown it. In a package of a larger repository, it may begin with "../". */
export function pathInProject({ prefix }: Store, name: Name): string {
  const path = fromName(name);
  if (path.startsWith(prefix)) return path.slice(prefix.length);
  return posix.relative(`/${prefix}`, `/${path}`) + (path.endsWith('/') ? '/' : '');
}

export function nameOfPath({ prefix }: Store, path: string): Name {
  return toName(posix.join(prefix, path));
}

/** The entry that is `name` itself, or a folder that holds it. */
export function entryFor(entries: Set<string>, name: string): string | undefined {
  if (entries.size === 0) return undefined;
  for (let end = name.indexOf('/'); end !== -1; end = name.indexOf('/', end + 1)) {
    if (entries.has(name.slice(0, end + 1))) return name.slice(0, end + 1);
  }
  return entries.has(name) ? name : undefined;
}

/** For git's `-z --stdin`. */
export function nulTerminated(lines: string[]): Buffer {
  return Buffer.from(lines.map((line) => `${line}\0`).join(''), 'latin1');
}
