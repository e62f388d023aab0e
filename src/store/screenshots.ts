import { lstatSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { attempt } from '../system/files.ts';
import { isWithin } from '../system/folders.ts';
import { realPath } from '../system/spelling.ts';
import { keepFile } from './kept-files.ts';
import type { Place } from './place.ts';

const IMAGE_PATH = /(?:\b[A-Z]:)?[^\s"'`()<>[\],;:=]+\.(?:png|jpe?g|webp|gif)\b/gi;
const KEPT_PATH = /^\.omk\/state\/screenshots\/[\w.-]+\.(png|jpe?g|webp|gif)$/i;
const MOST_SHOTS = 4;
const MOST_BYTES = 4 * 1024 * 1024;

/** Keeps the images that an agent's `evidence` names in its place of work or the temporary folder, which will not last. */
export function keepScreenshots(place: Place, evidence: string[]): string[] | undefined {
  const named = new Set(evidence.flatMap((text) => text.match(IMAGE_PATH) ?? []));
  const kept = [...named].slice(0, MOST_SHOTS).flatMap((name) => attempt(() => keep(place, name)) ?? []);
  return kept.length > 0 ? kept : undefined;
}

function keep(place: Place, name: string): string | undefined {
  const path = realPath(resolve(place.project, name));
  const folders = [place.project, tmpdir(), '/tmp'].map((it) => attempt(() => realPath(it)) ?? it);
  if (!folders.some((folder) => isWithin(folder, path)) || !isSmallFile(path)) return undefined;
  return keepFile(place, 'screenshots', basename(name).replace(/[^\w.-]/g, '_'), readFileSync(path));
}

/** Nothing once it has been pruned. The history is in the project, where anyone may have written it. */
export function screenshotAsUrl({ project }: Place, kept: string): string | undefined {
  const type = KEPT_PATH.exec(kept)?.[1]?.toLowerCase().replace('jpg', 'jpeg');
  const path = join(project, kept);
  return type && attempt(() => isSmallFile(path))
    ? `data:image/${type};base64,${readFileSync(path, 'base64')}`
    : undefined;
}

function isSmallFile(path: string): boolean {
  const stats = lstatSync(path);
  return stats.isFile() && stats.size <= MOST_BYTES;
}
