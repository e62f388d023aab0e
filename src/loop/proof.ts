import { capitalised, clip, listSome } from '../base/text.ts';
import type { Assurance, FailedCheck } from './assurance.ts';
import { failureText } from './check-run.ts';
import { type Refusal, receiptOf } from './claim.ts';
import { excerptOf } from './excerpt.ts';
import { isShipped, type Loop, uncheckedNotes } from './loop.ts';
import { type Criterion, doubtfulFirst, reviewCaveats } from './review.ts';
import { gapsOf } from './state.ts';

/** A story or ticket that has passed. */
type ProvenItem = Partial<Assurance> & { id: string; checks: string[] };

const NAMED_TESTS = 5;

export function assuranceOf(loop: Loop, receipt = receiptOf(loop)): Assurance {
  const assurance = storedAssurance(receipt?.commands ?? [], receipt);
  const { review, whyUnreviewed } = loop;
  const caveats = [
    ...gapsOf(loop.state).map((gap) => `The agent says that this is missing: ${gap}`),
    ...(whyUnreviewed ? [`Not reviewed: ${whyUnreviewed}`] : []),
    ...reviewCaveats(review),
    ...assurance.caveats,
    ...uncheckedNotes(loop),
  ];
  const criteria = review?.decision === 'SHIP' && review.criteria;
  return { ...assurance, caveats, ...(criteria && { criteria }) };
}

/** What earlier releases stored says which commands passed, and nothing of what shows the work. */
export function storedAssurance(checks: string[], stored: Partial<Assurance> = {}): Assurance {
  const hasChecks = checks.length > 0;
  const { proof = hasChecks ? 'checks' : 'evidence', shown_by, unchanged, caveats = [], criteria } = stored;
  return {
    proof,
    shown_by: hasChecks ? (shown_by ?? []) : null,
    ...(unchanged && { unchanged }),
    caveats,
    ...(criteria && { criteria }),
  };
}

/** Of several items: the weakest proof, and each caveat with its item. */
export function jointAssurance(items: ProvenItem[]): Assurance {
  const all = items.map((item) => storedAssurance(item.checks, item));
  const proof = (['evidence', 'checks_changed', 'checks'] as const).find((it) =>
    all.some((one) => one.proof === it),
  );
  const names = all.every(isShown) ? [...new Set(all.flatMap(({ shown_by }) => shown_by ?? []))] : [];
  return {
    proof: proof ?? 'evidence',
    shown_by: all.some(({ shown_by }) => shown_by) ? names : null,
    caveats: items.flatMap(({ id, caveats = [] }) => caveats.map((caveat) => `${id}: ${caveat}`)),
  };
}

export function jointCriteria(items: ProvenItem[]): Criterion[] {
  return doubtfulFirst(
    items.flatMap(({ id, criteria = [] }) => criteria.map((it) => ({ ...it, asked: `${id}: ${it.asked}` }))),
  );
}

/** The items' ids, by the words for their result. */
export function idsByResult(items: ProvenItem[]): Record<string, string[]> {
  const ids: Record<string, string[]> = {};
  for (const item of items) {
    const result = proofText({ ...storedAssurance(item.checks, item), caveats: [] });
    ids[result] = [...(ids[result] ?? []), item.id];
  }
  return ids;
}

export function resultLines(ids: Record<string, string[]>): string[] {
  return Object.entries(ids).map(([result, it]) => `${capitalised(result)}: ${listSome(it, 20)}`);
}

export function isShown({ shown_by }: Assurance): boolean {
  return Boolean(shown_by?.length);
}

/** The result at a glance. Its first words differ between the results, since a footer is cut at its end. */
export function proofText(assurance: Assurance): string {
  const { proof, unchanged, caveats } = assurance;
  if (proof === 'evidence') return "only the agent's word";
  const finding = isShown(assurance)
    ? 'tests show the work'
    : unchanged
      ? 'no file changed'
      : 'no test shows the work';
  if (proof === 'checks_changed') return `changed checks passed, and ${finding}`;
  return `${isShown(assurance) ? '' : 'nothing broke, but '}${finding}${caveats.length > 0 ? ' (with caveats)' : ''}`;
}

/** Of a loop that is done. */
export function resultText(loop: Loop): string {
  return `${proofText(assuranceOf(loop))}; ${isShipped(loop) ? 'reviewed' : 'unreviewed'}`;
}

/** What stands behind `proofText`, in sentences. */
export function proofDetails({ shown_by, caveats }: Assurance): string[] {
  if (!shown_by?.length) return caveats;
  return [`Failing without the work, and passing with it: ${listSome(shown_by, NAMED_TESTS)}.`, ...caveats];
}

export function proofSentences(assurance: Assurance): string[] {
  return [`${capitalised(proofText(assurance))}.`, ...proofDetails(assurance)];
}

export function failedCheckOf(refusal: Refusal | undefined): FailedCheck | undefined {
  if (refusal?.kind !== 'command_failed' && refusal?.kind !== 'doubtful') return undefined;
  const failure = refusal.kind === 'doubtful' ? refusal.failure : refusal;
  return {
    summary: refusal.kind === 'doubtful' ? refusal.doubts.join(' ') : `${failureText(refusal)}.`,
    tests: failure?.tests ?? [],
    output_tail: failure?.outputTail ?? '',
    log: failure?.logPath ?? null,
    only_old_failures: failure?.isOld ?? false,
  };
}

/** The tests that the summary has no room for, `outputLines` of the output, and where the rest is. */
export function failureLines(
  { summary, tests, output_tail, log }: FailedCheck,
  outputLines: number,
): string[] {
  const more = tests.filter((name) => !summary.includes(name));
  return [
    summary,
    ...(more.length > 0 ? [`Also failing: ${listSome(more, 15)}`] : []),
    ...excerptOf(output_tail, outputLines).map((line) => `| ${clip(line, 200)}`),
    ...(log ? [`Full output: ${log}`] : []),
  ];
}
