import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent, Job, JobResult } from '../agent/agent.ts';
import { DEFAULT_DENY, deniedBy } from '../agent/deny.ts';
import { durationMs, timerMs } from '../base/duration.ts';
import { RalphError } from '../base/error.ts';
import { oneLine, plainText } from '../base/text.ts';
import type { Halt } from '../loop/decide.ts';
import type { Activity } from '../loop/history.ts';
import { timeLeftMs } from '../loop/limits.ts';
import type { RunOptions } from '../loop/loop.ts';
import { keepFile } from '../store/kept-files.ts';
import { stopFile } from '../store/place.ts';
import { git } from '../system/git.ts';
import { noteOutputRead } from '../system/memory.ts';
import { collectOutput } from '../system/output.ts';
import { redact } from '../system/secrets.ts';
import type { Assignment } from './assignment.ts';
import type { Emit } from './events.ts';
import type { Hold } from './hold.ts';

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 5 * 60_000;
/** About an hour of waiting. */
const MAX_PROVIDER_ERRORS = 20;
const ACTION_GAP_MS = 200;

/** What the phases of one run share. */
export interface Rig {
  hold: Hold;
  agent: Agent;
  options: RunOptions;
  emit: Emit;
  assignment?: Assignment;
}

export type Trace = Pick<Activity, 'tools' | 'conversation' | 'prompt'>;

export interface PhaseRequest {
  phase: Job['phase'];
  /** Called before each attempt. */
  prepare(): string;
  /** The file through which the agent reports. */
  reportFile: string;
  /** Filled in as the phase goes, so that an interrupted one is on record too. */
  trace: Trace;
}

export interface Failure {
  cause: string;
  isTimeout?: boolean;
  /** The provider never came back, so trying another phase is pointless. */
  isFinal?: boolean;
}

export const STOP_FILE_HALT: Halt = {
  stopReason: 'stop_file_detected',
  reason: 'Stopped by .omk/state/STOP.',
};

/** Has the agent do a phase: once more after a timeout, and again and again after provider errors. */
export async function runPhase(rig: Rig, request: PhaseRequest): Promise<Failure | undefined> {
  const { hold, agent, emit } = rig;
  const version = () => statSync(request.reportFile, { throwIfNoEntry: false })?.mtimeMs;
  const isOutOfTime = () => request.phase === 'work' && timeLeftMs(hold.observation().loop, Date.now()) <= 0;
  const mustYield = () => existsSync(stopFile(hold.place)) || isOutOfTime();
  let [timeouts, providerErrors] = [0, 0];
  for (;;) {
    const prompt = redact(request.prepare());
    const before = version();
    const hasReported = () => version() !== before;
    const result = await hold.watch((signal) => attempt(rig, request, { prompt, hasReported }, signal));
    if (result.kind === 'finished' || result.kind === 'out_of_time') return undefined;
    if (result.kind === 'silent' && hasReported()) return undefined;
    if (result.kind === 'login_error') {
      throw new RalphError(
        'refused',
        `${agent.name} cannot log in (${result.cause}). ${agent.loginHint}, then \`omk-ralph run --resume\`.`,
      );
    }

    const cause = result.kind === 'silent' ? silence(request.trace) : result.cause;
    const hasClaimed = request.phase === 'work' && hold.observation().loop.state.status !== 'active';
    if (result.kind === 'failed' || hasClaimed) return { cause };
    const isTimeout = result.kind === 'timeout';
    if (isTimeout && ++timeouts > 1) return { cause, isTimeout };
    if (!isTimeout && ++providerErrors > MAX_PROVIDER_ERRORS) return { cause, isFinal: true };

    const waitMs = isTimeout ? 0 : Math.min(FIRST_WAIT_MS * 2 ** (providerErrors - 1), LONGEST_WAIT_MS);
    emit({ type: 'retry', cause, wait_ms: waitMs });
    await hold.watch(async (signal) => {
      const untilMs = Date.now() + waitMs;
      while (Date.now() < untilMs && !signal.aborted && !mustYield()) await sleep(100);
    });
    if (mustYield()) return { cause };
  }
}

type Attempt = JobResult | { kind: 'timeout'; cause: string } | { kind: 'out_of_time' };

async function attempt(
  rig: Rig,
  { phase, trace }: PhaseRequest,
  { prompt, hasReported }: Pick<Job, 'prompt' | 'hasReported'>,
  halt: AbortSignal,
): Promise<Attempt> {
  const { hold, agent, options, emit } = rig;
  const { place } = hold;
  const { loop } = hold.observation();
  const name = `${loop.state.iteration}-${phase}`;
  trace.prompt = keepFile(place, 'prompts', `${name}.md`, prompt);

  const stop = new AbortController();
  const abort = () => stop.abort();
  let cutShort: Attempt | undefined;
  const cutAfter = (waitMs: number, result: Attempt) =>
    setTimeout(() => {
      cutShort ??= result;
      abort();
    }, timerMs(waitMs));
  const { idleTimeout, hardTimeout } = options;
  const idle = cutAfter(durationMs(idleTimeout), {
    kind: 'timeout',
    cause: `the agent was silent for ${idleTimeout} (idle timeout)`,
  });
  const hard = cutAfter(durationMs(hardTimeout), {
    kind: 'timeout',
    cause: `the agent ran for ${hardTimeout} (hard timeout)`,
  });
  // A claim is judged before any limit, so the time limit does not cut a review short.
  const limit =
    phase === 'work' ? cutAfter(timeLeftMs(loop, Date.now()), { kind: 'out_of_time' }) : undefined;
  halt.addEventListener('abort', abort);

  const output = collectOutput();
  let lastActionAtMs = 0;
  try {
    const result = await agent.perform({
      phase,
      cwd: place.project,
      prompt,
      promptFile: join((place.main ?? place).project, trace.prompt),
      model: (phase === 'review' && options.reviewModel) || options.model,
      signal: stop.signal,
      hasReported,
      deniedBy(command) {
        const branch = () => git(place.project, ['branch', '--show-current'])?.trim() ?? '';
        const pattern = deniedBy(command, loop.options.deny ?? DEFAULT_DENY, branch);
        if (pattern) emit({ type: 'command_denied', command: oneLine(redact(command), 500), pattern });
        return pattern;
      },
      onOutput(chunk) {
        idle.refresh();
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
    return cutShort ?? result;
  } finally {
    for (const timer of [idle, hard, limit]) clearTimeout(timer);
    // After a cancel by deletion, nothing comes back into the folder.
    if (existsSync(place.stateFolder)) keepFile(place, 'logs', `${name}.log`, plainText(output.text()));
  }
}

function silence({ conversation }: Trace): string {
  return `the agent ended without a reply, which is how any provider error looks; \`kimi -S ${conversation}\` opens the conversation`;
}
