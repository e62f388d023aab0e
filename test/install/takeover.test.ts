import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { conversation } from '../support/conversation.ts';
import { addOtherRalph, OTHER_EVENTS } from '../support/other-ralph.ts';
import { CONFIG, machine } from './machine.ts';

function withOtherRalph() {
  const setup = machine();
  const { box, config, rulesIn } = setup;
  box.write(config, CONFIG);
  const skills = addOtherRalph(box, config);
  return {
    ...setup,
    skill: (name) => join(skills, name, 'SKILL.md'),
    theirEvents: () => rulesIn().flatMap(({ event, command }) => (command === 'omk hook' ? event : [])),
  };
}

test('a plain install over another omk-ralph says that loops will not work, and names the flag', async () => {
  const { box, skill, theirEvents } = withOtherRalph();
  const { stdout } = await box.cli(['install']);
  expect(stdout).toMatch(/Loops will not work.*install --replace/);
  expect(stdout).not.toContain('type: /skill');
  expect([box.read(skill('omk-ralph')), theirEvents()]).toEqual([
    expect.stringContaining('Theirs'),
    OTHER_EVENTS,
  ]);
  expect(await box.cli(['doctor'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Loops will not work'),
  });
});

test.for([[[]], [[['install']]]])(
  '--replace after %j takes only the loop, and uninstall gives back every byte',
  async ([earlier]) => {
    const { box, skill, theirEvents, files } = withOtherRalph();
    const before = files();
    for (const args of earlier) await box.cli(args);

    const { stdout } = await box.cli(['install', '--replace']);
    expect(stdout).not.toContain('warning');
    expect(theirEvents()).toEqual(['PreToolUse', 'PostToolUse']);
    expect(
      ['omk-ralph', 'ultrawork', 'omk-review'].map((name) => box.read(skill(name)).includes('Theirs')),
    ).toEqual([false, true, true]);
    for (const args of [['install'], ['install', '--replace'], ['doctor']])
      expect((await box.cli(args)).code).toBe(0);

    await box.cli(['uninstall']);
    expect(files()).toEqual(before);
  },
);

test('the rules come back into a config that has changed since, and a skill with no room stays in the backup', async () => {
  const { box, config, skill, theirEvents } = withOtherRalph();
  await box.cli(['install', '--replace']);
  box.write(config, `theme = "dark"\n${box.read(config)}`);
  rmSync(join(skill('omk-ralph'), '../.installed-by-omk-ralph'));

  expect((await box.cli(['uninstall'])).stdout).toContain('a replaced skill is still in');
  expect(theirEvents().sort()).toEqual(OTHER_EVENTS.toSorted());
  expect(box.read(config)).toMatch(/^theme = "dark"/);
});

test.for([
  ['ulw build it', 'build it'],
  ['ULW： --max-iterations 3 build it', 'build it'],
  ['ulw修复', '修复'],
  ['ulwick is a name', null],
])('after --replace, the prompt "%s" gives ultrawork the task %s', async ([text, task]) => {
  const { box } = withOtherRalph();
  await box.cli(['install', '--replace']);
  const { stdout } = await conversation(box).say(text);
  expect([(await box.status()).task, stdout.includes('Load the skill "ultrawork"')]).toEqual([
    task,
    task !== null,
  ]);
});
