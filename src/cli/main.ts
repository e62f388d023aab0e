#!/usr/bin/env node
import { chooseAgent } from '../agent/choose-agent.ts';
import { SANDBOX_KINDS } from '../sandbox/choose.ts';
import { runCli } from './program.ts';

// A reader that has gone away, as `head` does, is no error, and no reason to drop a run.
process.stdout.on('error', () => {});

void runCli(process.argv.slice(2), () => {
  const interrupt = new AbortController();
  // A second signal ends us at once, and the agent with us.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => interrupt.abort());
  return { interrupt: interrupt.signal, chooseAgent, sandboxKinds: SANDBOX_KINDS };
});
