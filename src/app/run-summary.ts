import { durationText } from '../base/duration.ts';
import { capitalised, listSome, oneLine, plural } from '../base/text.ts';
import { shownMessages } from '../control/status-text.ts';
import { changedFilesText, lostWorkText } from '../loop/lost-work.ts';
import { inWords } from '../loop/plain-words.ts';
import { proofDetails, proofText, resultLines } from '../loop/proof.ts';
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
    what_next,
    stories,
  } = ended;
  const title = { done: 'Done', blocked: 'Stopped', interrupted: 'Interrupted' }[status];
  const review = reviewed ? 'the reviewer shipped it' : 'no review';
  const assurance = proof && !stories ? { ...ended, proof } : undefined;
  const said = assurance
    ? [`${capitalised(proofText(assurance))}; ${review}.`, ...proofDetails(assurance)]
    : [...resultLines(ended.results ?? {}), ...caveats];
  return [
    `${title}${stop_reason && status !== 'done' ? ` (${inWords(stop_reason)})` : ''} after ${plural(iterations, 'iteration')} in ${durationText(duration_ms)}.`,
    ...(stop_reason && summary ? [oneLine(summary, 500)] : []),
    ...shownMessages(ended.messages ?? []).map((text) => `You said: ${oneLine(text, 200)}`),
    ...lostWorkText(ended.lost_work),
    ...(blocked_note ? [`The details are in ${blocked_note}.`] : []),
    ...(stories ? storyLines(stories) : []),
    ...changedFilesText(ended).map((files) => `Files: ${files}. \`omk-ralph diff\` shows the changes.`),
    ...(ended.left_behind ?? []),
    ...(iterations > 0 ? [`Tokens: ${usageText(ended.usage, ended.cost)}.`] : []),
    ...said,
    ...(failure?.log ? [`The output of the last refused claim is in ${failure.log}.`] : []),
    ...(what_next ? [`Next: ${what_next}`] : []),
  ];
}

function storyLines({ passed, parked, regressed, open }: NonNullable<RunEnded['stories']>): string[] {
  const ids = (stories: Parked[]) => stories.map(({ id }) => id);
  const others = open.filter((id) => !ids([...parked, ...regressed]).includes(id));
  const lists = { Passed: passed, Parked: ids(parked), Reopened: ids(regressed), Open: others };
  return Object.entries(lists).flatMap(([label, it]) =>
    it.length > 0 ? `${label}: ${listSome(it, 20)}` : [],
  );
}
