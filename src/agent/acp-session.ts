import type * as acp from '@agentclientprotocol/sdk';
import { UsageError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import type { Usage } from '../loop/usage.ts';
import type { AcpProcess } from './acp-process.ts';

// What ACP agents say of a session, each in its own way.

/** Gemini has `models`, which the protocol has since replaced with a config option. */
export type Session = acp.NewSessionResponse & {
  models?: { currentModelId: string; availableModels: { modelId: string }[] };
};

function modelOption({ configOptions }: Session) {
  return configOptions?.find(({ id, category }) => category === 'model' || id === 'model');
}

export function currentModel(session: Session): string {
  return String(modelOption(session)?.currentValue ?? session.models?.currentModelId ?? 'default');
}

export function assertHasModels(session: Session, agentName: string, wanted: string[]): void {
  const option = modelOption(session);
  const known =
    option?.type === 'select'
      ? option.options.flatMap((it) => ('group' in it ? it.options : it)).map(({ value }) => value)
      : (session.models?.availableModels.map(({ modelId }) => modelId) ?? []);
  const unknown = wanted.find((name) => !known.includes(name));
  if (!unknown) return;
  const offer = known.length > 0 ? `Choose one of: ${listSome(known, 20)}.` : 'It offers no choice of model.';
  throw new UsageError(`${agentName} has no model "${unknown}". ${offer}`);
}

export function setModel({ connection }: AcpProcess, session: Session, model: string): Promise<unknown> {
  const [{ sessionId }, option] = [session, modelOption(session)];
  return option
    ? connection.agent.request('session/set_config_option', { sessionId, configId: option.id, value: model })
    : connection.agent.request('session/set_model', { sessionId, modelId: model });
}

export function sendPrompt({ connection }: AcpProcess, sessionId: string, text: string) {
  return connection.agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
}

/** In the mode `default` an agent may write, and asks first. The user's config may begin in another, and Kimi does not say so. */
export async function setDefaultMode({ connection }: AcpProcess, { sessionId, modes }: Session) {
  if (modes?.availableModes.some(({ id }) => id === 'default'))
    await connection.agent.request('session/set_mode', { sessionId, modeId: 'default' });
}

/** ACP gives it for the whole session. */
export function readUsage(reported: unknown): Usage | undefined {
  const counts: Record<string, number | null | undefined> = Object(reported);
  const { inputTokens, outputTokens, cachedWriteTokens, totalTokens } = counts;
  if (typeof inputTokens !== 'number' || typeof outputTokens !== 'number') return undefined;
  const cached = counts.cachedReadTokens ?? 0;
  // Gemini counts cached tokens among its input, which shows in its total.
  const hasCached = totalTokens === inputTokens + outputTokens;
  const input = inputTokens + (cachedWriteTokens ?? 0) - (hasCached ? cached : 0);
  return { input, cached, output: outputTokens };
}
