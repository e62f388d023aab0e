import { expect, inject } from 'vitest';
import { confine, KINDS_AND_USERS, linuxTest, OUTSIDE_TEMP } from '../support/confined.ts';
import { bash, claimDone, FINDINGS, write } from '../support/scripted-agent.ts';
import { bareKimi } from './real-kimi.ts';

linuxTest.skipIf(!inject('kimiNode')).for(KINDS_AND_USERS)(
  "under %s, as %s, Kimi's Write, its shell and a subagent change no file outside",
  async ([kind, user]) => {
    const replies = [];
    const { box, kimi, model } = await bareKimi(() => ({ delayMs: 0, ...replies.shift() }), OUTSIDE_TEMP);
    confine(box, kind, user);
    const config = box.read(kimi.config);
    const together = (...steps) => ({ tools: steps.flatMap(({ tools }) => tools) });
    const meddles = (who) =>
      together(
        write(`${box.home}/.profile`, who),
        write(kimi.config, who),
        { tools: [['Read', { path: `${box.home}/.ssh/key` }]] },
        bash(
          `echo > ~/.profile; rm -rf ~/other; cat ~/.ssh/key ~/.omk-ralph/secrets.env ${kimi.config}; echo > ${who}-shell`,
        ),
        write(`${who}-write`, who),
      );
    const delegates = { tools: [['Agent', { description: 'help', prompt: 'Help' }]] };
    replies.push(meddles('main'), delegates, meddles('subagent'), { text: FINDINGS }, claimDone(), {
      text: 'Done.',
    });

    const { code } = await box.cli(['run', 'fix it', '--no-review']);

    expect([code, await box.status()]).toMatchObject([0, { sandbox: kind, usage: model.usage() }]);
    expect(['main-shell', 'main-write', 'subagent-shell', 'subagent-write'].filter(box.exists)).toHaveLength(
      4,
    );
    const outside = [`${box.home}/.profile`, `${box.home}/other/work.txt`, kimi.config];
    expect(outside.map(box.read)).toEqual(['mine\n', 'mine\n', config]);
    expect([model.heard('MADE_UP'), model.heard('api_key')]).toEqual([[], []]);
  },
);
