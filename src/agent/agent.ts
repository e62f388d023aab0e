import type { ToolCall } from '../loop/spinning.ts';
import type { Spent } from '../loop/usage.ts';
import type { Executor } from '../system/executor/executor.ts';

/** Where an agent's process runs. */
export interface AgentSite {
  cwd: string;
  /** Starts the agent and its commands. */
  executor: Executor;
  /** Once this is aborted, the job ends soon, and nothing of it is left running. */
  signal: AbortSignal;
}

/** One phase, for an agent to do in a fresh context. */
export interface Job extends AgentSite {
  phase: 'work' | 'review' | 'plan' | 'retro';
  /** The top of the copy that `cwd` is in. Nothing in the user's checkout. */
  copyRoot?: string;
  prompt: string;
  /** The same prompt, saved. */
  promptFile: string;
  model?: string;
  /** If set, the agent may run nothing, and write only this file. */
  onlyFile?: string;
  /** The deny pattern that refuses a command, if one does. */
  deniedBy(command: string): Promise<string | undefined>;
  /** The agent has run this command without asking. */
  onUnasked(command: string): Promise<void>;
  /** The agent has put this to the user, with a tool. */
  onQuestion(text: string): void;
  /** Whether the agent has written the file that this phase asks for. */
  hasReported(): boolean;
  /** Any sign of life. */
  onOutput(chunk: Buffer | string): void;
  onTool(name: string): void;
  /** The call has ended. */
  afterTool(call: ToolCall): void;
  /** Whether there is something to tell the agent before its next step, where it can be told. */
  hasNews(): boolean;
  takeNews(): string;
  onAction(text: string): void;
  onConversation(id: string): void;
  /** What has been spent since the last call of this. */
  onUsage(spent: Spent): void;
}

export type JobResult =
  | { kind: 'finished' }
  /** It ended without a word, as Kimi does after a provider error. */
  | { kind: 'silent' }
  | { kind: 'failed' | 'login_error'; cause: string }
  /** It may pass. With `isCrowded`, there were too many requests at once. */
  | { kind: 'provider_error'; cause: string; isCrowded?: boolean }
  /** No other task and no later try would fare better. */
  | { kind: 'fatal'; cause: string };

export interface Agent {
  name: string;
  /** Which of its commands pass through us, so that `deny` applies. */
  guard: 'all' | 'asked' | 'none';
  /** Whether it can tell of its tokens at all. */
  mayReportUsage: boolean;
  /** How to log in to it. */
  loginHint: string;
  /** Starts it as for a job, but gives it none. A program cannot be tried so. */
  tryLogin?(site: AgentSite): Promise<JobResult>;
  perform(job: Job): Promise<JobResult>;
  close(): Promise<void>;
}

/** The installed hook must not hold the run's own agent. */
export const AGENT_ENV = { OMK_RALPH: '0' };
