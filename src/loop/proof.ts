import { capitalised, clip, listSome } from '../base/text.ts';
import { failureText, quoted } from './check-run.ts';
import type { Refusal } from './claim.ts';
import { receiptOf } from './claim.ts';
import type { Loop } from './loop.ts';

/** What a "done" rests on: the user's checks, checks that the agent changed, or the agent's word. */
export type Proof = 'checks' | 'checks_changed' | 'evidence';

/** Goes wherever a result is shown. */
export interface Assurance {
  proof: Proof;
  /** Sentences on what the proof leaves open. */
  caveats: string[];
}

/** A refused claim, as people and programs are told of it. */
export interface FailedCheck {
  summary: string;
  tests: string[];
  output_tail: string;
  log: string | null;
  /** `--allow-old-failures` would have let it through. */
  only_old_failures: boolean;
}

export function assuranceOf(loop: Loop, receipt = receiptOf(loop)): Assurance {
  const { proof, caveats } = storedAssurance(receipt?.commands ?? [], receipt);
  return { proof, caveats: [...caveats, ...uncheckedNotes(loop)] };
}

/** What the first release stored says only which commands passed. */
export function storedAssurance(
  checks: string[],
  { proof, caveats = [] }: Partial<Assurance> = {},
): Assurance {
  return { proof: proof ?? (checks.length > 0 ? 'checks' : 'evidence'), caveats };
}

/** Of several items: the weakest proof, and each caveat with its item. */
export function jointAssurance(items: (Partial<Assurance> & { id: string; checks: string[] })[]): Assurance {
  const proofs = items.map((item) => storedAssurance(item.checks, item).proof);
  const proof = (['evidence', 'checks_changed', 'checks'] as const).find((it) => proofs.includes(it));
  const caveats = items.flatMap(({ id, caveats = [] }) => caveats.map((caveat) => `${id}: ${caveat}`));
  return { proof: proof ?? 'evidence', caveats };
}

/** Only the user's own checks, with nothing left open, are ever called plain "checks passed". */
export function proofText({ proof, caveats }: Assurance): string {
  if (proof === 'checks_changed') return 'changed checks passed';
  if (proof === 'checks') return caveats.length > 0 ? 'checks passed, with caveats' : 'checks passed';
  return caveats.length > 0 ? "only the agent's own evidence" : 'no checks were run';
}

export function proofSentences(assurance: Assurance): string[] {
  return [`${capitalised(proofText(assurance))}.`, ...assurance.caveats];
}

const LOST_TERMS =
  "This loop's checks and time limit are gone: the project is a copy, or omk-ralph's records were lost. Give them again with `resume --verify`.";

/** What a loop does not check, though the user may think that it does. */
export function uncheckedNotes({ untrusted, options, hasLostTerms }: Loop): string[] {
  const lost = hasLostTerms ? [LOST_TERMS] : [];
  if (!untrusted || options.verify?.length) return lost;
  const commands = listSome(untrusted.map(quoted), 5);
  return [
    ...lost,
    `This project has checks that this loop does not run, since you have not allowed them: ${commands}. \`omk-ralph trust\` allows them from the next loop on.`,
  ];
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

/** The tests that the summary has no room for, the last `tailLines` of output, and where the rest is. */
export function failureLines({ summary, tests, output_tail, log }: FailedCheck, tailLines: number): string[] {
  const more = tests.filter((name) => !summary.includes(name));
  const tail = output_tail.split('\n').filter((line) => line.trim());
  return [
    summary,
    ...(more.length > 0 ? [`Also failing: ${listSome(more, 15)}`] : []),
    ...tail.slice(-tailLines).map((line) => `| ${clip(line, 200)}`),
    ...(log ? [`Full output: ${log}`] : []),
  ];
}
