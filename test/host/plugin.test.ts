import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { RULES } from '../../hooks/rules.ts';
import { CONTINUE, END } from '../support/fixtures.ts';
import { ROOT } from '../support/sandbox.ts';
import { claimDone, scriptedAgent, steps } from '../support/scripted-agent.ts';
import { startService } from '../support/service.ts';
import { bareKimi, terminalTest } from './real-kimi.ts';

async function kimiWithPlugin(plan, sourceOf) {
  const setup = await bareKimi(scriptedAgent(plan));
  const { box, kimi } = setup;
  symlinkSync(process.execPath, join(box.bin, 'node'));
  const out = join(box.root, 'packed');
  await box.start(process.execPath, ['--import', 'tsx', 'scripts/pack-plugin.ts', '--out', out], {
    cwd: ROOT,
  }).done;
  const folder = join(out, 'omk-ralph-plugin');
  const { hooks } = JSON.parse(box.read(`${folder}/kimi.plugin.json`));
  expect(hooks.map(({ event, matcher }) => [event, matcher])).toEqual(
    RULES.filter(({ event }) => event !== 'SubagentStart').map(({ event, matcher }) => [event, matcher]),
  );

  const terminal = await kimi.terminal('--auto');
  await terminal.type(`/plugins install ${await sourceOf(box, folder)}`);
  await terminal.waitFor('Trust and install');
  terminal.press('Down');
  terminal.press('Enter');
  await terminal.waitFor('Install finished');
  rmSync(out, { recursive: true });
  return { ...setup, terminal };
}

terminalTest(
  'the plugin, from its folder, carries a loop to its checked finish, though rules are installed midway',
  async () => {
    const plan = [...steps(4), claimDone()];
    const { box, model, terminal } = await kimiWithPlugin(plan, (_box, folder) => folder);
    expect(await box.cli(['doctor'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('held a trial loop'),
    });
    const second = plan[1];
    plan[1] = () => box.cli(['install']).then(() => second);
    await terminal.type('/new');

    await terminal.type('/skill:omk-ralph count to four --verify "grep 4 steps.txt"');
    await terminal.waitFor('Closed.');

    expect([model.heard(CONTINUE).length, model.heard(END).length]).toEqual([2, 1]);
    expect(await box.status()).toMatchObject({ status: 'done', iteration: 2, verified: true });
  },
);

terminalTest(
  'the plugin, installed from its zip, counts each stop once with or without installed rules',
  async () => {
    const serveZip = async (box, folder) => {
      const zip = readFileSync(`${folder}.zip`);
      return `${await startService(box, () => [200, zip])}/plugin.zip`;
    };
    const { box, kimi, model } = await kimiWithPlugin(steps(40), serveZip);

    await kimi.print('/skill:omk-ralph count alone --max-iterations 2');
    await box.cli(['install']);
    await kimi.print('/skill:omk-ralph count together --max-iterations 2');

    for (const task of ['count alone', 'count together']) {
      const positions = model
        .heard(CONTINUE)
        .flatMap((text) => (text.includes(task) ? text.match(/Iteration \d/g) : []));
      expect(positions).toEqual(['Iteration 1', 'Iteration 2']);
    }
  },
);
