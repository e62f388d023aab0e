import type { IterationEvent } from '../loop/history.ts';
import type { StopReason } from '../loop/loop.ts';

export type RunPhase = 'work' | 'checks' | 'review';

export interface RunEnded {
  type: 'run_ended';
  status: 'done' | 'blocked' | 'interrupted';
  stop_reason: StopReason | null;
  reason: string;
  iterations: number;
  duration_ms: number;
  verified: boolean;
  reviewed: boolean;
  /** The path of the note that says what is needed. */
  blocked_note: string | null;
  exit_code: number;
}

/** All that a run tells the outside. `--json` prints these. */
export type RunEvent =
  | {
      type: 'run_started';
      pid: number;
      project: string;
      task: string;
      agent: string;
      resumed: boolean;
      notice: string;
    }
  | { type: 'phase_started'; iteration: number; max_iterations: number; phase: RunPhase }
  | { type: 'action'; text: string }
  | { type: 'command_denied'; command: string; pattern: string }
  | { type: 'retry'; cause: string; wait_ms: number }
  | IterationEvent
  | RunEnded;

export type Emit = (event: RunEvent) => void;
