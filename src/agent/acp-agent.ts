import * as acp from '@agentclientprotocol/sdk';
import { RalphError, UsageError } from '../base/error.ts';
import { listSome, oneLine } from '../base/text.ts';
import type { Usage } from '../loop/usage.ts';
import { note } from '../prompt/template.ts';
import type { Command } from '../system/executor/process.ts';
import { contextFor } from './acp-context.ts';
import { type AcpProcess, startAcpProcess } from './acp-process.ts';
import type { Agent, Job, JobResult } from './agent.ts';
import { exitFailure, failure, limitIn } from './errors.ts';
import { watchKimiSession } from './kimi-session.ts';

/** Kimi grows by over a megabyte with each context that it has closed. */
const CONTEXTS_PER_PROCESS = 50;
const REMINDERS = 2;
const AUTH_REQUIRED = -32000;

export interface AcpSettings {
  name: string;
  command: Command;
  isKimi: boolean;
  /** Every model that will be asked for, so that a wrong name shows at the start. */
  models: string[];
}

interface Warm {
  process: AcpProcess;
  served: number;
  canClose?: boolean;
}

/** Keeps one process warm, and gives each job a session of its own. */
export function acpAgent(settings: AcpSettings): Agent {
  let warm: Warm | undefined;
  return {
    name: settings.name,
    guard: settings.isKimi ? 'all' : 'asked',
    mayReportUsage: true,
    loginHint: settings.isKimi
      ? 'Run `kimi login`, or check the API key in its config'
      : 'Log in to that agent',
    async perform(job) {
      if (warm && (warm.served >= CONTEXTS_PER_PROCESS || warm.process.connection.signal.aborted)) {
        await warm.process.close();
        warm = undefined;
      }
      warm ??= {
        process: startAcpProcess(settings.command, job),
        served: 0,
      };
      const { process } = warm;
      if (job.signal.aborted) void process.kill();
      job.signal.addEventListener('abort', process.kill);
      try {
        return await converse(warm, job, settings);
      } catch (error) {
        if (error instanceof RalphError) throw error;
        if (error instanceof acp.RequestError && error.code === AUTH_REQUIRED)
          return limitIn(error.message, error.message) ?? { kind: 'login_error', cause: error.message };
        const hasDied = process.connection.signal.aborted;
        await (hasDied ? process.close() : process.kill());
        if (hasDied) return exitFailure(await process.exitCode, await process.death);
        return failure(`the agent answered with an error: ${describe(error)}`);
      } finally {
        job.signal.removeEventListener('abort', process.kill);
      }
    },
    close: async () => warm?.process.close(),
  };
}

async function converse(warm: Warm, job: Job, settings: AcpSettings): Promise<JobResult> {
  const { connection, contexts } = warm.process;
  const { agent } = connection;
  if (warm.served++ === 0) {
    const hello: acp.InitializeRequest = {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientCapabilities: { terminal: true },
    };
    const { agentCapabilities } = await agent.request('initialize', hello);
    warm.canClose = Boolean(agentCapabilities?.sessionCapabilities?.close);
  }
  const session = await agent.request('session/new', { cwd: job.cwd, mcpServers: [] });
  const { sessionId } = session;
  job.onConversation(sessionId);
  const context = contextFor(
    job,
    settings.isKimi,
    () => void agent.notify('session/cancel', { sessionId }).catch(() => {}),
  );
  const kimi = settings.isKimi ? watchKimiSession(sessionId, job) : undefined;
  contexts.set(sessionId, context);
  try {
    const setting = modelSetting(session, job, settings);
    if (setting) await agent.request('session/set_config_option', setting);
    let turns = 0;
    let reported: unknown;
    const say = async (text: string): Promise<JobResult> => {
      context.beginTurn();
      const prompt: acp.ContentBlock[] = [{ type: 'text', text }];
      const answer = await agent.request('session/prompt', { sessionId, prompt }).catch(keepIfRefusal);
      // Updates that came with the answer may still be in the SDK's hands.
      await new Promise(setImmediate);
      const noted = await kimi?.resultOf(++turns);
      if (noted && noted.kind !== 'finished') return noted;
      if (answer instanceof Error) throw answer;
      reported = (answer as { usage?: unknown }).usage ?? reported;
      if (answer.stopReason === 'refusal') return { kind: 'failed', cause: 'the agent refused the prompt' };
      // Without its files, a turn that Kimi's provider failed looks like any other, only without a reply.
      const isSilent = settings.isKimi ? !noted && !context.hasLastWord() : !context.hasActed();
      return { kind: answer.stopReason === 'end_turn' && isSilent ? 'silent' : 'finished' };
    };
    const sayWithNews = async (text: string): Promise<JobResult> => {
      const result = await say(text);
      return result.kind === 'finished' && job.hasNews() ? sayWithNews(job.takeNews()) : result;
    };
    let result = await sayWithNews(job.prompt);
    // Kimi moves a slow command to the background, and tells the model that a later turn will bring its result.
    const isWaiting = () => result.kind === 'finished' && context.terminals.isBusy() && !job.hasReported();
    for (let left = REMINDERS; left > 0 && isWaiting(); left--)
      result = await sayWithNews(note('still-running')).catch(() => result);
    const usage = kimi ? undefined : readUsage(reported);
    if (usage) job.onUsage({ [job.model ?? currentModel(session)]: usage });
    if (warm.canClose) await agent.request('session/close', { sessionId }).catch(warm.process.kill);
    return result;
  } finally {
    contexts.delete(sessionId);
    kimi?.close();
    await context.close();
  }
}

/** Kimi calls any 403 a failed login, so its files are asked first. */
function keepIfRefusal(error: unknown): acp.RequestError {
  if (error instanceof acp.RequestError && error.code === AUTH_REQUIRED) return error;
  throw error;
}

/** ACP gives it for the whole session. */
function readUsage(reported: unknown): Usage | undefined {
  const { inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens } = (reported ?? {}) as Record<
    string,
    number | null
  >;
  if (typeof inputTokens !== 'number' || typeof outputTokens !== 'number') return undefined;
  return {
    input: inputTokens + (cachedWriteTokens ?? 0),
    cached: cachedReadTokens ?? 0,
    output: outputTokens,
  };
}

function modelOption({ configOptions }: acp.NewSessionResponse) {
  return configOptions?.find(({ id, category }) => category === 'model' || id === 'model');
}

function currentModel(session: acp.NewSessionResponse): string {
  return String(modelOption(session)?.currentValue ?? 'default');
}

/** The setting that gives the job its model, if it needs one. */
function modelSetting(session: acp.NewSessionResponse, { model }: Job, settings: AcpSettings) {
  const option = modelOption(session);
  const choices =
    option?.type === 'select' ? option.options.flatMap((it) => ('group' in it ? it.options : it)) : [];
  const known = choices.map(({ value }) => value);
  const unknown = settings.models.find((name) => !known.includes(name));
  if (unknown) {
    const offer =
      known.length > 0 ? `Choose one of: ${listSome(known, 20)}.` : 'It offers no choice of model.';
    throw new UsageError(`${settings.name} has no model "${unknown}". ${offer}`);
  }
  return option && model && { sessionId: session.sessionId, configId: option.id, value: model };
}

function describe(error: unknown): string {
  const data = error instanceof acp.RequestError && error.data ? ` ${JSON.stringify(error.data)}` : '';
  return oneLine((error instanceof Error ? error.message : String(error)) + data, 300);
}
