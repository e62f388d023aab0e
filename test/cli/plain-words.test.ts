import { expect, test } from 'vitest';
import { repository } from '../support/fixtures.ts';
import { FINISHES, runnableProgram } from '../support/run.ts';

test.for([
  ['finished', FINISHES],
  ['stagnant', 'true'],
])(
  'of a %s run, people are shown no code, promise or empty backlog, and JSON keeps the code',
  async ([, step]) => {
    const { box, run } = runnableProgram({ work: [step] });
    await box.cli(['init']);
    const shown = [await run('--no-review', '--max-stagnant-iterations', '1')];
    for (const command of ['status', 'log', 'list', 'stop']) shown.push(await box.cli([command]));
    expect(shown.map(({ stderr }) => stderr).join('')).toBe('');
    expect(shown.map(({ stdout }) => stdout).join('')).not.toMatch(
      /task_\w+|max_\w+_reached|OMK_RALPH_DONE|Backlog:/,
    );
    expect((await box.status()).stop_reason).toMatch(/task_complete|max_stagnant_iterations_reached/);
  },
);

test.for([
  [[], 'Commands', 'help'],
  [['run'], 'Options', '-h,'],
])('in the help of %j, only the help itself is in no group', async ([args, heading, own]) => {
  const { stdout } = await repository().cli([...args, '--help']);
  const rest = stdout.split('\n\n').find((part) => part.startsWith(`${heading}:`));
  expect(rest.match(/(?<=^ {2})\S+/gm)).toEqual([own]);
});
