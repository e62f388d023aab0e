import type { ShownStory } from '../app/parked-stories.ts';
import type { BacklogStatus } from '../app/project-status.ts';
import type { ListedStory } from '../app/story-list.ts';
import { labelled, listSome, oneLine } from '../base/text.ts';
import { inWords } from '../loop/plain-words.ts';
import { failureLines } from '../loop/proof.ts';
import { usageText } from '../loop/usage.ts';

const SHOWN_ATTEMPTS = 20;
const SHOWN_OUTPUT_LINES = 20;

export function storyText({ id, status, title, waits_for, reason, branch, answered }: ListedStory): string {
  const details = [
    waits_for.length > 0 && `after ${listSome(waits_for, 5)}`,
    answered
      ? branch
        ? 'goes on from its parked work'
        : 'is taken up again'
      : reason && oneLine(reason, 200).replace(/\.$/, ''),
    branch && `work on ${branch}`,
  ].filter(Boolean);
  return `${status.padEnd(8)}${id}: ${oneLine(title, 100)}${details.length > 0 ? ` (${details.join('; ')})` : ''}`;
}

export function backlogText(backlog: BacklogStatus): string {
  const { file, total, passed, open, next } = backlog;
  const more = open > next.length ? [`and ${open - next.length} more`] : [];
  const lines = [...next.map(storyText), ...more, ...readingLines(file, backlog)];
  return [`Backlog:   ${file}, ${passed} of ${total} passed`, ...lines].join('\n  ');
}

export function readingLines(file: string, { format, notices }: Pick<BacklogStatus, 'format' | 'notices'>) {
  return [`${file} is read as ${format}.`, ...notices];
}

export function shownStoryText(story: ShownStory): string {
  const { id, title, status, reason, branch, answers, attempts, failure, usage, waits_for } = story;
  return labelled([
    ['Story', [`${id}: ${oneLine(title, 200)}`]],
    ['Status', [waits_for.length > 0 ? `${status}, after ${listSome(waits_for, 10)}` : status]],
    ['Reason', reason ? [reason] : []],
    ['Branch', branch ? [branch] : []],
    ['Answers', answers.map((text) => oneLine(text, 1000))],
    [
      'Attempts',
      attempts.slice(-SHOWN_ATTEMPTS).map((it) => `#${it.number} ${inWords(it.outcome)}: ${it.reason}`),
    ],
    ['Tokens', attempts.length > 0 ? [usageText(usage)] : []],
    ['Failure', failure ? failureLines(failure, SHOWN_OUTPUT_LINES) : []],
    ['Next', story.what_next ? [story.what_next] : []],
  ]).join('\n');
}
