import { type CreateTerminalRequest, RequestError, type TerminalExitStatus } from '@agentclientprotocol/sdk';
import { note } from '../prompt/template.ts';
import type { ProcessGroup } from '../system/executor/executor.ts';
import { collectOutput, type Output } from '../system/output.ts';
import { AGENT_ENV, type Job } from './agent.ts';

/** Kimi asks for all of a command's output four times a second. */
const KEPT_BYTES = 256 * 1024;

interface Terminal {
  group: ProcessGroup;
  output: Output;
  ended: Promise<TerminalExitStatus>;
  exitStatus?: TerminalExitStatus;
}

/**
 * Runs the agent's commands for it. Kimi's approval request shows only the first 50 characters of a
 * subagent's command, and its own rules can skip the request, so this is where `deny` sees them all.
 */
export function terminalsFor(job: Job) {
  const terminals = new Map<string, Terminal>();
  const groups: ProcessGroup[] = [];
  let isClosed = false;
  const find = (id: string): Terminal => {
    const terminal = terminals.get(id);
    if (!terminal) throw RequestError.resourceNotFound(id);
    return terminal;
  };

  return {
    async create({ command, args = [], env = [], cwd, outputByteLimit }: CreateTerminalRequest) {
      const line = args[0] === '-c' ? args.slice(1) : [command, ...args];
      const pattern = await job.deniedBy(line.join(' '));
      if (pattern) throw new RequestError(-32602, note('command-denied', { pattern }));
      if (isClosed) throw RequestError.resourceNotFound('session');
      const group = job.executor.start(args.length > 0 ? [command, ...args] : command, {
        cwd: cwd ?? job.cwd,
        env: { ...Object.fromEntries(env.map(({ name, value }) => [name, value])), ...AGENT_ENV },
        mergesOutput: true,
      });
      const output = collectOutput(Math.max(1, Math.min(KEPT_BYTES, (outputByteLimit ?? Infinity) / 2) | 0));
      for (const stream of [group.stdout, group.stderr]) {
        stream.on('data', (chunk: Buffer) => {
          output.add(chunk);
          job.onOutput(chunk);
        });
      }
      const ended = group.exited
        .catch((error: Error) => {
          output.add(error.message);
          return { code: 127, signal: null };
        })
        .then(async ({ code, signal }) => {
          await group.drained();
          terminal.exitStatus = { exitCode: code, signal };
          return terminal.exitStatus;
        });
      const terminal: Terminal = { group, output, ended };
      const id = String(groups.push(group));
      terminals.set(id, terminal);
      return { terminalId: id };
    },
    output(id: string) {
      const { output, exitStatus } = find(id);
      // Kimi reads on from where it left off, so the end is added only when there will be no more.
      return { output: exitStatus ? output.text() : output.head(), truncated: output.isCut(), exitStatus };
    },
    isBusy: () => [...terminals.values()].some(({ exitStatus }) => !exitStatus),
    waitForExit: (id: string) => find(id).ended,
    kill: (id: string) => find(id).group.kill(),
    /** What a finished command left in the background, such as a server, lives until the phase ends. */
    async release(id: string): Promise<void> {
      const { group, exitStatus } = find(id);
      terminals.delete(id);
      if (!exitStatus) await group.kill();
    },
    async killAll(): Promise<void> {
      isClosed = true;
      await Promise.all(groups.map((group) => group.kill()));
    },
  };
}
