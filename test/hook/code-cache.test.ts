import { readdirSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { blockedWith, startedLoop } from '../support/conversation.ts';
import { CONTINUE } from '../support/fixtures.ts';

test('V8 accepts the cache, and one that is cut off or outdated is replaced', async () => {
  const { box, chat } = await startedLoop();
  const folder = `${box.ralphHome}/cache`;
  const [name] = readdirSync(folder);
  const stats = () => statSync(`${folder}/${name}`);
  const { ino, size } = stats();

  expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
  expect(stats().ino).toBe(ino);

  box.write(`${folder}/${name}`, 'cut off');
  box.write(`${folder}/older-build`, '');
  expect(await chat.stop()).toEqual(blockedWith(CONTINUE));
  expect(readdirSync(folder)).toEqual([name]);
  expect(stats().size).toBeGreaterThan(size / 2);
});
