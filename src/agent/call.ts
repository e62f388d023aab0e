import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { oneLine, plainText } from '../base/text.ts';
import type { Activity } from '../loop/history.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Place } from '../store/place.ts';
import { modifiedAtMs } from '../system/files.ts';
import { askGit } from '../system/git.ts';
import { noteOutputRead } from '../system/memory.ts';
import { collectOutput } from '../system/output.ts';
import { redact } from '../system/secrets.ts';
import type { Agent, Job } from './agent.ts';
import { DEFAULT_DENY, deniedBy } from './deny.ts';
import { type Attempt, retrying } from './retry.ts';
import { startTimers, type TimeLimits } from './timers.ts';

const ACTION_GAP_MS = 200;

export type AgentEvent =
  | { type: 'action'; text: string }
  | { type: 'command_denied'; command: string; pattern: string }
  | { type: 'retry'; cause: string; wait_ms: number };

export interface AgentCall extends TimeLimits, Pick<Job, 'phase' | 'model' | 'env' | 'signal'> {
  /** The agent works in its project, which keeps the prompt and the output under `name`. */
  place: Place;
  name: string;
  /** Called before each attempt. */
  prompt(): string;
  /** The file through which the agent reports. */
  reportFile: string;
  deny?: string[];
  /** A reason of the caller's own not to try again. */
  mustYield?(): boolean;
  emit(event: AgentEvent): void;
}

/** What was seen of the agent from outside. */
export type Trace = Pick<Activity, 'tools' | 'conversation' | 'prompt'>;

export type CallOutcome = Attempt & { trace: Trace };

/** Has the agent answer one prompt in a fresh context. Once `signal` is aborted, only the outcome's trace counts. */
export async function callAgent(agent: Agent, call: AgentCall): Promise<CallOutcome> {
  const { signal, deadlineMs = Infinity, emit } = call;
  const trace: Trace = { tools: {} };
  const result = await retrying(() => attemptCall(agent, call, trace), {
    mustYield: () => signal.aborted || Date.now() >= deadlineMs || Boolean(call.mustYield?.()),
    onRetry: (cause, wait_ms) => emit({ type: 'retry', cause, wait_ms }),
  });
  return { ...result, trace };
}

async function attemptCall(agent: Agent, call: AgentCall, trace: Trace): Promise<Attempt> {
  const { place, name, phase, model, emit } = call;
  const prompt = redact(call.prompt());
  trace.prompt = keepFile(place, 'prompts', `${name}.md`, prompt);
  const reportedAtMs = modifiedAtMs(call.reportFile);
  const hasReported = () => modifiedAtMs(call.reportFile) !== reportedAtMs;
  const currentBranch = async () => (await askGit(place.project, ['branch', '--show-current'])) ?? '';

  const timers = startTimers(call);
  const output = collectOutput();
  let lastActionAtMs = 0;
  try {
    const result = await agent.perform({
      phase,
      model,
      env: call.env,
      cwd: place.project,
      prompt,
      promptFile: join((place.main ?? place).project, trace.prompt),
      signal: AbortSignal.any([call.signal, timers.signal]),
      hasReported,
      async deniedBy(command) {
        const pattern = await deniedBy(command, call.deny ?? DEFAULT_DENY, currentBranch);
        if (pattern) emit({ type: 'command_denied', command: oneLine(redact(command), 500), pattern });
        return pattern;
      },
      onOutput(chunk) {
        timers.noteLife();
        noteOutputRead(chunk.length);
        output.add(chunk);
      },
      onTool(tool) {
        trace.tools[tool] = (trace.tools[tool] ?? 0) + 1;
        lastActionAtMs = 0;
      },
      onAction(text) {
        if (Date.now() - lastActionAtMs < ACTION_GAP_MS) return;
        lastActionAtMs = Date.now();
        emit({ type: 'action', text: oneLine(redact(plainText(text)), 200) });
      },
      onConversation(id) {
        trace.conversation = id;
      },
    });
    if (timers.signal.aborted) return timers.signal.reason;
    if (result.kind !== 'silent') return result;
    const cause = `the agent ended without a reply, which is how any provider error looks; \`kimi -S ${trace.conversation}\` opens the conversation`;
    return hasReported() ? { kind: 'finished' } : { kind: 'provider_error', cause };
  } finally {
    timers.clear();
    // After a cancel by deletion, nothing comes back into the folder.
    if (existsSync(place.stateFolder)) keepFile(place, 'logs', `${name}.log`, plainText(output.text()));
  }
}
