import { UsageError } from '../base/error.ts';
import { changeParked, matchParked, withAnswer } from '../control/parked.ts';
import { afterQueue } from '../control/queue-next.ts';
import type { FailedCheck } from '../loop/assurance.ts';
import { nextStepText } from '../loop/next-step.ts';
import { readsAlike } from '../loop/story-identity.ts';
import { sumUsage, type Usage } from '../loop/usage.ts';
import { loadLedger, otherQueueRun } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { pullsFile } from '../store/pulls-file.ts';
import { redact } from '../system/secrets.ts';
import { loadBacklog, runCommandFor } from './backlog-file.ts';
import { type LogEntry, readLog } from './log.ts';
import { indexOfStory } from './stories.ts';
import { type ListedStory, listStories, openItems, parkedStories } from './story-list.ts';

const LONGEST_ANSWER = 8000;

export interface ShownStory extends ListedStory {
  answers: string[];
  failure: FailedCheck | null;
  usage: Usage | null;
  /** Only while it is parked. */
  what_next: string | null;
  /** Its iterations, of all runs. */
  attempts: Pick<LogEntry, 'number' | 'at' | 'outcome' | 'reason'>[];
}

export function showStory(place: Place, path: string, id: string): ShownStory {
  const story = findStory(place, path, id);
  const parked = parkedStories(place, path, loadBacklog(place, path)).find((it) => it.id === id);
  const entries = readLog(place).filter(
    (entry) =>
      entry.story === id && readsAlike({ title: entry.story_title ?? '' }, { title: redact(story.title) }),
  );
  return {
    ...story,
    ...(parked && { reason: parked.reason }),
    answers: parked?.answers ?? [],
    failure: parked?.failure ?? null,
    what_next:
      parked && story.status === 'parked'
        ? nextStepText(afterQueue(place, loadLedger(place), [parked]))
        : null,
    usage: sumUsage(entries.map(({ usage }) => usage)),
    attempts: entries.map(({ number, at, outcome, reason }) => ({ number, at, outcome, reason })),
  };
}

/** Has a parked story go on from its work, with `text` if that is given. Returns what to tell the user. */
export function answerStory(place: Place, path: string, id: string, text?: string): string {
  if (text?.trim() === '') throw new UsageError('There is nothing to pass on. Give the answer after the id.');
  if (text && text.length > LONGEST_ANSWER)
    throw new UsageError(
      `An answer is limited to ${LONGEST_ANSWER} characters. Put the text in a file, and name that file.`,
    );
  const story = findStory(place, path, id);
  const { status } = story;
  const url = pullsFile(place).inReview(path)(story);
  if (url) {
    const answer = { url, id, text: text ?? '', at: new Date().toISOString() };
    pullsFile(place).change(({ answers = [] }) => ({ answers: [...answers, answer] }));
    const round = text ? 'gets a round on your answer' : 'a round that was blocked is tried again';
    return `${id} is in review, and ${round}.\nNext: ${runCommandFor(path)} --pr`;
  }
  const ledger = loadLedger(place);
  const isRunning = otherQueueRun(ledger) !== undefined;
  const { items } = matchParked(place, path, openItems(loadBacklog(place, path)), []);
  const isParked = !(status === 'working' && isRunning) && items.some((it) => it.id === id);
  if (!isParked) {
    const other =
      status === 'working'
        ? '`omk-ralph steer` gives it a message'
        : `\`omk-ralph story edit ${id}\` changes it`;
    throw new UsageError(`${id} is ${status}, not parked, so nothing was passed on. ${other}.`);
  }
  const parked = changeParked(place, path, (items) =>
    items.map((it) => (it.id === id ? withAnswer(it, text) : it)),
  );
  const hasWork = parked.some((it) => it.id === id && it.branch);
  const answer = `${id} goes on${hasWork ? ' from its parked work' : ''}${text ? ', with your answer' : ''}.`;
  if (!isRunning) return `${answer}\nNext: ${nextStepText(afterQueue(place, ledger, parked))}`;
  return ledger?.request.queue.once ? answer : `${answer} The run takes it up again.`;
}

function findStory(place: Place, path: string, id: string): ListedStory {
  const stories = listStories(place, path);
  return stories[indexOfStory(path, stories, id)] as ListedStory;
}
