import { loadProjectSecrets } from '../git/env-files.ts';
import { keepFile } from '../store/kept-files.ts';
import { placeOf } from '../store/place.ts';
import { ralphHome } from '../system/folders.ts';
import { MESSAGE_VARIABLE, type Message } from './message.ts';
import { openSender } from './send.ts';

// hooks/notify.cjs: sends one message for the hook, which so neither waits for a webhook nor loads an HTTP client.

const LONGEST_WAIT_MS = 90_000;

const message: Message = JSON.parse(process.env[MESSAGE_VARIABLE] ?? '');
const place = placeOf(message.project, ralphHome());
const sender = openSender((text) => keepFile(place, 'logs', 'webhook.log', `${text}\n`));
void loadProjectSecrets(place.project).then(() => {
  sender.send(message);
  return sender.close(LONGEST_WAIT_MS);
});
