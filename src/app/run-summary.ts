import { durationText } from '../base/duration.ts';
import { capitalised, listSome, oneLine, plural } from '../base/text.ts';
import { inWords } from '../loop/plain-words.ts';
import { oldFailuresAdvice, proofText } from '../loop/proof.ts';
import { usageText } from '../loop/usage.ts';
import type { RunEnded } from '../run/events.ts';
import type { Parked } from '../store/ledger.ts';

export function summaryLines(ended: RunEnded): string[] {
  const {
    status,
    stop_reason,
    reason,
    summary = reason,
    iterations,
    duration_ms,
    proof,
    caveats,
    reviewed,
    failure,
    blocked_note,
    stories,
  } = ended;
  const title = { done: 'Done', blocked: 'Stopped', interrupted: 'Interrupted' }[status];
  const review = reviewed ? 'the reviewer shipped it' : 'no review';
  const said = proof && !stories ? [`${capitalised(proofText({ proof, caveats }))}; ${review}.`] : [];
  const failures = [failure, ...(stories?.parked ?? []).map((it) => it.failure)];
  const advice = failures.flatMap((it) => oldFailuresAdvice(it, 'omk-ralph run --resume') ?? []).slice(0, 1);
  const goOn = ended.andon ? 'When it is safe: omk-ralph resume' : 'To go on: omk-ralph run --resume';
  return [
    `${title}${stop_reason && status !== 'done' ? ` (${inWords(stop_reason)})` : ''} after ${plural(iterations, 'iteration')} in ${durationText(duration_ms)}.`,
    ...(stop_reason && summary ? [oneLine(summary, 500)] : []),
    ...(blocked_note ? [`What is needed stands in ${blocked_note}.`] : []),
    ...(stories ? storyLines(stories) : []),
    ...(iterations > 0 ? [`Tokens: ${usageText(ended.usage, ended.cost)}.`] : []),
    ...said,
    ...caveats,
    ...(failure?.log ? [`The output of the last refused claim is in ${failure.log}.`] : []),
    ...(status === 'done' ? [] : [goOn]),
    ...advice,
  ];
}

function storyLines({ passed, parked, regressed, open }: NonNullable<RunEnded['stories']>): string[] {
  const ids = (stories: Parked[]) => stories.map(({ id }) => id);
  const lists = { Passed: passed, Parked: ids(parked), Reopened: ids(regressed), Open: open };
  return Object.entries(lists).flatMap(([label, it]) =>
    it.length > 0 ? `${label}: ${listSome(it, 20)}` : [],
  );
}
