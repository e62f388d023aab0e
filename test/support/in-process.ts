import { setTimeout as sleep } from 'node:timers/promises';
import { vi } from 'vitest';
import { hideGitHubSecrets } from '../../src/system/secrets.ts';

/** The environment, the folder and the output are the whole process's. */
let isBusy = false;

/**
 * Has `box.cli` and `box.hook` run the source in this process, where `box.agents` stand in for agent commands.
 * A call that overlaps another, or has options, gets a process of its own, as it would in life.
 */
export function inProcess(box) {
  const { cli, hook } = box;
  const interrupt = new AbortController();
  let running = Promise.resolve();
  const within = (action) => {
    running = asProcessIn(box, action);
    return running;
  };
  box.onDispose(() => {
    interrupt.abort();
    return running;
  });
  box.agents = {};
  box.cli = (args, options) =>
    isBusy || options ? cli(args, options) : within(() => runCommand(args, box.agents, interrupt.signal));
  box.hook = (input, args = []) =>
    isBusy || args.length > 0 ? hook(input, args) : within(() => runHook(box.ralphHome, input));
  return box;
}

async function runCommand(args, agents, interrupt) {
  const { runCli } = await import('../../src/cli/program.ts');
  const { chooseAgent } = await import('../../src/agent/choose-agent.ts');
  const choose = async (options) => {
    const fake = agents[options.agentCommand];
    return fake ? () => fake : chooseAgent(options);
  };
  await runCli(args, () => ({ interrupt, chooseAgent: choose, sandboxKinds: [] }));
  return { code: process.exitCode ?? 0 };
}

async function runHook(home, text) {
  const { isIdle } = await import('../../src/hook/idle.ts');
  const { respond } = await import('../../src/hook/respond.ts');
  const input = Buffer.from(text);
  // Events are put in order by their time, and no two processes start in the same millisecond.
  await sleep(2);
  const firedAtMs = Date.now();
  return isIdle(home, input) ? { code: 0 } : respond({ home, input, firedAtMs });
}

async function asProcessIn({ env, project }, action) {
  isBusy = true;
  const folder = process.cwd();
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys({ ...process.env, ...env })) vi.stubEnv(name, env[name]);
  const spies = Object.keys(output).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => {
      output[name] += text;
      return true;
    }),
  );
  process.chdir(project);
  try {
    const result = await action();
    return { ...output, ...result };
  } finally {
    process.chdir(folder);
    hideGitHubSecrets();
    for (const spy of spies) spy.mockRestore();
    vi.unstubAllEnvs();
    process.exitCode = undefined;
    isBusy = false;
  }
}
