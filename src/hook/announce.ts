import { endingOf } from '../loop/history.ts';
import { isAndon, type Loop } from '../loop/loop.ts';
import { endingMessage, type Message } from '../notify/message.ts';
import { openSender } from '../notify/send.ts';
import { fitToSend, webhooks } from '../notify/webhooks.ts';
import { andonOf, saveAndon } from '../store/andon-file.ts';
import { keepFile } from '../store/kept-files.ts';
import { type Place, placeOf } from '../store/place.ts';
import { leaveProcess } from './leave-process.ts';

export const MESSAGE_VARIABLE = 'OMK_RALPH_MESSAGE';
const LONGEST_WAIT_MS = 90_000;

/** Makes a loop's ending known, from a process of its own, so that no webhook holds Kimi up. */
export function announce(place: Place, loop: Loop): void {
  if (isAndon(loop)) saveAndon(place, andonOf(loop));
  const ending = endingOf(loop);
  const message = ending && webhooks().length > 0 && endingMessage(place.project, ending);
  if (message) leaveProcess(place.home, [], { [MESSAGE_VARIABLE]: JSON.stringify(fitToSend(message)) });
}

export async function deliver(home: string, message: Message): Promise<void> {
  const sender = openSender((text) =>
    keepFile(placeOf(message.project, home), 'logs', 'webhook.log', `${text}\n`),
  );
  sender.send(message);
  await sender.close(LONGEST_WAIT_MS);
}
