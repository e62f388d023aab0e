export const STOP_REASONS = [
  'task_complete',
  'task_blocked',
  'cancelled',
  'max_iterations_reached',
  'max_stagnant_iterations_reached',
  'max_time_reached',
  'max_tokens_reached',
  'max_cost_reached',
  'max_consecutive_failures_reached',
  'stop_file_detected',
] as const;
export type StopReason = (typeof STOP_REASONS)[number];

/** Why a loop or a queue's run has ended, or must. */
export interface Halt {
  stopReason: StopReason;
  reason: string;
  isAndon?: boolean;
  /** Of a queue's run that has found nothing more to do, where a resume is not the usual step. */
  sequel?: { kind: 'more_is_ready' | 'none_is_ready' } | { kind: 'run_after'; command: string };
}
