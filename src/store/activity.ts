import { appendFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, moveFile, readRange } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import type { Place } from './place.ts';

// What the agent is doing, as a run's events, for `log --follow`. It is only for watching, so a fault here stops nothing.

const MOST_BYTES = 4 * 1024 * 1024;

const activityFile = ({ stateFolder }: Place) => join(stateFolder, 'activity.jsonl');

/** Writes nothing where the state folder is gone. */
export function appendActivity(place: Place, event: object): void {
  const file = activityFile(place);
  attempt(() => {
    appendFileSync(file, `${redact(JSON.stringify({ at: new Date().toISOString(), ...event }))}\n`);
    if (statSync(file).size > MOST_BYTES) moveFile(file, `${file}.old`);
  });
}

/** The events from the byte `from` on, and where to go on reading. A negative one counts from the end. */
export function readActivity<Event>(place: Place, from: number): { events: Event[]; next: number } {
  const size = attempt(() => statSync(activityFile(place)).size) ?? 0;
  const start = from < 0 ? Math.max(0, size + from) : from > size ? 0 : from;
  const bytes = attempt(() => readRange(activityFile(place), start)) ?? Buffer.alloc(0);
  const whole = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
  const events = whole
    .toString()
    .split('\n')
    .flatMap((line) => attempt<Event>(() => JSON.parse(line)) ?? []);
  return { events, next: start + whole.length };
}
