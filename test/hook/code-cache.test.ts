import { readdirSync, readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { blockedWith, startedLoop } from '../support/conversation.ts';
import { CONTINUE } from '../support/fixtures.ts';

test('V8 accepts the cache, and one that is damaged or outdated is replaced', async () => {
  const { box, chat } = await startedLoop();
  const folder = `${box.ralphHome}/cache`;
  const [name] = readdirSync(folder);
  const stats = () => statSync(`${folder}/${name}`);
  const { ino } = stats();

  expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
  expect(stats().ino).toBe(ino);

  box.write(`${folder}/${name}`, readFileSync(`${folder}/${name}`).fill(0, 8192, 12_288));
  box.write(`${folder}/older-build`, '');
  expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
  expect(readdirSync(folder)).toEqual([name]);
  expect(stats().ino).not.toBe(ino);
});
