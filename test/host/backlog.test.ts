import { expect } from 'vitest';
import { story } from '../support/backlog.ts';
import { QUERY, startJira } from '../support/jira.ts';
import { REVIEW } from '../support/run.ts';
import { bash, claimDone, write } from '../support/scripted-agent.ts';
import { bareKimi, kimiTest } from './real-kimi.ts';

const SHIPS = write(REVIEW, JSON.stringify({ decision: 'SHIP', assessment: 'Read', evidence: ['the diff'] }));

const STORIES = [
  story('A', { dependsOn: ['B'], validationCommand: 'ls A.txt B.txt' }),
  story('B', { validationCommand: 'ls B.txt' }),
];
const PLANS = write(
  '.omk/state/ralph-plan.json',
  JSON.stringify({ stories: STORIES.map((it) => ({ ...it, acceptanceCriteria: ['it is there'] })) }),
);

function buildsAndShips({ news }) {
  const id = /^You are the worker.*?<task>\n([\w-]+):/s.exec(news)?.[1];
  if (id)
    return {
      tools: [...bash(`env > ~/env; echo ${id} > ${id}.txt`).tools, ...claimDone().tools],
      delayMs: 0,
    };
  if (news.startsWith('You are the planner')) return { ...PLANS, delayMs: 0 };
  return {
    ...(/^You are (an independent|the critic)/.test(news) ? SHIPS : { text: 'That is all.' }),
    delayMs: 0,
  };
}

async function repositoryWithKimi() {
  const { box } = await bareKimi(buildsAndShips);
  box.git('init', '-q');
  box.write(`${box.home}/.gitconfig`, '[user]\nname = Bo\nemail = bo@example.com\n');
  return box;
}

kimiTest('a Jira ticket runs to a reviewed commit and to Done', async () => {
  const box = await repositoryWithKimi();
  box.git('commit', '-qm', 'Begin', '--allow-empty');
  const { tickets } = await startJira(box, [{}]);

  expect((await box.cli(['run', '--jira', QUERY, '--verify', 'ls APP-1.txt'])).code).toBe(0);

  expect(box.git('log', '-1', '--format=%s')).toBe('APP-1: Build 1\n');
  expect(tickets[0].moves).toEqual(['In Progress', 'Done']);
  expect(JSON.stringify(tickets[0].comments)).toMatch(/ls APP-1.txt: passed.*independent review/);
  expect(box.read(`${box.home}/env`)).toContain('OMK_RALPH=0');
  expect(box.read(`${box.home}/env`)).not.toContain('JIRA');
});

kimiTest('a request goes through plan and run --backlog to a commit for each story', async () => {
  const box = await repositoryWithKimi();
  box.git('commit', '-qm', 'Begin', '--allow-empty');

  expect((await box.cli(['plan', 'Two files'])).stdout).toMatch(/Tokens: \d.*A: ls A.txt B.txt/s);
  expect((await box.cli(['run', '--backlog'])).code).toBe(0);

  expect(box.git('log', '--reverse', '--format=%s')).toBe('Begin\nB: Build B\nA: Build A\n');
  expect(box.git('status', '--porcelain', '-uall')).toBe('?? .omk/specs/two-files.md\n');
});

kimiTest(
  'Kimi calls the MCP server that install --mcp registers, and uninstall leaves the others',
  async () => {
    const replies = [{ tools: [['mcp__omk-ralph__story_add', { title: 'Export' }]] }, { text: 'Added.' }];
    const { box, kimi, model } = await bareKimi(() => replies.shift());
    const file = `${box.home}/.kimi-code/mcp.json`;
    const theirs = `${JSON.stringify({ mcpServers: { other: { command: 'false', enabled: false } } }, null, 4)}\n`;
    box.write(file, theirs);
    await box.cli(['install', '--mcp']);

    await kimi.print('add a story');

    expect(model.heard('US-001')).toHaveLength(1);
    expect(box.read('prd.json')).toContain('"title": "Export"');
    await box.cli(['uninstall']);
    expect(box.read(file)).toBe(theirs);
  },
);
