import { type Command, Option } from 'commander';
import { lightFormat } from 'date-fns/lightFormat';
import { followActivity } from '../app/follow.ts';
import { type LogEntry, type LogFilter, markLog, readLog, savedPrompt, transcript } from '../app/log.ts';
import { listSome } from '../base/text.ts';
import { decisionText } from '../loop/decisions.ts';
import { lostWorkText } from '../loop/lost-work.ts';
import { failureLines, proofSentences, storedAssurance } from '../loop/proof.ts';
import { usageText } from '../loop/usage.ts';
import type { Place } from '../store/place.ts';
import { eventText } from '../ui/event-text.ts';
import { jsonLine } from '../ui/json-text.ts';
import { here } from './arguments.ts';
import { example, say } from './output.ts';

const SHOWN_OUTPUT_LINES = 6;
const RECENT_EVENTS = 20;

interface LogFlags extends LogFilter {
  mark?: string;
  prompt?: string;
  transcript?: string;
  follow?: boolean;
  review?: boolean;
  json?: boolean;
}

export function addLogCommand(program: Command): void {
  program
    .command('log')
    .description("show the history of the project's iterations")
    .option('--failed', 'only those that failed or were refused')
    .option('--since <when>', 'a duration (2h), a time (22:00, 2026-01-31) or a label')
    .addOption(
      new Option('--mark <label>', 'set a label here, for --since').conflicts(['failed', 'since', 'prompt']),
    )
    .addOption(
      new Option('--prompt <n>', 'print the saved prompt of entry #n').conflicts(['failed', 'since']),
    )
    .addOption(
      new Option('--transcript <n>', 'print what the agent said and did in entry #n').conflicts([
        'failed',
        'since',
        'prompt',
        'mark',
      ]),
    )
    .option('--review', "with --prompt or --transcript: the reviewer's")
    .addOption(
      new Option('--follow', 'show what the agent is doing, until it has ended').conflicts([
        'failed',
        'since',
        'prompt',
        'mark',
        'transcript',
      ]),
    )
    .option('--json', 'one entry a line')
    .addHelpText('after', example('omk-ralph log --failed --since 8h'))
    .action(async ({ mark, prompt, transcript: shown, follow, review, json, ...filter }: LogFlags) => {
      const place = here('existing');
      if (mark !== undefined) {
        markLog(place, mark);
        return say(`Marked. \`omk-ralph log --since ${mark}\` shows what comes after this.`);
      }
      if (prompt !== undefined) return say(savedPrompt(place, prompt, review));
      if (shown !== undefined) return say(transcript(place, shown, review));
      if (follow) return showActivity(place, Boolean(json));
      const entries = readLog(place, filter);
      if (json) process.stdout.write(entries.map((entry) => jsonLine(entry)).join(''));
      else say(entries.map(entryText).join('\n') || 'No iterations to show.');
    });
}

async function showActivity(place: Place, asJson: boolean): Promise<void> {
  for await (const event of followActivity(place, RECENT_EVENTS)) {
    // The reader has gone, as `head` does.
    if (!process.stdout.writable) return;
    if (asJson) process.stdout.write(jsonLine(event));
    else say(`${lightFormat(event.at, 'HH:mm:ss')} ${eventText(event).trimStart()}`);
  }
  if (!asJson) say('Nothing is at work here now.');
}

function entryText(entry: LogEntry): string {
  const { number, at, tools, files_changed, conversation_id, decisions = [] } = entry;
  const calls = Object.entries(tools).map(([name, count]) => `${name} ×${count}`);
  const details = [
    calls.length > 0 && `tools: ${calls.join(', ')}`,
    `tokens: ${usageText(entry.usage, entry.cost)}`,
    files_changed.length > 0 && `files: ${listSome(files_changed, 8)}`,
    ...(entry.ending || entry.lost_work?.files.some((file) => files_changed.includes(file))
      ? lostWorkText(entry.lost_work)
      : []),
    ...decisions.map((choice) => `decision: ${decisionText(choice)}`),
    ...(entry.failure
      ? failureLines(entry.failure, SHOWN_OUTPUT_LINES).filter((line) => !entry.reason.includes(line))
      : []),
    ...(entry.ending?.proof
      ? [`proof: ${proofSentences(storedAssurance(entry.ending.checks, entry.ending)).join(' ')}`]
      : []),
    conversation_id && `conversation: ${conversation_id}`,
  ];
  const head = `#${number} ${lightFormat(at, 'yyyy-MM-dd HH:mm:ss')} ${eventText(entry)}`;
  return [head, ...details.filter(Boolean)].join('\n    ');
}
