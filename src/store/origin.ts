import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { shortHash } from '../base/text.ts';
import { hasChecks } from '../loop/checks.ts';
import type { Loop } from '../loop/loop.ts';
import { loadIfWhole, moveFile, writeAtomic } from '../system/files.ts';
import { gatherFlatRecords } from './migrations/flat-records.ts';
import { type Place, placeOf } from './place.ts';
import { forgetProject } from './record-file.ts';
import { partOf } from './side-file.ts';

// Our records go by a project's path. This file in its state folder lets them follow it when it moves.

interface Origin {
  project: string;
  /** Also kept beside the records, so that no file which we did not write can claim them. */
  token: string;
  /** A hash of the task, while its loop has terms that only the record holds. */
  task?: string;
}

const originPath = ({ stateFolder }: Place) => join(stateFolder, 'origin');
const loadOrigin = (place: Place) => loadIfWhole<Partial<Origin>>(originPath(place));
const tokenFile = (place: Place) => partOf<string>(place, 'notes', 'token');

/** The place of a project, which takes its records along if it has been moved. A copy does not. */
export function openPlace(folder: string, home: string): Place {
  const place = placeOf(folder, home);
  gatherFlatRecords(place);
  const origin = loadOrigin(place);
  if (typeof origin?.project !== 'string' || origin.project === place.project) return place;
  // The old path may be a link to the new one by now.
  const key = shortHash(origin.project);
  const old = { ...place, key, records: join(dirname(place.records), key) };
  const there = placeOf(origin.project, home);
  const isCopy = there.project !== place.project && loadOrigin(there)?.token === origin.token;
  if (isCopy) return place;
  gatherFlatRecords(old);
  if (!origin.token || tokenFile(old).load() !== origin.token) return place;
  forgetProject(place);
  moveFile(old.records, place.records);
  writeAtomic(originPath(place), JSON.stringify({ ...origin, project: place.project }));
  return place;
}

/** Called when a record has been saved. Without a `loop`, it is that of a queue's run. */
export function markOrigin(place: Place, loop?: Loop): void {
  if (place.main || !existsSync(place.stateFolder)) return;
  const task = loop && (hasChecks(loop) || loop.options.max_time) ? shortHash(loop.task) : undefined;
  const origin = loadOrigin(place);
  const known = origin?.project === place.project && tokenFile(place).load();
  if (known && known === origin.token && (origin.task === task || !loop)) return;
  const token = known || crypto.randomUUID();
  if (!known) tokenFile(place).save(token);
  writeAtomic(originPath(place), JSON.stringify({ project: place.project, token, task }), { fsync: false });
}

/** Whether a loop for which there is no record once had one, with checks or a time limit. */
export function hasLostTerms(place: Place, loop: Loop): boolean {
  return loadOrigin(place)?.task === shortHash(loop.task);
}
