import { closeSync, openSync } from 'node:fs';
import { oneLine } from '../base/text.ts';
import { runToEnd } from '../system/executor/executor.ts';
import { type Command, describeEnding } from '../system/executor/process.ts';
import { attempt } from '../system/files.ts';
import { collectOutput, lastWordsOf } from '../system/output.ts';
import { AGENT_ENV, type Agent, type Job, type JobResult } from './agent.ts';
import { exitFailure } from './errors.ts';

/** EX_TEMPFAIL, which kimi-cli gives for a 429 or a 5xx. */
const TRY_AGAIN = 75;
const LONGEST_EVENT = 1024 * 1024;

/** Any program that takes its prompt on stdin. */
export function commandAgent(command: string): Agent {
  return {
    name: `\`${command}\``,
    guard: 'none',
    mayReportUsage: false,
    loginHint: 'Log in to that agent, or check its API key',
    perform: (job) =>
      runCommand(command, job, (chunk) => {
        const line = chunk.subarray(-300).toString().trimEnd().split('\n').at(-1);
        if (line) job.onAction(line);
      }),
    close: async () => {},
  };
}

/** Python kimi-cli, whose ACP server takes no API key. */
export function kimiCliAgent(program: string): Agent {
  return {
    name: 'kimi-cli',
    guard: 'none',
    mayReportUsage: false,
    loginHint: 'Run `kimi login`',
    async perform(job) {
      if (job.onlyFile) return { kind: 'fatal', cause: 'kimi-cli cannot be kept to reading' };
      const model = job.model ? ['--model', job.model] : [];
      let pending = '';
      return runCommand([program, '--print', '--output-format', 'stream-json', ...model], job, (chunk) => {
        const lines = (pending + chunk).split('\n');
        pending = (lines.pop() ?? '').slice(-LONGEST_EVENT);
        for (const name of lines.flatMap(toolsCalledIn)) {
          job.onTool(name);
          job.onAction(name);
        }
      });
    },
    close: async () => {},
  };
}

async function runCommand(command: Command, job: Job, onChunk: (chunk: Buffer) => void): Promise<JobResult> {
  const output = collectOutput(2048);
  // A file, not a pipe: Node's pipes are sockets, which cannot be opened as /dev/stdin.
  const stdin = openSync(job.promptFile, 'r');
  try {
    const exit = await runToEnd(job.executor, command, {
      cwd: job.cwd,
      env: {
        ...AGENT_ENV,
        OMK_RALPH_PHASE: job.phase,
        ...(job.model && { OMK_RALPH_MODEL: job.model }),
      },
      stdin,
      isAgent: true,
      signal: job.signal,
      onOutput(chunk) {
        output.add(chunk);
        job.onOutput(chunk);
        onChunk(chunk);
      },
    });
    if (exit.code === 0) return { kind: 'finished' };
    const lastWords = lastWordsOf(output);
    const cause = `the agent ended with ${describeEnding(exit)}${lastWords ? `: ${oneLine(lastWords, 300)}` : ''}`;
    return exit.code === TRY_AGAIN
      ? { kind: 'provider_error', cause }
      : exitFailure(exit.code, cause, lastWords);
  } finally {
    closeSync(stdin);
  }
}

function toolsCalledIn(line: string): string[] {
  const nameOf = (call: { function: { name: string } }) => String(call.function.name);
  return (line.includes('"tool_calls"') && attempt(() => JSON.parse(line).tool_calls.map(nameOf))) || [];
}
