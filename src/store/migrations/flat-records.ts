import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RalphError } from '../../base/error.ts';
import {
  listIfPresent,
  loadIfWhole,
  moveFile,
  removeFile,
  removeTree,
  writeAtomic,
} from '../../system/files.ts';
import { otherRunning } from '../../system/process.ts';
import { withLock } from '../lock.ts';
import type { Place } from '../place.ts';
import { partOf } from '../side-file.ts';

// Earlier releases kept all projects' records in one folder, as KEY.json and KEY.NAME.json.

const DOCUMENTS = {
  queue: ['ledger', 'parked'],
  outbox: ['jira', 'github', 'pulls'],
  notes: ['token', 'trust', 'messages', 'retro', 'remedy', 'error'],
} as const;
const DROPPED = ['queue-lock.json', 'wait.json', 'ledger.json.left'];
/** In place of a loop's record. A hook of those releases then says to upgrade, and does not go on without the loop's checks. */
const MOVED = { loop: { version: 'moved' } };

/** Gives a project its own folder. If this is cut off, the next call does the rest. */
export function gatherFlatRecords(place: Place): void {
  const { key, records } = place;
  const flat = (name: string) => join(dirname(records), `${key}.${name}`);
  const loadLoop = () =>
    loadIfWhole<{ loop?: { version: unknown; stage?: { owner?: { isRun?: boolean; pid: number } } } }>(
      flat('json'),
    )?.loop;
  const namesLeft = () =>
    listIfPresent(dirname(records))
      .flatMap((name) => (name.startsWith(`${key}.`) ? name.slice(key.length + 1) : []))
      .filter((name) => name !== 'json' || loadLoop()?.version !== MOVED.loop.version);
  if (namesLeft().length === 0) return;
  const owner = loadLoop()?.stage?.owner;
  const pid = otherRunning(
    loadIfWhole<{ pid: number }>(flat('queue-lock.json')) ?? (owner?.isRun ? owner : undefined),
  );
  if (pid)
    throw new RalphError(
      `A run of an earlier omk-ralph (pid ${pid}) is at work here. Wait for it, or end that process.`,
    );

  withLock(place, () => {
    mkdirSync(records, { recursive: true });
    for (const [document, names] of Object.entries(DOCUMENTS)) {
      for (const name of names) {
        const value = loadIfWhole(flat(`${name}.json`));
        if (value === undefined) continue;
        partOf(place, document as keyof typeof DOCUMENTS, name).save(value);
        removeFile(flat(`${name}.json`));
      }
    }
    for (const name of namesLeft()) {
      const path = join(records, name === 'json' ? 'loop.json' : name);
      if (DROPPED.includes(name) || existsSync(path)) removeTree(flat(name));
      else moveFile(flat(name), path);
      if (name === 'json') writeAtomic(flat(name), JSON.stringify(MOVED));
    }
  });
}

/** The folders of the projects that still have such records. */
export function projectsWithFlatRecords(home: string): string[] {
  const names = listIfPresent(join(home, 'records')).filter((name) => /^\w+(\.ledger)?\.json$/.test(name));
  return names.flatMap(
    (name) => loadIfWhole<{ project?: string }>(join(home, 'records', name))?.project ?? [],
  );
}
