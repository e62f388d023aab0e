import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClientConnection, client, ndJsonStream, RequestError } from '@agentclientprotocol/sdk';
import { oneLine } from '../base/text.ts';
import { collectOutput, lastWordsOf } from '../system/output.ts';
import { type Command, describeEnding, startGroup } from '../system/process-group.ts';
import type { Context } from './acp-context.ts';
import { AGENT_ENV } from './agent.ts';

const GOODBYE_MS = 2000;

export interface AcpProcess {
  connection: ClientConnection;
  /** The open contexts, by session id. */
  contexts: Map<string, Context>;
  /** Resolves to how it ended, with its last words. */
  death: Promise<string>;
  kill(): Promise<void>;
  /** Gives it a moment to save its conversations first. */
  close(): Promise<void>;
}

export function startAcpProcess(command: Command, cwd: string): AcpProcess {
  const group = startGroup(command, { cwd, env: AGENT_ENV, stdin: 'pipe' });
  const errors = collectOutput(2048);
  group.stderr.on('data', errors.add);
  const contexts = new Map<string, Context>();
  const of = ({ sessionId }: { sessionId: string }): Context => {
    const context = contexts.get(sessionId);
    if (!context) throw RequestError.resourceNotFound(sessionId);
    return context;
  };

  const input = Readable.toWeb(group.stdout, {
    strategy: { highWaterMark: 1 },
  }) as ReadableStream<Uint8Array>;
  const connection = client({ name: 'omk-ralph' })
    .onNotification('session/update', ({ params }) => contexts.get(params.sessionId)?.onUpdate(params.update))
    .onRequest('session/request_permission', ({ params }) => of(params).onPermission(params))
    .onRequest('terminal/create', async ({ params }) => ({
      terminalId: await of(params).terminals.create(params),
    }))
    .onRequest('terminal/output', ({ params }) => of(params).terminals.output(params.terminalId))
    .onRequest('terminal/wait_for_exit', ({ params }) => of(params).terminals.waitForExit(params.terminalId))
    .onRequest('terminal/kill', ({ params }) => of(params).terminals.kill(params.terminalId))
    .onRequest('terminal/release', ({ params }) => of(params).terminals.release(params.terminalId))
    .connect(ndJsonStream(Writable.toWeb(group.stdin as Writable), input));

  const death = group.exited.then(describeEnding, String).then(async (ending) => {
    // A child of its own may hold the pipe open, and the connection with it.
    await group.kill();
    connection.close();
    const lastWords = oneLine(lastWordsOf(errors), 300);
    return `the agent's process ended (${ending})${lastWords ? `: ${lastWords}` : ''}`;
  });
  const kill = async (): Promise<void> => {
    await group.kill();
    await death;
  };
  return {
    connection,
    contexts,
    death,
    kill,
    async close() {
      group.stdin?.end();
      await Promise.race([death, sleep(GOODBYE_MS, undefined, { ref: false })]);
      await kill();
    },
  };
}
