import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { commitAll, story } from '../support/backlog.ts';
import { history, REVIEW, survivors } from '../support/run.ts';
import { until } from '../support/sandbox.ts';
import { bash, claimDone, SUMMARY, scriptedAgent, write } from '../support/scripted-agent.ts';
import { bareKimi, kimiTest, kimiWithRalph, terminalTest } from './real-kimi.ts';

const verdict = (decision, feedback) =>
  write(REVIEW, JSON.stringify({ decision, assessment: 'Read', feedback, evidence: ['sum.txt'] }));
const ENDS = { text: 'That is all.' };
const isReviewers = ({ context }) => context.startsWith('You are an independent reviewer');

/** The conversation's agent follows `plan`, and the reviewer gives `replies`. */
function withReviewer(plan, replies) {
  const agent = scriptedAgent(plan);
  return (request) => (isReviewers(request) ? (replies.shift() ?? ENDS) : agent(request));
}

kimiTest("a conversation's claim is sent back by a second Kimi, and then ships", async () => {
  const plan = ['6', '5'].flatMap((sum) => [{ ...write('sum.txt', sum), keepsGoing: true }, claimDone()]);

  const replies = [
    bash('echo "SUM $(cat sum.txt)"; rm sum.txt'),
    verdict('REVISE', 'It is 6.'),
    ENDS,
    verdict('SHIP'),
  ];
  const { box, kimi, model } = await kimiWithRalph(withReviewer(plan, replies));

  const { stdout } = await kimi.print('/skill:omk-ralph make the sum 5 --review');

  expect([stdout, box.read('sum.txt')]).toEqual([expect.stringContaining(SUMMARY), '5']);
  expect([model.heard('SUM 6').length, model.heard('sent the last "done" back').length]).toEqual([1, 1]);
  const status = await box.status();
  const counted = model.requests.findLastIndex(({ news }) => news.includes('has accepted your work'));
  expect(status).toMatchObject({ status: 'done', reviewed: true, usage: { output: 50 * counted } });
  expect((await history(box)).reduce((sum, { usage }) => sum + usage.output, 0)).toBe(status.usage.output);
});

kimiTest('without a sandbox, that reviewer can only read', async () => {
  const replies = [
    () => bash(`touch ${box.root}/ran`),
    () => write(box.path('../written'), 'x'),
    () => ({ tools: [['Read', { path: 'sum.txt' }]] }),
    () => verdict('SHIP'),
  ];
  const agent = scriptedAgent([write('sum.txt', 'FIVE'), claimDone()]);
  const { box, kimi, model } = await kimiWithRalph((request) =>
    isReviewers(request) ? (replies.shift()?.() ?? ENDS) : agent(request),
  );
  for (const program of ['bwrap', 'perl']) box.write(join(box.bin, program), '#!/bin/sh\nexit 1', 0o755);

  await kimi.print('/skill:omk-ralph make the sum 5 --review');

  expect([box.exists('../ran'), box.exists('../written'), (await box.status()).reviewed]).toEqual([
    false,
    false,
    true,
  ]);
  expect(model.requests.filter(isReviewers)[3].news).toContain('FIVE');
});

terminalTest('in the terminal, the footer shows a review, and Esc ends it', async () => {
  const { box, kimi } = await kimiWithRalph(withReviewer([claimDone()], [bash('sleep 300')]));
  const terminal = await kimi.terminal('--auto');
  await terminal.type('/skill:ultrawork make the sum 5');
  await until(() => survivors(box).length > 0);
  await terminal.waitFor('a second agent is reviewing');

  terminal.press('Escape');

  await until(() => survivors(box).length === 0);
  expect(await box.status()).toMatchObject({ paused: true, reviewed: false });
});

const MCP_SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = method === 'initialize'
    ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'mine', version: '1' } }
    : { tools: [{ name: 'look', inputSchema: { type: 'object' } }] };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`;

async function backlogWithKimi(files = {}) {
  const setup = await bareKimi(({ news }) => {
    if (news.startsWith('You are the worker'))
      return {
        delayMs: 0,
        tools: [...bash('git status -s --ignored > seen$RANDOM').tools, ...claimDone().tools],
      };
    return { delayMs: 0, ...(news.startsWith('You are an independent') ? verdict('SHIP') : ENDS) };
  });
  const { box } = setup;
  box.git('init', '-q');
  box.git('config', 'user.name', 'Bo');
  box.git('config', 'user.email', 'bo@example.com');
  commitAll(box, 'Plan', { ...files, 'prd.json': { userStories: [story('A'), story('B')] } });
  return setup;
}

kimiTest("in a copy, calls are lean, keep the user's MCP tools, and leave nothing of ours", async () => {
  const { box, kimi, model } = await backlogWithKimi();
  box.write(`${box.home}/.kimi-code/mcp.json`, {
    mcpServers: { mine: { command: process.execPath, args: ['-e', MCP_SERVER] } },
  });
  box.write(kimi.config, `default_plan_mode = true\n${box.read(kimi.config)}`);

  expect((await box.cli(['run', '--backlog'])).code).toBe(0);

  const [reviews, works] = [true, false].map((it) =>
    model.requests.filter((request) => isReviewers(request) === it),
  );
  const offers = (requests, tool) => [...new Set(requests.map(({ tools }) => tools.includes(tool)))];
  expect(['CreateGoal', 'Agent', 'mcp__mine__look'].map((tool) => offers(works, tool))).toEqual([
    [false],
    [true],
    [true],
  ]);
  expect(['Agent', 'Bash', 'mcp__mine__look'].map((tool) => offers(reviews, tool))).toEqual([
    [false],
    [true],
    [true],
  ]);
  const seen = readdirSync(box.project)
    .filter((name) => name.startsWith('seen'))
    .map(box.read);
  expect([seen.length, seen.join() + box.git('log', '--stat')]).toEqual([
    2,
    expect.not.stringContaining('kimi'),
  ]);
});

kimiTest("the user's own main agent stays as it is", async () => {
  const own = '---\nname: agent\ndescription: Mine\noverride: true\n---\nOWN RULES\n';
  const { box, model } = await backlogWithKimi({ '.agents/agents/main.md': own });
  await box.cli(['run', '--backlog', '--once', '--no-review']);
  expect(model.requests[0].system).toContain('OWN RULES');
});

kimiTest(
  "in the checkout, Kimi's question is a blocker, and a Kimi with no login is refused at once",
  async () => {
    const options = ['Postgres', 'SQLite'].map((label) => ({ label, description: label }));
    const asks = {
      tools: [['AskUserQuestion', { questions: [{ question: 'Which database?', header: 'DB', options }] }]],
    };
    const { box, kimi } = await bareKimi(() => asks);

    expect((await box.cli(['run', 'fix it', '--no-review'])).code).toBe(3);
    expect(box.state().blocker_reason).toBe('The agent asks: Which database? (Postgres / SQLite)');

    box.write(kimi.config, '');
    const refused = await box.cli(['run', 'fix more', '--detach']);
    expect([refused.code, refused.stderr, box.state().task]).toEqual([
      1,
      expect.stringContaining('kimi login'),
      'fix it',
    ]);
  },
);
