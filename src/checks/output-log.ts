import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileStamp, listIfPresent, writeAtomic } from '../store/files.ts';
import type { Place } from '../store/place.ts';
import { prepareStateFolder } from '../store/state-file.ts';

const KEPT_BYTES = 1024 * 1024;
const KEPT_LOGS = 100;

/** Keeps the first and last MiB of a stream, so that endless output fills neither memory nor the disk. */
export function collectOutput(): { add(chunk: Buffer): void; text(): string } {
  const head: Buffer[] = [];
  const tail: Buffer[] = [];
  let [headBytes, tailBytes, droppedBytes] = [0, 0, 0];
  return {
    add(chunk) {
      if (headBytes < KEPT_BYTES) {
        head.push(chunk);
        headBytes += chunk.length;
        return;
      }
      tail.push(chunk);
      tailBytes += chunk.length;
      while (tailBytes > KEPT_BYTES) {
        const dropped = tail.shift()?.length ?? 0;
        tailBytes -= dropped;
        droppedBytes += dropped;
      }
    },
    text() {
      const gap = droppedBytes > 0 ? `\n[${droppedBytes} bytes left out]\n` : '';
      return Buffer.concat([...head, Buffer.from(gap), ...tail]).toString();
    },
  };
}

/** Saves a log, drops the oldest ones, and returns its path in the project. */
export function saveLog(place: Place, name: string, text: string): string {
  prepareStateFolder(place);
  const folder = join(place.stateFolder, 'logs');
  const file = `${fileStamp(Date.now())}-${name}.log`;
  writeAtomic(join(folder, file), text, { fsync: false });
  const logs = listIfPresent(folder).filter((it) => /^\d{4}-.*\.log$/.test(it));
  for (const old of logs.sort().slice(0, -KEPT_LOGS)) rmSync(join(folder, old), { force: true });
  return `.omk/state/logs/${file}`;
}
