import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { State } from '../loop/state.ts';
import type { Place } from './place.ts';
import { prepareStateFolder } from './state-file.ts';

export type HistoryEvent = { type: 'loop_replaced'; loop: string; task: string; state: State };

export function appendHistory(place: Place, event: HistoryEvent): void {
  prepareStateFolder(place);
  const line = JSON.stringify({ version: 1, at: new Date().toISOString(), ...event });
  appendFileSync(join(place.stateFolder, 'history.jsonl'), `${line}\n`);
}
