import { mkdirSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MARKER_FOLDER } from '../../hooks/rules.ts';
import { shortHash } from '../base/text.ts';
import type { Owner } from '../loop/loop.ts';
import { attempt, errorCode, listIfPresent, removeFile } from '../system/files.ts';

/** The marker is a folder with a file for each conversation, because removing it fails while any is left. */
export function setMarker(home: string, { id, pid }: Owner): void {
  for (let attempt = 1; ; attempt++) {
    try {
      mkdirSync(join(home, MARKER_FOLDER), { recursive: true });
      writeFileSync(join(home, MARKER_FOLDER, shortHash(id)), String(pid ?? ''));
      return;
    } catch (error) {
      // A conversation in another project removed the folder in between.
      if (errorCode(error) !== 'ENOENT' || attempt === 3) throw error;
    }
  }
}

export function clearMarkers(home: string, isOver: (name: string) => boolean): void {
  const folder = join(home, MARKER_FOLDER);
  for (const name of listIfPresent(folder).filter(isOver)) removeFile(join(folder, name));
  // This fails while another conversation needs it.
  attempt(() => rmdirSync(folder));
}
