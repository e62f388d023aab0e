import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CONTINUE, END } from '../support/fixtures.ts';
import { KIMI, setUpKimi } from '../support/kimi.ts';
import { CLAIM, obedientAgent, QUIT } from '../support/obedient-agent.ts';
import { SUMMARY, write } from '../support/scripted-agent.ts';
import { NODE, native, system, WINE } from './system.ts';

/** Wine cannot set these on a socket. */
const NO_KEEP_ALIVE = "require('net').Socket.prototype.setKeepAlive = function () { return this; };";

// Elsewhere test/host has the real Kimi.
test.runIf(WINE)('`kimi -p` is carried past a stop and a false claim to a checked finish', async () => {
  const { box, env, run, cli, program, status } = system();
  const plan = [write('a.txt', '1'), QUIT, CLAIM, write('tax.txt', '20'), CLAIM];
  const { model } = await setUpKimi(box, NODE, obedientAgent(plan));
  Object.assign(
    env,
    Object.fromEntries(Object.entries(box.env).filter(([name]) => name.startsWith('KIMI_'))),
  );
  box.write('../keep-alive.cjs', NO_KEEP_ALIVE);
  program('kimi', native(KIMI));
  expect(await cli('install')).toMatchObject({ code: 0 });

  const prompt = '/skill:omk-ralph add the tax --verify "test -f tax.txt"';
  const { stdout } = await run(NODE, [
    '--require',
    native(join(box.root, 'keep-alive.cjs')),
    native(KIMI),
    '-p',
    prompt,
  ]);

  expect([stdout, model.heard(CONTINUE).length, model.heard(END).length]).toEqual([
    expect.stringContaining(SUMMARY),
    2,
    1,
  ]);
  expect(await status()).toMatchObject({ status: 'done', verified: true });
});
