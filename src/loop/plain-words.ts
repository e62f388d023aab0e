import type { FailureClass } from './check-run.ts';
import type { IterationOutcome } from './history.ts';

const WORDS: Record<IterationOutcome | FailureClass, string> = {
  task_complete: 'done',
  task_blocked: 'blocked',
  cancelled: 'cancelled',
  max_iterations_reached: 'out of iterations',
  max_stagnant_iterations_reached: 'no progress',
  max_time_reached: 'out of time',
  max_tokens_reached: 'out of tokens',
  max_cost_reached: 'at its cost limit',
  max_consecutive_failures_reached: 'failures in a row',
  stop_file_detected: 'stopped by the STOP file',
  continued: 'more to do',
  claim_refused: 'claim refused',
  check_failed: 'check failed',
  revise: 'sent back by the reviewer',
  not_landed: 'could not be committed',
  blocker_rejected: 'blocker rejected',
  state_invalid: 'state file unusable',
  agent_failed: 'agent failed',
  review_failed: 'review failed',
  interrupted: 'interrupted',
  type_error: 'type error',
  test_failure: 'test failure',
  lint_error: 'lint error',
  build_error: 'build error',
  timeout: 'timeout',
  unknown: 'unknown',
};

/** What people are shown for a code. JSON keeps the code. */
export function inWords(code: keyof typeof WORDS): string {
  return WORDS[code] ?? code;
}
