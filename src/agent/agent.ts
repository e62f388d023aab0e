/** One phase, for an agent to do in a fresh context. */
export interface Job {
  phase: 'work' | 'review';
  cwd: string;
  prompt: string;
  /** The same prompt, saved. */
  promptFile: string;
  model?: string;
  /** More variables for the agent and its commands, the same in every job of one agent. */
  env?: Record<string, string>;
  /** Once this is aborted, the job ends soon, and nothing of it is left running. */
  signal: AbortSignal;
  /** The deny pattern that refuses a command, if one does. */
  deniedBy(command: string): Promise<string | undefined>;
  /** Whether the agent has written the file that this phase asks for. */
  hasReported(): boolean;
  /** Any sign of life. */
  onOutput(chunk: Buffer | string): void;
  onTool(name: string): void;
  onAction(text: string): void;
  onConversation(id: string): void;
}

export type JobResult =
  | { kind: 'finished' }
  /** It ended without a word, as Kimi does after a provider error. */
  | { kind: 'silent' }
  | { kind: 'failed' | 'provider_error' | 'login_error'; cause: string };

export interface Agent {
  name: string;
  /** Whether its commands pass through us, so that `deny` applies. */
  isGuarded: boolean;
  /** How to log in to it. */
  loginHint: string;
  perform(job: Job): Promise<JobResult>;
  close(): Promise<void>;
}

/** The installed hook must not hold the run's own agent. */
export const AGENT_ENV = { OMK_RALPH: '0' };

const LOGIN_ERROR =
  /\b401\b.*\b(unauthori[sz]ed|auth|api.?key)|(error|status)\W*(code\W*)?401\b|not logged in|LLM not set/i;
const PROVIDER_ERROR =
  /\b429\b.*too many|(error|status)\W*(code\W*)?(429|50[0234]|529)\b|rate.?limit(ed| exceeded| reached)/i;

/** Tells a login or provider error from any other failure, by the agent's last words. */
export function failure(cause: string, lastWords = cause): JobResult {
  if (LOGIN_ERROR.test(lastWords)) return { kind: 'login_error', cause };
  return { kind: PROVIDER_ERROR.test(lastWords) ? 'provider_error' : 'failed', cause };
}
