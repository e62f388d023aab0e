import { STATE_PATH } from '../base/paths.ts';
import { oneLine } from '../base/text.ts';
import type { FailedCheck, Proof } from '../loop/assurance.ts';
import type { StopReason } from '../loop/halt.ts';
import type { FileReport } from '../loop/lost-work.ts';
import type { Criterion } from '../loop/review.ts';
import type { State } from '../loop/state.ts';
import type { Usage } from '../loop/usage.ts';

/** What `status --json` prints. */
export interface Status extends FileReport {
  status: State['status'] | 'none' | 'invalid';
  project: string;
  task: string | null;
  /** What the user has said since, newest last. */
  messages: string[];
  iteration: number;
  max_iterations: number;
  stop_reason: StopReason | null;
  verified: boolean;
  /** Only once it is done. */
  proof: Proof | null;
  shown_by: string[] | null;
  unchanged?: boolean;
  caveats: string[];
  /** It is done, and a reviewer has shipped all of it. */
  reviewed: boolean;
  /** Of the last review. */
  criteria: Criterion[];
  last_failure: FailedCheck | null;
  usage: Usage | null;
  cost: number | null;
  /** While a run waits for its provider. */
  waiting: { cause: string; next_try_at: string } | null;
  /** Whether the working tree differs from the one that passed the checks. */
  tree_changed: boolean | null;
  /** Of a run: its name, or null. Then the notice says why there is none. */
  sandbox: string | null;
  sandbox_notice: string | null;
  paused: boolean;
  andon: boolean;
  owner: string | null;
  completion_promise: string | null;
  reason: string;
  evidence: string[];
  verify: string[];
  accept: string[];
  protect: string[];
  updated_at: string | null;
  /** Until it is done, the last is `what_next`. */
  notices: string[];
  what_next: string | null;
}

export type Notice = string | false | undefined;
/** `provenTree` is a digest of the content that passed the checks. */
export type Shown = Partial<Omit<Status, 'notices'>> & { provenTree?: string; notices: Notice[] };

export function problemNotice(problem: string): string {
  return `${STATE_PATH}: ${problem}. Correct the file; nothing in it has been lost.`;
}

export function steeringNotice(steering: string[]): string | false {
  return steering.length > 0 && `Not yet given to the agent: ${oneLine(steering.join(' / '), 200)}`;
}
