import { listSome } from '../base/text.ts';
import { ownName } from './check-run.ts';
import { holdsPhrase } from './promise.ts';
import type { State } from './state.ts';

/** Why checks that have passed say little of the task. The agent is asked about these once. */
export type Shortfall =
  { kind: 'unchanged' } | { kind: 'untested'; files: string[] } | { kind: 'still_failing'; tests: string[] };

/** What fills a field without saying anything: "n/a", "none needed", "No tests were changed", "<why>". */
const FILLER =
  /^<.*>$|\b(n\/?a|no(ne|t|thing)?|nil|null|true|false|yes|tbd|todo|applicable|needed|required|necessary|any|was|were|made|added|tests?|changed?s?)\b|[无没有]|不适用/gi;

/** The text, if it gives a reason. */
export function statedReason(text = ''): string | undefined {
  return /\p{L}{2}/u.test(text.trim().replace(FILLER, '')) ? text : undefined;
}

/** Whether the claim has accounted for it already. */
export function isAnswered(shortfall: Shortfall, state: State): boolean {
  const { reason, evidence, no_change_justification, no_test_justification } = state;
  if (shortfall.kind === 'unchanged') return statedReason(no_change_justification) !== undefined;
  if (shortfall.kind === 'untested') return statedReason(no_test_justification) !== undefined;
  const said = [reason, ...evidence, no_change_justification, no_test_justification].join('\n');
  return shortfall.tests.some((name) => holdsPhrase(said, ownName(name).replace(/.*::| \(.*/g, '')));
}

export function shortfallText(shortfall: Shortfall): string {
  if (shortfall.kind === 'unchanged') return 'no file has changed';
  if (shortfall.kind === 'untested') return 'no test shows the work';
  return `old failures remain (${listSome(shortfall.tests, 3)})`;
}
