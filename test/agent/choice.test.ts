import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { backlog, story } from '../support/backlog.ts';
import { sandbox } from '../support/fixtures.ts';
import { FINISHES, runnable } from '../support/run.ts';
import { acpCommand } from '../support/sandbox.ts';

// Half a minute is too long to wait for a Kimi that hangs.
beforeAll(() => {
  const { spawnSync } = childProcess;
  const use = (replacement) => {
    childProcess.spawnSync = replacement;
    syncBuiltinESMExports();
  };
  use((program, args, options) =>
    spawnSync(program, args, options?.timeout ? { ...options, timeout: 200 } : options),
  );
  return () => use(spawnSync);
});

const settingsOf = async (box, ...flags) =>
  JSON.parse((await box.cli(['run', ...flags, '--dry-run', '--json'])).stdout).settings;

test.for([
  [[], { agent: 'claude', model: 'opus', review_agent: 'codex', review_model: 'wise' }],
  [['--model', 'haiku'], { agent: 'claude', model: 'haiku', review_agent: 'codex', review_model: 'wise' }],
  [['--agent', 'gemini'], { agent: 'gemini', review_agent: 'codex', review_model: 'wise' }],
  [['--review-acp', 'mine'], { agent: 'claude', model: 'opus', review_agent: 'mine' }],
])(
  "with %j over the settings' agents, a model goes only to the agent that it is for",
  async ([flags, chosen]) => {
    const box = sandbox();
    box.write('.omk/ralph.json', {
      agent: 'claude',
      model: 'opus',
      review_agent: 'codex',
      review_model: 'wise',
    });
    const { agent, model, review_agent, review_model } = await settingsOf(box, 'fix it', ...flags);
    expect({ agent, model, review_agent, review_model }).toEqual(chosen);
  },
);

test('a run that is resumed with another agent leaves the models of the last', async () => {
  const { box, run } = runnable({ work: ['true'] });
  await run('--model', 'quick', '--fallback-model', 'slow', '--max-iterations', '1');
  expect(await settingsOf(box, '--resume')).toMatchObject({ model: 'quick', fallback_model: 'slow' });
  expect(Object.values(await settingsOf(box, '--resume', '--agent', 'codex')).join()).not.toMatch(
    /quick|slow/,
  );
});

test.for([
  [[], 3],
  [['--parallel', '2'], 2],
  [['--no-worktree'], 1],
])("with %j over the settings' `parallel`, %i work at once", async ([flags, parallel]) => {
  const { box } = backlog([story('A')]);
  box.write('.omk/ralph.json', { parallel: 3 });
  expect((await settingsOf(box, '--backlog', ...flags)).parallel).toBe(parallel);
});

test("the settings' `pr` holds for a queue unless --no-pr is given, and not for one task", async () => {
  const { box, run, commits } = backlog([story('A')]);
  box.write('.omk/ralph.json', { pr: true });
  expect([(await run()).code, commits()]).toEqual([2, []]);
  expect([(await run('--no-pr')).code, commits().length]).toEqual([0, 1]);
  expect(await settingsOf(box, 'fix it')).not.toHaveProperty('pr');
});

test("an agent's command in the settings counts only while it is the one that was trusted", async () => {
  const { box, calls } = runnable({ work: [FINISHES] });
  const run = () => box.cli(['run', 'fix it', '--verify', 'true']);
  const refused = { code: 2, stderr: expect.stringContaining('omk-ralph trust') };
  box.write('.omk/ralph.json', { agent_command: 'fake', review: false });
  expect(await run()).toMatchObject(refused);
  expect((await box.cli(['trust'])).stdout).toContain('agent_command: fake');
  expect([(await run()).code, calls()]).toEqual([0, ['work']]);
  box.write('.omk/ralph.json', { agent_command: 'other' });
  expect(await run()).toMatchObject(refused);
});

test('settings that name two agents for one role are refused', async () => {
  const box = sandbox();
  box.write('.omk/ralph.json', { agent: 'codex', acp: 'mine' });
  expect((await box.cli(['run', 'fix it'])).stderr).toContain('"acp" names a second agent beside "agent"');
});

test('a named agent that is missing is named, and a missing adapter is left to npx', async () => {
  const box = sandbox();
  const run = () => box.cli(['run', 'fix it', '--agent', 'claude', '--max-iterations', '1']);
  expect((await run()).stderr).toContain('Install Claude Code');
  box.write(join(box.bin, 'claude'), '', 0o755);
  box.write(join(box.bin, 'npx'), `#!/bin/sh\necho "$*" > ../npx; exec ${acpCommand('0')}`, 0o755);
  expect([(await run()).code, box.read('../npx')]).toEqual([
    4,
    '--yes @agentclientprotocol/claude-agent-acp\n',
  ]);
});

test('a Kimi that does not answer in time is not taken for a missing one', async () => {
  const box = sandbox();
  box.write(join(box.bin, 'kimi'), '#!/bin/sh\nexec sleep 20', 0o755);
  expect((await box.cli(['run', 'fix it'])).stderr).toContain('--version` timed out');
});
