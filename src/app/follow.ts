import { setTimeout as sleep } from 'node:timers/promises';
import type { Emit } from '../run/events.ts';
import { readActivity } from '../store/activity.ts';
import { isAtWork } from '../store/find-project.ts';
import type { Place } from '../store/place.ts';

const POLL_MS = 200;
const RECENT_BYTES = 64 * 1024;
/** A run's last events follow the end of its loop. */
const LAST_LOOKS = 5;

type ActivityEvent = Parameters<Emit>[0] & { at: string };

export function recentActivity(place: Place, count: number): ActivityEvent[] {
  return readActivity<ActivityEvent>(place, -RECENT_BYTES).events.slice(-count);
}

/** The last `count` events, and then each new one, for as long as a loop or a run is at work. */
export async function* followActivity(place: Place, count: number): AsyncGenerator<ActivityEvent> {
  let { events, next } = readActivity<ActivityEvent>(place, -RECENT_BYTES);
  yield* events.slice(-count);
  for (let looksLeft = isAtWork(place) ? LAST_LOOKS : 0; looksLeft > 0; ) {
    await sleep(POLL_MS);
    looksLeft = isAtWork(place) ? LAST_LOOKS : looksLeft - 1;
    ({ events, next } = readActivity<ActivityEvent>(place, next));
    yield* events;
  }
}
