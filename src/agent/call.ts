import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { durationMs } from '../base/duration.ts';
import { oneLine, plainText } from '../base/text.ts';
import type { Activity } from '../loop/history.ts';
import { spinningText } from '../loop/spinning.ts';
import type { Spent } from '../loop/usage.ts';
import { note, paragraphs } from '../prompt/template.ts';
import { keepFile } from '../store/kept-files.ts';
import { mainPlace, type Place } from '../store/place.ts';
import { siteOf } from '../store/site.ts';
import { guarded } from '../system/executor/executor.ts';
import { modifiedAtMs } from '../system/files.ts';
import { askGit } from '../system/git.ts';
import { collectOutput, tailOf } from '../system/output.ts';
import { redact } from '../system/secrets.ts';
import type { Job } from './agent.ts';
import { DEFAULT_DENY, deniedBy } from './deny.ts';
import { limitIn } from './errors.ts';
import { type Attempt, type Retry, retrying } from './retry.ts';
import { watchForSpinning } from './spin-watch.ts';
import type { Role } from './team.ts';
import { startTimers, type TimeLimits } from './timers.ts';

export const DEFAULT_MAX_WAIT = '12h';
const ACTION_GAP_MS = 200;
const BUDGET_POLL_MS = 200;
/** An agent that says no more than this, and does nothing, may only be telling of its usage limit. */
const SHORT_ANSWER_LENGTH = 500;

const LAST_WORDS_BYTES = 1000;
const LAST_WORDS_LINES = 15;

export type AgentEvent =
  | { type: 'action'; text: string }
  | { type: 'command_denied'; command: string; pattern: string }
  /** The agent ran it without asking, so it could not be refused. */
  | { type: 'deny_breached'; command: string; pattern: string }
  | Retry;

export interface AgentCall extends TimeLimits, Pick<Job, 'phase' | 'signal'> {
  /** The agent works in its project, which keeps the prompt and the output under `name`. */
  place: Place;
  name: string;
  /** Called before each attempt. */
  prompt(): string;
  /** The file through which the agent reports. */
  reportFile: string;
  /** The agent may run nothing, and write only that file. */
  onlyReads?: boolean;
  deny?: string[];
  maxWait?: string;
  onUsage?(spent: Spent): void;
  /** Whether the task's budget is used up, perhaps by another agent. That ends the call. */
  isSpent?(): boolean;
  /** What the user has said since the prompt. `take` gives it once, in words for the agent. */
  messages?: { has(): boolean; take(): string };
  /** A value that differs whenever the files do, for an agent that is to change them. Nothing if that is unknown. */
  filesMark?(): Promise<string | undefined>;
  /** A reason of the caller's own not to try again. */
  mustYield?(): boolean;
  emit(event: AgentEvent): void;
}

/** What was seen of the agent from outside. */
export type Trace = Pick<Activity, 'tools' | 'conversation' | 'prompt'> & { output?: string };

/** `lastWords` are those of an agent that has finished without a report. */
export type CallOutcome = Attempt & { trace: Trace; lastWords?: string };

/** Has the agent answer one prompt in a fresh context. Once `signal` is aborted, only the outcome's trace counts. */
export async function callAgent(role: Role, call: AgentCall): Promise<CallOutcome> {
  const { signal, deadlineMs = Infinity, maxWait = DEFAULT_MAX_WAIT, emit } = call;
  const trace: Trace = { tools: {} };
  const result = await retrying((model = role.model) => attemptCall({ ...role, model }, call, trace), {
    fallbackModel: role.fallbackModel,
    maxWaitMs: durationMs(maxWait),
    mustYield: () =>
      signal.aborted || Date.now() >= deadlineMs || Boolean(call.isSpent?.() || call.mustYield?.()),
    emit,
  });
  return { ...result, trace };
}

async function attemptCall(
  { agent, model }: Role,
  call: AgentCall,
  trace: Trace,
): Promise<Attempt & { lastWords?: string }> {
  const { place, name, phase, emit } = call;
  const { executor, root } = siteOf(place);
  const confined = executor.sandbox && note('sandbox', { folders: executor.sandbox.writable.join(', ') });
  const prompt = redact(call.prompt() + (confined ? `\n\n${confined}` : ''));
  trace.prompt = keepFile(place, 'prompts', `${name}.md`, prompt);
  const reportedAtMs = modifiedAtMs(call.reportFile);
  const hasReported = () => modifiedAtMs(call.reportFile) !== reportedAtMs;
  const currentBranch = async () => (await askGit(place.project, ['branch', '--show-current'])) ?? '';

  const timers = startTimers(call);
  const budgetWatch = setInterval(
    () => call.isSpent?.() && timers.expire({ kind: 'at_limit' }),
    BUDGET_POLL_MS,
  );
  const output = collectOutput();
  let sinceTool = collectOutput(LAST_WORDS_BYTES);
  const match = async (command: string, type: 'command_denied' | 'deny_breached') => {
    const pattern = await deniedBy(
      command,
      call.onlyReads ? ['.'] : (call.deny ?? DEFAULT_DENY),
      currentBranch,
    );
    if (pattern) emit({ type, command: oneLine(redact(command), 500), pattern });
    return pattern;
  };
  let warning = '';
  const spinWatch = watchForSpinning(call.filesMark ?? (async () => 'unchanged'), (spinning) => {
    if (spinning.kind === 'warn') warning = note('spinning', { did: spinning.did });
    else timers.expire({ kind: 'spinning', cause: spinningText(spinning) });
  });
  let [lastActionAtMs, hasUsedTool] = [0, false];
  try {
    const job: Job = {
      phase,
      model,
      executor,
      cwd: place.project,
      copyRoot: root,
      onlyFile: call.onlyReads ? call.reportFile : undefined,
      prompt,
      promptFile: join(mainPlace(place).project, trace.prompt),
      signal: AbortSignal.any([call.signal, timers.signal]),
      hasReported,
      deniedBy: (command) => match(command, 'command_denied'),
      onUnasked: async (command) => void (await match(command, 'deny_breached')),
      onQuestion: (text) => phase === 'work' && timers.expire({ kind: 'question', cause: text }),
      onUsage: (spent) => call.onUsage?.(spent),
      onOutput(chunk) {
        timers.noteLife();
        output.add(chunk);
        sinceTool.add(chunk);
      },
      onTool(tool) {
        trace.tools[tool] = (trace.tools[tool] ?? 0) + 1;
        [lastActionAtMs, hasUsedTool] = [0, true];
      },
      afterTool(tool) {
        sinceTool = collectOutput(LAST_WORDS_BYTES);
        spinWatch.onCall(tool);
      },
      hasNews: () => Boolean(warning || call.messages?.has()),
      takeNews() {
        const news = paragraphs([call.messages?.take(), warning, note('go-on')]).trim();
        warning = '';
        return redact(news);
      },
      onAction(text) {
        if (Date.now() - lastActionAtMs < ACTION_GAP_MS) return;
        lastActionAtMs = Date.now();
        emit({ type: 'action', text: oneLine(redact(plainText(text)), 200) });
      },
      onConversation(id) {
        trace.conversation = id;
      },
    };
    const result = await guarded(executor, () => agent.perform(job));
    if (timers.signal.aborted) return timers.signal.reason;
    // A verdict stands without closing words. A worker's report may be only of a first step.
    const lacksOnlyWords = result.kind === 'silent' || (result.kind === 'provider_error' && phase !== 'work');
    if (hasReported() && (result.kind === 'finished' || lacksOnlyWords)) return { kind: 'finished' };
    if (result.kind === 'silent')
      return {
        kind: 'provider_error',
        cause: `the agent ended without a reply, which is how any provider error looks; \`kimi -S ${trace.conversation}\` opens the conversation`,
      };
    const words = result.kind === 'finished' && !hasUsedTool ? plainText(output.text()).trim() : '';
    const limit =
      words.length <= SHORT_ANSWER_LENGTH && limitIn(`the agent said only: ${oneLine(words, 300)}`, words);
    const lastWords = tailOf(plainText(sinceTool.text()), LAST_WORDS_LINES, LAST_WORDS_BYTES).trim();
    return (limit || { ...result, lastWords }) as Attempt;
  } finally {
    timers.clear();
    await spinWatch.settled();
    clearInterval(budgetWatch);
    // After a cancel by deletion, nothing comes back into the folder.
    if (existsSync(mainPlace(place).stateFolder))
      trace.output = keepFile(place, 'logs', `${name}.log`, plainText(output.text()));
  }
}
