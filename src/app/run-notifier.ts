import { hoursToMilliseconds } from 'date-fns/hoursToMilliseconds';
import { AndonError, BusyError } from '../base/error.ts';
import type { Ending } from '../loop/history.ts';
import { isLimit } from '../loop/loop.ts';
import { endingMessage, type Message } from '../notify/message.ts';
import { openSender } from '../notify/send.ts';
import type { Project } from '../run/context.ts';
import type { Emit, RunEnded } from '../run/events.ts';
import { errorFile } from '../store/side-file.ts';
import { describeError } from '../system/describe-error.ts';
import { attempt } from '../system/files.ts';
import { summaryLines } from './run-summary.ts';

/** A scheduler kills what a job leaves behind, so a run waits this long for its last messages. */
const LAST_WAIT_MS = 4000;
/** Of waiting for the provider, a person is told at most this often. */
const WAIT_NEWS_MS = hoursToMilliseconds(2);

type Run = (emit: Emit) => Promise<RunEnded>;

/** Runs `run`, and tells the webhooks of what matters to a person. */
export async function withNotifications({ place, emit: report }: Project, isScheduled: boolean, run: Run) {
  const { project } = place;
  const problems: string[] = [];
  const sender = openSender((text) => problems.push(text));
  /** The newest of each story, or of the run's one task. */
  const endings = new Map<string | undefined, Ending | undefined>();
  /** Unset in a run that was refused, or found nothing to do. */
  let task: string | undefined;
  let ended: RunEnded | undefined;
  let toldOfWaitAtMs = 0;
  const send = (event: Message['event'], text: string, story?: string, title?: string): void => {
    const about = title ?? (story ? endings.get(story)?.task : task) ?? story ?? 'A scheduled run';
    sender.send({ event, project, task: about, story: story ?? null, text });
  };
  const outcomeOf = (story?: string) => {
    const ending = endings.get(story);
    return ending && !ending.andon ? endingMessage(project, ending) : undefined;
  };

  const emit: Emit = (event) => {
    const { story } = event;
    if (event.type === 'run_started') task = event.task;
    if (event.type === 'iteration') endings.set(story, event.ending);
    if (event.type === 'andon') send('andon', event.reason, story, event.task);
    if (event.type === 'deny_breached')
      send('breach', `The agent ran this without asking, though it matches deny: ${event.command}`, story);
    if (event.type === 'retry' && event.wait_ms > 0 && Date.now() - toldOfWaitAtMs > WAIT_NEWS_MS) {
      toldOfWaitAtMs = Date.now();
      send('waiting', `${event.cause}\nThe run keeps trying, and goes on by itself.`, story, task);
    }
    if (event.type === 'escalated') send('escalated', event.reason, story);
    if (event.type === 'story_ended') {
      const outcome = event.outcome === 'regressed' ? undefined : outcomeOf(story);
      const commit = event.commit ? ` Committed as ${event.commit.slice(0, 10)}.` : '';
      send(outcome?.event ?? 'blocked', (outcome?.text ?? event.reason) + commit, story);
    }
    report(event);
  };

  try {
    ended = await run(emit);
    // A run's outcome and its summary are one message.
    const kind = isLimit(ended.stop_reason) ? 'limit' : outcomeOf()?.event;
    if (task !== undefined) send(kind ?? 'summary', summaryLines(ended).join('\n'));
    errorFile(place).remove();
    return ended;
  } catch (error) {
    if (error instanceof BusyError || error instanceof AndonError) throw error;
    const text = describeError(error);
    const isWatched = process.stderr.isTTY;
    // A schedule meets the same error every few minutes.
    const isNews = errorFile(place).load()?.text !== text;
    if (!isWatched) attempt(() => errorFile(place).save({ text, atMs: Date.now() }));
    if (isScheduled && !isWatched ? isNews : task !== undefined) send('error', text);
    throw error;
  } finally {
    await sender.close(LAST_WAIT_MS);
    for (const text of problems) report({ type: 'notice', text });
    // Programs take this for the last line.
    if (ended) report(ended);
  }
}
