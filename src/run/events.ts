import type { Agent } from '../agent/agent.ts';
import type { AgentEvent } from '../agent/call.ts';
import { EXIT } from '../base/error.ts';
import type { FailedCheck, Proof } from '../loop/assurance.ts';
import type { Halt, StopReason } from '../loop/halt.ts';
import type { IterationEvent, PhaseName, StoryEnded } from '../loop/history.ts';
import { isLimit } from '../loop/loop.ts';
import { type FileReport, NO_FILES } from '../loop/lost-work.ts';
import type { Usage } from '../loop/usage.ts';
import type { Parked } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import type { Sandboxing } from '../store/side-file.ts';

const GUARD_NOTICES = {
  all: "This run approves the agent's tool calls itself, and refuses only commands that match `deny`.",
  asked:
    "This run approves the agent's tool calls itself. It can refuse a command that matches `deny` only if the agent asks first; one that the agent runs unasked is reported afterwards.",
  none: 'This agent runs unattended, with every tool call approved by its own settings. `deny` cannot be applied to it.',
};

type RunStarted = ReturnType<typeof startedEvent>;

export interface RunEnded extends FileReport {
  type: 'run_ended';
  status: 'done' | 'blocked' | 'interrupted';
  stop_reason: StopReason | null;
  reason: string;
  /** Of a task that is done: the reason without the promise. */
  summary?: string;
  /** What the user has said to a single task. */
  messages?: string[];
  iterations: number;
  duration_ms: number;
  usage: Usage | null;
  cost: number | null;
  verified: boolean;
  proof: Proof | null;
  shown_by: string[] | null;
  unchanged?: boolean;
  caveats: string[];
  reviewed: boolean;
  andon: boolean;
  /** The path of the note that says what is needed. */
  blocked_note: string | null;
  /** The one step for a person to take. */
  what_next: string | null;
  exit_code: number;
  /** The last refusal by the checks, if the run ended without getting past it. */
  failure?: FailedCheck;
  /** Of a run through a queue. */
  stories?: { passed: string[]; parked: Parked[]; regressed: Parked[]; open: string[] };
  /** Sentences on what its stories have made that no commit holds. */
  left_behind?: string[];
  /** The stories that passed, by the words for their result. */
  results?: Record<string, string[]>;
}

/** All that a run tells the outside. `--json` prints these. */
export type RunEvent =
  | RunStarted
  | { type: 'phase_started'; iteration: number; max_iterations: number; phase: PhaseName }
  | AgentEvent
  | { type: 'notice'; text: string }
  | { type: 'andon'; task: string; reason: string }
  | { type: 'escalated'; reason: string }
  | { type: 'story_started'; title: string }
  | StoryEnded
  | IterationEvent
  | RunEnded;

/** In a queue, an event names the story that it is about. */
export type Emit = (event: RunEvent & { story?: string }) => void;

export function startedEvent(
  { place, sandboxing }: { place: Place; sandboxing: Sandboxing },
  task: string,
  agent: Agent,
  resumed: boolean,
) {
  return {
    type: 'run_started',
    pid: process.pid,
    project: place.project,
    task,
    agent: agent.name,
    resumed,
    notice: GUARD_NOTICES[agent.guard],
    sandbox: sandboxing.name,
    sandbox_notice: sandboxing.notice,
  } as const;
}

/** Of a run that has done nothing. Without `halt`, it was interrupted. */
export function endedEvent(halt: Halt | undefined, startedAtMs: number): RunEnded {
  const stopReason = halt?.stopReason ?? null;
  return {
    type: 'run_ended',
    status: stopReason ? (stopReason === 'task_complete' ? 'done' : 'blocked') : 'interrupted',
    stop_reason: stopReason,
    reason: halt?.reason ?? 'Interrupted.',
    iterations: 0,
    duration_ms: Date.now() - startedAtMs,
    usage: null,
    cost: null,
    verified: false,
    proof: null,
    shown_by: null,
    caveats: [],
    reviewed: false,
    andon: Boolean(halt?.isAndon),
    ...NO_FILES,
    blocked_note: null,
    what_next: null,
    exit_code: exitCode(stopReason),
  };
}

function exitCode(stopReason: StopReason | null): number {
  if (!stopReason) return EXIT.interrupted;
  if (stopReason === 'task_complete') return EXIT.done;
  return isLimit(stopReason) ? EXIT.limit : EXIT.blocked;
}
