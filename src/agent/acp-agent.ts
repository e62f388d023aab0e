import * as acp from '@agentclientprotocol/sdk';
import { RalphError, UsageError } from '../base/error.ts';
import { listSome, oneLine } from '../base/text.ts';
import { note } from '../prompt/template.ts';
import type { Command } from '../system/process-group.ts';
import { contextFor } from './acp-context.ts';
import { type AcpProcess, startAcpProcess } from './acp-process.ts';
import { type Agent, failure, type Job, type JobResult } from './agent.ts';

/** Kimi grows by over a megabyte with each context that it has closed. */
const CONTEXTS_PER_PROCESS = 50;
const REMINDERS = 2;
const AUTH_REQUIRED = -32000;

export interface AcpSettings {
  name: string;
  command: Command;
  cwd: string;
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
    isGuarded: true,
    loginHint: settings.isKimi
      ? 'Run `kimi login`, or check the API key in its config'
      : 'Log in to that agent',
    async perform(job) {
      if (warm && (warm.served >= CONTEXTS_PER_PROCESS || warm.process.connection.signal.aborted)) {
        await warm.process.close();
        warm = undefined;
      }
      warm ??= { process: startAcpProcess(settings.command, settings.cwd, job.env), served: 0 };
      const { process } = warm;
      if (job.signal.aborted) void process.kill();
      job.signal.addEventListener('abort', process.kill);
      try {
        return await converse(warm, job, settings);
      } catch (error) {
        if (error instanceof RalphError) throw error;
        if (error instanceof acp.RequestError && error.code === AUTH_REQUIRED)
          return { kind: 'login_error', cause: error.message };
        const hasDied = process.connection.signal.aborted;
        await (hasDied ? process.close() : process.kill());
        const cause = hasDied ? await process.death : `the agent answered with an error: ${describe(error)}`;
        return failure(cause);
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
  const context = contextFor(job);
  contexts.set(sessionId, context);
  try {
    const setting = modelSetting(session, job, settings);
    if (setting) await agent.request('session/set_config_option', setting);
    const say = (text: string) =>
      agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
    let { stopReason } = await say(job.prompt);
    // Kimi moves a slow command to the background, and tells the model that a later turn will bring its result.
    for (let left = REMINDERS; left > 0 && context.terminals.isBusy() && !job.hasReported(); left--) {
      ({ stopReason } = await say(note('still-running')).catch(() => ({ stopReason })));
    }
    // Updates that came with the answer may still be in the SDK's hands.
    await new Promise(setImmediate);
    if (warm.canClose) await agent.request('session/close', { sessionId }).catch(warm.process.kill);
    if (stopReason === 'refusal') return { kind: 'failed', cause: 'the agent refused the prompt' };
    // Kimi ends a turn that its provider failed like any other, only without a reply.
    const isSilent = settings.isKimi ? !context.hasLastWord() : !context.hasActed();
    return { kind: stopReason === 'end_turn' && isSilent ? 'silent' : 'finished' };
  } finally {
    contexts.delete(sessionId);
    await context.close();
  }
}

/** The setting that gives the job its model, if it needs one. */
function modelSetting(session: acp.NewSessionResponse, { model }: Job, settings: AcpSettings) {
  const option = session.configOptions?.find(({ id, category }) => category === 'model' || id === 'model');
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
