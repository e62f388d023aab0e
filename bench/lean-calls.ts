import { REVIEW_PATH } from '../src/base/paths.ts';
import { setUpKimi } from '../test/support/kimi.ts';
import { findKimiNode } from '../test/support/kimi-node.ts';
import { bash, claimDone, write } from '../test/support/scripted-agent.ts';
import { expectCode, inSandbox } from './measure.ts';

const SHIPS = write(REVIEW_PATH, '{"decision":"SHIP","assessment":"Fine","evidence":["read"]}');
const ROLES = [
  ["Kimi's own", 'Say hello', 1],
  ['A worker', 'You are the worker', 0.75],
  ['A reviewer', 'You are an independent reviewer', 0.5],
] as const;

/** The size of the first request of each, prompt and all. */
export function leanCalls() {
  return inSandbox(async (box) => {
    const { model, print } = await setUpKimi(box, findKimiNode().node, ({ news }) => {
      if (news.startsWith(ROLES[1][1]))
        return { tools: [...bash('echo x > work').tools, ...claimDone().tools] };
      return news.startsWith(ROLES[2][1]) ? SHIPS : { text: 'That is all.' };
    });
    box.git('init', '-q');
    box.git('config', 'user.name', 'Bo');
    box.git('config', 'user.email', 'bo@example.com');
    box.write('prd.json', { userStories: [{ id: 'A', title: 'Build A', passes: false }] });
    box.git('add', '.');
    box.git('commit', '-qm', 'Plan');
    await print(ROLES[0][1]);
    expectCode(0, await box.cli(['run', '--backlog']));

    const firstOf = (opening: string) => model.requests.find(({ news }) => news.startsWith(opening));
    return ROLES.map(([name, opening, budget]) => {
      const { tools, bytes } = firstOf(opening);
      const ratio = Number((bytes / firstOf(ROLES[0][1]).bytes).toFixed(2));
      return { case: name, tools: tools.length, bytes, ratio, budget };
    });
  });
}
