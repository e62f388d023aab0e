import { conversation } from '../support/conversation.ts';
import { compiledSandbox } from '../support/fixtures.ts';
import { jsonLines, STATE } from '../support/sandbox.ts';
import { CLAIM, shellAgent } from './agent.ts';
import { restore } from './snapshot.ts';

export const HOUR_MS = 3_600_000;
/** For a conversation whose Kimi has stayed open through the upgrade. */
export const KIMI_IS_OPEN = { kimiPid: process.pid };

/** A sandbox that holds what the release stored, for the current build to go on with. */
export function released(name, { steps, ...options } = {}) {
  const box = compiledSandbox();
  const fixture = restore(box, name, options);
  const json = async (...args) => jsonLines((await box.cli([...args, '--json'])).stdout);
  return {
    box,
    fixture,
    json,
    ...shellAgent(box, steps),
    chat: conversation(box, 'A', { args: ['--kimi-pid', String(process.pid)] }),
    claimDone: () => box.write(STATE, CLAIM),
    /** The run's last event, and its exit code. */
    async run(...args) {
      const { code, stdout, stderr } = await box.cli(['run', ...args, '--json']);
      return { ...jsonLines(stdout).at(-1), code, stderr };
    },
    stories: async () => JSON.parse((await box.cli(['story', 'list', '--json'])).stdout),
    commits: () => box.git('log', '--reverse', '--format=%s').trim().split('\n').slice(1),
    dirt: () => box.git('status', '--porcelain'),
  };
}
