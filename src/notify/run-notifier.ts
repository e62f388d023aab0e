import type { Ending } from '../loop/history.ts';
import { summaryLines } from '../report/event-text.ts';
import type { Emit, RunEnded } from '../run/events.ts';
import { describeError } from '../store/fault.ts';
import { endingMessage, type Message } from './message.ts';
import { openSender } from './send.ts';

/** A scheduler kills what a job leaves behind, so a run waits this long for its last messages. */
const LAST_WAIT_MS = 4000;

/** Runs `run`, and tells the webhooks of the events that matter to a person. */
export async function withNotifications<T>(
  project: string,
  report: Emit,
  run: (emit: Emit) => Promise<T>,
): Promise<T> {
  const problems: string[] = [];
  const sender = openSender((text) => problems.push(text));
  /** The newest of each story, or of the run's one task. */
  const endings = new Map<string | undefined, Ending | undefined>();
  let task: string | undefined;
  let ended: RunEnded | undefined;
  const send = (event: Message['event'], text: string, story?: string): void => {
    // A run that found nothing to do, or was refused, has no news.
    if (task === undefined) return;
    sender.send({
      event,
      project,
      task: (story && endings.get(story)?.task) || task,
      story: story ?? null,
      text,
    });
  };
  const outcomeOf = (story?: string) => {
    const ending = endings.get(story);
    return ending && !ending.andon ? endingMessage(project, ending) : undefined;
  };

  const emit: Emit = (event) => {
    const { story } = event;
    if (event.type === 'run_started') task = event.task;
    if (event.type === 'iteration') endings.set(story, event.ending);
    if (event.type === 'andon' || event.type === 'escalated') send(event.type, event.reason, story);
    if (event.type === 'story_ended') {
      const outcome = event.outcome === 'regressed' ? undefined : outcomeOf(story);
      const commit = event.commit ? ` Committed as ${event.commit.slice(0, 10)}.` : '';
      send(outcome?.event ?? 'blocked', (outcome?.text ?? event.reason) + commit, story);
    }
    if (event.type !== 'run_ended') return report(event);
    // One task's outcome and its summary are one message.
    const outcome = event.stories ? undefined : outcomeOf();
    send(outcome?.event ?? 'summary', summaryLines(event).join('\n'));
    ended = event;
  };

  try {
    return await run(emit);
  } catch (error) {
    send('error', describeError(error));
    throw error;
  } finally {
    await sender.close(LAST_WAIT_MS);
    for (const text of problems) report({ type: 'notice', text });
    // Programs take this for the last line.
    if (ended) report(ended);
  }
}
