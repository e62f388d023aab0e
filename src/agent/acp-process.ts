import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { client, ndJsonStream, RequestError } from '@agentclientprotocol/sdk';
import { oneLine } from '../base/text.ts';
import { type Command, describeEnding } from '../system/executor/process.ts';
import { collectOutput, lastWordsOf } from '../system/output.ts';
import type { Context } from './acp-context.ts';
import { AGENT_ENV, type AgentSite } from './agent.ts';

const GOODBYE_MS = 2000;

export type AcpProcess = ReturnType<typeof startAcpProcess>;

export function startAcpProcess(command: Command, { cwd, executor }: AgentSite) {
  const group = executor.start(command, { cwd, env: AGENT_ENV, stdin: 'pipe', isAgent: true });
  const errors = collectOutput(2048);
  group.stderr.on('data', errors.add);
  /** The open ones, by session id. */
  const contexts = new Map<string, Context>();
  const of = ({ sessionId }: { sessionId: string }): Context => {
    const context = contexts.get(sessionId);
    if (!context) throw RequestError.resourceNotFound(sessionId);
    return context;
  };

  let isLoggedOut = false;
  const strategy = { highWaterMark: 1 };
  const input = Readable.toWeb(group.stdout, { strategy }) as ReadableStream<Uint8Array>;
  const connection = client({ name: 'omk-ralph' })
    .onNotification('session/update', ({ params }) => contexts.get(params.sessionId)?.onUpdate(params.update))
    .onNotification('auth/status_update', Object, ({ params }) => {
      isLoggedOut = params.state === 'unauthenticated';
    })
    .onRequest('session/request_permission', ({ params }) => of(params).onPermission(params))
    .onRequest('terminal/create', ({ params }) => of(params).terminals.create(params))
    .onRequest('terminal/output', ({ params }) => of(params).terminals.output(params.terminalId))
    .onRequest('terminal/wait_for_exit', ({ params }) => of(params).terminals.waitForExit(params.terminalId))
    .onRequest('terminal/kill', ({ params }) => of(params).terminals.kill(params.terminalId))
    .onRequest('terminal/release', ({ params }) => of(params).terminals.release(params.terminalId))
    .connect(ndJsonStream(Writable.toWeb(group.stdin as Writable), input));

  /** How it ended, with its last words. */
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
    cwd,
    /** Only some agents tell. */
    isLoggedOut: () => isLoggedOut,
    death,
    exitCode: group.exited.then(
      ({ code }) => code,
      () => 127,
    ),
    kill,
    /** Gives it a moment to save its conversations first. */
    async close() {
      group.stdin?.end();
      await Promise.race([death, sleep(GOODBYE_MS, undefined, { ref: false })]);
      await kill();
    },
  };
}
