import type { Criterion } from './review.ts';

/** What a "done" rests on: the user's checks, checks that the agent changed, or the agent's word. */
export type Proof = 'checks' | 'checks_changed' | 'evidence';

/** Goes wherever a result is shown. */
export interface Assurance {
  proof: Proof;
  /** The tests or checks that fail without the work and pass with it. Null if no check was run. */
  shown_by: string[] | null;
  /** The checks passed on the files as they were at the start. */
  unchanged?: boolean;
  /** Sentences on what the proof, the reviewer and the agent leave open. */
  caveats: string[];
  /** The reviewer's verdict on each thing that was asked for, the most doubtful first. */
  criteria?: Criterion[];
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
