import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve, sep } from 'node:path';
import { programFiles } from './spelling.ts';

export function ralphHome(): string {
  return resolve(process.env.OMK_RALPH_HOME || join(userHome(), '.omk-ralph'));
}

export function userHome(): string {
  // Loaded only here: an installed rule tells the hook its home.
  const { homedir }: typeof import('node:os') = require('node:os');
  return homedir();
}

/** Our code is bundled to dist/ and hooks/, both in the package and in its installed copy. */
export function packagePath(...names: string[]): string {
  return join(__dirname, '..', ...names);
}

export function isWithin(folder: string, path: string): boolean {
  return (path + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Where the PATH has a program. */
export function findProgram(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return folders.flatMap((folder) => programFiles(join(folder, name))).find(existsSync);
}
