import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileStamp, listIfPresent, removeFile } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import { mainPlace, type Place } from './place.ts';
import { prepareStateFolder } from './state-file.ts';

/** How many files each folder under .omk/state keeps. */
const KEPT = { logs: 100, prompts: 200, runs: 20, screenshots: 50 };

/** Saves a file under a name that is never used twice, drops the oldest, and returns its path in the project. */
export function keepFile(owner: Place, kind: keyof typeof KEPT, name: string, text: string | Buffer): string {
  const place = mainPlace(owner);
  prepareStateFolder(place);
  const folder = join(place.stateFolder, kind);
  mkdirSync(folder, { recursive: true });
  const file = `${fileStamp(Date.now())}-${owner.main ? `${owner.key.slice(0, 6)}-` : ''}${name}`;
  writeFileSync(join(folder, file), typeof text === 'string' ? redact(text) : text);
  const ours = listIfPresent(folder).filter((it) => /^\d{4}-\d\d-\d\dT/.test(it));
  for (const old of ours.sort().slice(0, -KEPT[kind])) removeFile(join(folder, old));
  return `.omk/state/${kind}/${file}`;
}
