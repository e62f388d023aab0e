import { endingOf } from '../loop/history.ts';
import { haltOf, type Loop } from '../loop/loop.ts';
import { endingMessage, MESSAGE_VARIABLE } from '../notify/message.ts';
import { fitToSend, webhooks } from '../notify/webhooks.ts';
import { keepAndon } from '../store/andon-file.ts';
import type { Place } from '../store/place.ts';
import { leaveProcess } from './leave-process.ts';

/** Makes a loop's ending known, from a process of its own, so that no webhook holds Kimi up. */
export function announce(place: Place, loop: Loop): void {
  keepAndon(place, haltOf(loop));
  const ending = endingOf(loop);
  const message = ending && webhooks().length > 0 && endingMessage(place.project, ending);
  if (message) leaveProcess('notify.cjs', [], { [MESSAGE_VARIABLE]: JSON.stringify(fitToSend(message)) });
}
