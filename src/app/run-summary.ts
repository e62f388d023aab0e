import { durationText } from '../base/duration.ts';
import { listSome, oneLine, plural } from '../base/text.ts';
import type { RunEnded } from '../run/events.ts';
import type { Parked } from '../store/ledger.ts';

export function summaryLines(ended: RunEnded): string[] {
  const { status, stop_reason, reason, iterations, duration_ms, verified, reviewed, blocked_note, stories } =
    ended;
  const title = { done: 'Done', blocked: 'Stopped', interrupted: 'Interrupted' }[status];
  const proof = `${verified ? 'Checks passed' : 'No checks were run'}; ${reviewed ? 'the reviewer shipped it' : 'no review'}.`;
  const goOn = ended.andon ? 'When it is safe: omk-ralph resume' : 'To go on: omk-ralph run --resume';
  return [
    `${title}${stop_reason ? ` (${stop_reason})` : ''} after ${plural(iterations, 'iteration')} in ${durationText(duration_ms)}.`,
    ...(stop_reason && reason ? [oneLine(reason, 500)] : []),
    ...(blocked_note ? [`What is needed stands in ${blocked_note}.`] : []),
    ...(stories ? storyLines(stories) : []),
    ...(status === 'done' ? (stories ? [] : [proof]) : [goOn]),
  ];
}

function storyLines({ passed, parked, regressed, open }: NonNullable<RunEnded['stories']>): string[] {
  const ids = (stories: Parked[]) => stories.map(({ id }) => id);
  const lists = { Passed: passed, Parked: ids(parked), Reopened: ids(regressed), Open: open };
  return Object.entries(lists).flatMap(([label, it]) =>
    it.length > 0 ? `${label}: ${listSome(it, 20)}` : [],
  );
}
