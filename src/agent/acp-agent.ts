import * as acp from '@agentclientprotocol/sdk';
import { RalphError } from '../base/error.ts';
import { withLeanTools } from '../kimi/lean-tools.ts';
import { note } from '../prompt/template.ts';
import type { Command } from '../system/executor/process.ts';
import { contextFor } from './acp-context.ts';
import { type AcpProcess, startAcpProcess } from './acp-process.ts';
import {
  assertHasModels,
  currentModel,
  readUsage,
  type Session,
  sendPrompt,
  setDefaultMode,
  setModel,
} from './acp-session.ts';
import type { Agent, AgentSite, Job, JobResult } from './agent.ts';
import { AUTH_REQUIRED, codexFailure, exitFailure, requestFailure } from './errors.ts';
import { watchKimiSession } from './kimi-session.ts';

/** Kimi grows by over a megabyte with each context that it has closed. */
const CONTEXTS_PER_PROCESS = 50;
const REMINDERS = 2;

export interface AcpSettings {
  name: string;
  command: Command;
  /** The command to use inside our sandbox, if that is another. */
  sandboxedCommand?: Command;
  isKimi?: boolean;
  loginHint: string;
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
  const { name, command, sandboxedCommand = command, isKimi, loginHint } = settings;
  let warm: Warm | undefined;

  async function withProcess(site: AgentSite, use: (warm: Warm) => Promise<JobResult>): Promise<JobResult> {
    const mustRestart = ({ served, process }: Warm) =>
      served >= CONTEXTS_PER_PROCESS || process.connection.signal.aborted || process.cwd !== site.cwd;
    if (warm && mustRestart(warm)) {
      await warm.process.close();
      warm = undefined;
    }
    warm ??= {
      process: startAcpProcess(site.executor.sandbox ? sandboxedCommand : command, site),
      served: 0,
    };
    const { process } = warm;
    if (site.signal.aborted) void process.kill();
    site.signal.addEventListener('abort', process.kill);
    try {
      return await use(warm);
    } catch (error) {
      if (error instanceof RalphError) throw error;
      const hasDied = process.connection.signal.aborted;
      await (hasDied ? process.close() : process.kill());
      return hasDied && !(error instanceof acp.RequestError)
        ? exitFailure(await process.exitCode, await process.death)
        : requestFailure(error as Error);
    } finally {
      site.signal.removeEventListener('abort', process.kill);
    }
  }

  return {
    name,
    guard: isKimi ? 'all' : 'asked',
    mayReportUsage: true,
    loginHint,
    tryLogin: (site) => withProcess(site, (it) => tryLogin(it, site.cwd, settings)),
    perform: (job) => withProcess(job, (it) => converse(it, job, settings)),
    close: async () => warm?.process.close(),
  };
}

async function openSession(warm: Warm, cwd: string, { name, models }: AcpSettings): Promise<Session> {
  const { agent } = warm.process.connection;
  if (warm.served++ === 0) {
    const hello: acp.InitializeRequest = {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientCapabilities: { terminal: true },
    };
    const { agentCapabilities } = await agent.request('initialize', hello);
    warm.canClose = Boolean(agentCapabilities?.sessionCapabilities?.close);
  }
  const session = await agent.request('session/new', { cwd, mcpServers: [] });
  assertHasModels(session, name, models);
  return session;
}

async function closeSession({ process, canClose }: Warm, sessionId: string): Promise<void> {
  if (canClose) await process.connection.agent.request('session/close', { sessionId }).catch(process.kill);
}

/** Most agents refuse a session without a login. Claude only says that it has none, and a prompt settles that. */
async function tryLogin(warm: Warm, cwd: string, settings: AcpSettings): Promise<JobResult> {
  const { sessionId } = await openSession(warm, cwd, settings);
  if (warm.process.isLoggedOut()) await sendPrompt(warm.process, sessionId, note('login-trial'));
  await closeSession(warm, sessionId);
  return { kind: 'finished' };
}

async function converse(warm: Warm, job: Job, settings: AcpSettings): Promise<JobResult> {
  const { connection, contexts } = warm.process;
  const { agent } = connection;
  const open = () => openSession(warm, job.cwd, settings);
  const toolset = job.onlyFile ? 'reader' : job.phase === 'review' ? 'reviewer' : 'worker';
  const session = await (settings.isKimi && job.copyRoot
    ? withLeanTools(job.copyRoot, toolset, open)
    : open());
  const { sessionId } = session;
  job.onConversation(sessionId);
  const context = contextFor(
    job,
    Boolean(settings.isKimi),
    () => void agent.notify('session/cancel', { sessionId }).catch(() => {}),
  );
  const kimi = settings.isKimi ? watchKimiSession(sessionId, job) : undefined;
  contexts.set(sessionId, context);
  try {
    await setDefaultMode(warm.process, session);
    if (job.model) await setModel(warm.process, session, job.model);
    let turns = 0;
    let reported: unknown;
    const say = async (text: string): Promise<JobResult> => {
      context.beginTurn();
      const answer = await sendPrompt(warm.process, sessionId, text).catch(returnIfAuthError);
      // Updates that came with the answer may still be in the SDK's hands.
      await new Promise(setImmediate);
      const noted = await kimi?.resultOf(++turns);
      if (noted && noted.kind !== 'finished') return noted;
      if (answer instanceof Error) throw answer;
      reported = (answer as { usage?: unknown }).usage ?? reported;
      const providerError = context.providerError();
      if (providerError !== undefined) return codexFailure(providerError);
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
    await closeSession(warm, sessionId);
    return result;
  } finally {
    contexts.delete(sessionId);
    kimi?.close();
    await context.close();
  }
}

/** Kimi calls any 403 a failed login, so its files are asked first. */
function returnIfAuthError(error: unknown): acp.RequestError {
  if (error instanceof acp.RequestError && error.code === AUTH_REQUIRED) return error;
  throw error;
}
