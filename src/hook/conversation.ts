import type { BackgroundCommand, Offsets } from '../kimi/session-files.ts';
import type { Spin } from '../loop/spinning.ts';
import type { Spent } from '../loop/usage.ts';

/** A goal that we saw the agent create for a loop. */
export interface OurGoal {
  /** Idle is Kimi's paused or blocked: the goal exists, and starts no turns. */
  kind: 'open' | 'idle';
  /** Unset until a loop belongs to the conversation. */
  loopId?: string;
  turns: number;
  /** The loop's limit when the agent last set the goal's turn budget. */
  budgetedLimit?: number;
}

export type Goal = OurGoal | { kind: 'none' } | { kind: 'declined' } | { kind: 'foreign' };

export type TurnOrigin =
  /** The user's own words, or their `/goal`, which looks the same. */
  | { kind: 'plain' }
  /** One of our commands, until its Stop, which uses no iteration. `text` is still to be delivered. */
  | { kind: 'resume' }
  | { kind: 'answer'; text?: string }
  /** Otherwise prompted, for the loop. */
  | { kind: 'ours' }
  /** Unprompted: by our goal, or in kimi-cli by the end of a background command. */
  | { kind: 'goal' | 'wake' }
  /** A slash command of kimi-cli, which is followed by a Stop. */
  | { kind: 'builtin' };

export interface Turn {
  origin: TurnOrigin;
  startedAtMs: number;
  /** Refusals that are made only once in a turn, by the name of their note. */
  refused?: string[];
  hasStartedLoop?: boolean;
  /** Its prompt has been added to the loop's messages. */
  hasMessage?: boolean;
  /** When a tool call was last refused to carry a message, and what the loop had spent by then. */
  delivery?: { atMs: number; spent: string };
  /** Tool calls since the loop ended. */
  lateCalls?: number;
  /** The agent was asked to say whether the goal that the user resumed is ours. */
  isGoalInQuestion?: boolean;
  hasSetWakeUp?: boolean;
  /** Kimi shows the hook no further stop in this turn. */
  isBlockSpent?: boolean;
  wasAskedToClose?: boolean;
  /** end.md, where the goal was let close first. */
  endPrompt?: string;
}

/** The commands that the agent has left running during a loop. */
export interface Background {
  commands: BackgroundCommand[];
  /** The agent has changed nothing since it started the last. */
  isLastAct: boolean;
  /** Those that have changed while the agent did nothing, such as a server's log. */
  files: string[];
  /** How long the hook has waited for them since the last progress. */
  waitedMs: number;
}

export interface Subagents {
  running: number;
  /** When the turn began that started the first one. An earlier Kimi may have broken off an older log mid-turn. */
  logsSinceMs?: number;
  lastStartedAtMs: number;
  hasBackground?: boolean;
  /** Aborts that were put down to a subagent, and may have been the main agent's. */
  doubts?: number;
  /** kimi-cli submits each subagent's brief as if the user had typed it. */
  briefsDue?: number;
  /** `/btw` questions being answered. */
  asides?: number;
}

/** What the hook remembers of one Kimi conversation. Times are when a hook process started, which is Kimi's order. */
export interface Conversation {
  version: 2;
  /** Kimi's session id. */
  id?: string;
  project: string;
  /** Whether its events name the project. The first after SessionStart shows that. */
  namesProject?: boolean;
  /** The loop that the agent is working on, until it has been seen to stop. */
  loopId?: string;
  /** The last one that it has worked on, and how many prompts the user has sent since that one stopped. */
  lastLoopId?: string;
  promptsAway?: number;
  /** The loop whose earlier messages are in the agent's context. */
  toldLoopId?: string;
  goal: Goal;
  /** The CreateGoal call that may yet fail, and the goal before it. */
  goalCall?: { id: string; before: Goal };
  /** The user may have made a goal that no goal turn has shown yet. */
  mayHaveUsersGoal?: boolean;
  goalStoppedAtMs?: number;
  turn: Turn;
  /** The main agent's. */
  lastTurnId?: number;
  countedAtMs?: number;
  subagents: Subagents;
  /** Kimi's folder for it, once a loop has needed that. */
  session?: string;
  /** While it has a loop: from which iteration and how far its tokens have been counted, and those since the history's last entry. */
  meter?: { loopId: string; iteration: number; offsets: Offsets; spent?: Spent };
  background?: Background;
  spin?: Spin;
  /** Known once the user has typed one of our commands, which only `kimi -p` passes on as text. */
  isPrint?: boolean;
  /** The loop whose start the user has been told of. */
  announcedLoopId?: string;
  /** What Kimi's footer shows, and the loop that it still follows. */
  footer?: { line: string; loopId?: string };
  /** For the history: what the agent has done since the last entry. */
  work?: { tools: Record<string, number>; files: string[] };
  workSinceMs?: number;
  /** A tool call that was let through in this turn named the state file. A watcher waits for the file to change. */
  stateWrite?: { kind: 'watched'; modifiedAtMs: number } | { kind: 'unwatched' };
}

export function newConversation(project: string): Conversation {
  return {
    version: 2,
    project,
    goal: { kind: 'none' },
    turn: { origin: { kind: 'plain' }, startedAtMs: 0 },
    subagents: { running: 0, lastStartedAtMs: 0 },
  };
}

/**
 * Under `kimi acp` SessionStart names the project, and most other events the folder of Kimi's process.
 * From 2.6 the user can move a session to another folder. A loop under way stays where it is.
 */
export function projectOf(conversation: Conversation | undefined, cwd: string): string {
  return !conversation || (conversation.namesProject && !conversation.loopId) ? cwd : conversation.project;
}

export function isOurs(goal: Goal): goal is OurGoal {
  return goal.kind === 'open' || goal.kind === 'idle';
}

export function isTurnCounted({ countedAtMs = -1, turn }: Conversation): boolean {
  return countedAtMs >= turn.startedAtMs;
}

export function isCommand({ origin }: Turn): boolean {
  return origin.kind === 'resume' || origin.kind === 'answer';
}

/** Whether the user prompted this turn for the loop. */
export function isForLoop(turn: Turn): boolean {
  return turn.origin.kind === 'ours' || isCommand(turn);
}

export function endCommand({ turn }: Conversation): void {
  if (isCommand(turn)) turn.origin = { kind: 'ours' };
}

/** Without a loop in its project, such a conversation's stop gets no answer and changes nothing. */
export function isAtRest({ loopId, goal, turn, subagents, stateWrite }: Conversation): boolean {
  const isTurnPlain = turn.origin.kind === 'plain' && !turn.hasSetWakeUp;
  return isTurnPlain && goal.kind !== 'open' && !(loopId || subagents.asides || stateWrite);
}

/** Whether the hook must see the conversation's commands and writes. */
export function needsWatching({ loopId, turn }: Conversation): boolean {
  return loopId !== undefined || turn.origin.kind === 'answer';
}
