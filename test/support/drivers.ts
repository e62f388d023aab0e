import { shell } from './calculator.ts';
import { conversation } from './conversation.ts';
import { runnable } from './run.ts';

/**
 * Each starts a loop with `flags`, and has the agent take `steps`, one an iteration, for as long as it is live.
 * `start` is what the user was told first, and `told` what came after each step.
 */
export const DRIVERS = {
  async hook(box, flags, steps) {
    const chat = conversation(box);
    const words = flags.map((flag) => (flag.includes(' ') ? `"${flag}"` : flag));
    const { stdout: start } = await chat.say(`/skill:omk-ralph do it ${words.join(' ')}`);
    const told = [];
    for (const step of steps) {
      if ((await box.status()).status !== 'active') break;
      if (told.length > 0) await chat.say('Go on.');
      await shell(box, step);
      told.push((await chat.stop()).stderr);
    }
    return { start, told };
  },
  async runner(box, flags, steps) {
    const { run, calls, prompt } = runnable({ work: [...steps, 'true'] }, box);
    const { stdout, stderr } = await run('--no-review', '--max-iterations', `${steps.length + 1}`, ...flags);
    const count = calls().length;
    const told = steps.slice(0, count).map((_, at) => (at + 1 < count ? prompt('work', at + 2) : stdout));
    return { start: stdout + stderr, told };
  },
};
