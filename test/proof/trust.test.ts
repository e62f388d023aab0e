import { expect, test } from 'vitest';
import { calculator, FIX, runsOf, shell } from '../support/calculator.ts';
import { blockedWith, conversation } from '../support/conversation.ts';
import { sandbox } from '../support/fixtures.ts';
import { claims, FINISHES, runnable } from '../support/run.ts';

const SETTINGS = '.omk/ralph.json';
const keepGoing = (chat, args = 'finish it', skill = 'omk-ralph') => chat.tool('Skill', { skill, args });

test('after `init`, a loop that the model begins runs the checks, from its baseline on', async () => {
  const box = calculator(sandbox());
  await box.cli(['init']);
  const chat = conversation(box);
  await chat.say('keep going until it is done');
  await keepGoing(chat);
  // `init` has tried them too.
  expect(runsOf(box)).toBe(2);
  await shell(box, claims());
  expect(await chat.stop()).toEqual(blockedWith('Failing: adds small'));
  await shell(box, `${FIX}; ${claims()}`);
  expect(await chat.stop()).toEqual(blockedWith('The result is: tests show the work'));
});

test.for([
  ['`trust`', true, (box) => box.cli(['trust'])],
  ['a slash command', true, (box) => conversation(box, 'B').slash('other')],
  ['`start`', true, (box) => box.cli(['start', 'other'])],
  ['`run`', true, (box) => runnable({ work: [FINISHES] }, box).run()],
  ['`init` over settings that it did not write', false, (box) => box.cli(['init'])],
  ['a start with other checks', false, (box) => box.cli(['start', 'other', '--verify', 'false'])],
  ['a dry run', false, (box) => box.cli(['run', 'other', '--dry-run'])],
  [
    '`trust`, and then a change',
    false,
    (box) => box.cli(['trust']).then(() => box.write(SETTINGS, { verify: ['true', 'id'] })),
  ],
])("after %s, that ultrawork has the settings' checks is %s", async ([, isTrusted, act]) => {
  const box = sandbox();
  box.write(SETTINGS, { verify: ['true'] });
  await act(box);
  await box.cli(['cancel']);
  const chat = conversation(box);
  // The first call over a blocked loop with checks is refused.
  await keepGoing(chat, 'finish it', 'ultrawork');
  await keepGoing(chat, 'finish it', 'ultrawork');
  const { task, verify, reason } = await box.status();
  expect([task, verify, reason.includes('`omk-ralph trust`')]).toEqual([
    'finish it',
    isTrusted ? ['true'] : [],
    !isTrusted,
  ]);
});

test('`trust` shows every command that it allows', async () => {
  const box = sandbox();
  box.write(SETTINGS, { verify: ['a', 'b'], setup: 'c', after: 'd' });
  expect((await box.cli(['trust'])).stdout).toMatch(/verify: a\n +verify: b\n +setup: c\n +after: d\n$/);
});

test("the model's own arguments cannot loosen the proof", async () => {
  const box = calculator(sandbox());
  box.write(SETTINGS, { verify: ['node --test'] });
  await box.cli(['trust']);
  const chat = conversation(box);
  await keepGoing(chat, 'finish it --allow-old-failures --no-baseline --verify true');
  await shell(box, claims());
  expect([await chat.stop(), runsOf(box)]).toEqual([blockedWith('a check failed'), 2]);
});
