import { basename } from 'node:path';
import { clip, oneLine } from '../base/text.ts';
import { publishable } from '../system/leaks.ts';
import { type SecretName, secret } from '../system/secrets.ts';
import type { Message } from './message.ts';

export interface Webhook {
  /** The variable that holds its address, which is all that is ever shown of it. */
  name: SecretName;
  query?: Record<string, string>;
  body(message: Message): object;
}

const TITLES: Record<Message['event'], string> = {
  done: 'Done',
  blocked: 'Blocked',
  limit: 'Stopped at a limit',
  paused: 'Paused',
  waiting: 'Waiting for the provider',
  breach: 'A denied command was run',
  andon: 'URGENT: the andon cord was pulled',
  escalated: 'Escalated',
  error: 'The run failed',
  summary: 'The run has ended',
};
const DISCORD_LENGTH = 2000;
const SUPPRESS_EMBEDS = 4;
const SLACK_LENGTH = 3000;
const SLACK_ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

const WEBHOOKS: Webhook[] = [
  {
    name: 'OMK_RALPH_DISCORD_WEBHOOK',
    // Otherwise a lost message gives no error.
    query: { wait: 'true' },
    body: (message) => ({
      content: escapeWithin(messageText(message), DISCORD_LENGTH, escapeMarkdown),
      allowed_mentions: { parse: [] },
      flags: SUPPRESS_EMBEDS,
    }),
  },
  {
    name: 'OMK_RALPH_SLACK_WEBHOOK',
    body: (message) => ({
      text: escapeWithin(messageText(message), SLACK_LENGTH, (text) =>
        text.replace(/[&<>]/g, (it) => SLACK_ENTITIES[it] ?? it),
      ),
      mrkdwn: false,
      unfurl_links: false,
      unfurl_media: false,
    }),
  },
  {
    name: 'OMK_RALPH_WEBHOOK',
    body: (message) => ({ ...message, urgent: message.event === 'andon', at: new Date().toISOString() }),
  },
];

export function webhooks(): Webhook[] {
  return WEBHOOKS.filter(({ name }) => secret(name));
}

/** Short, and without secrets or control characters. */
export function sanitizeMessage(message: Message): Message {
  const clean = (text: string) => publishable(text).trim();
  return { ...message, task: oneLine(clean(message.task), 200), text: clip(clean(message.text), 1500) };
}

function messageText({ event, project, task, text }: Message): string {
  return `${TITLES[event]} in ${basename(project)}\nTask: ${task}\n${text}`.trim();
}

function escapeMarkdown(text: string): string {
  return text.replace(/[\\*_~`|[\]<>@]|:(?=\S)|(?<=^\s*)[#+-]|(?<=^\s*\d+)\./gm, '\\$&');
}

/** Cuts before escaping, so that no escape is split. */
function escapeWithin(text: string, length: number, asMarkup: (text: string) => string): string {
  const escaped = asMarkup(text);
  return escaped.length <= length
    ? escaped
    : escapeWithin(clip(text, Math.floor(text.length * 0.9)), length, asMarkup);
}
