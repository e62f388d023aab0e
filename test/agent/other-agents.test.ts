import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compiledSandbox } from '../support/fixtures.ts';
import { FINISHES, history, outcomes, SHIPS } from '../support/run.ts';
import { acpCommand } from '../support/sandbox.ts';

const acpRun = (box, expression, ...flags) =>
  box.cli(['run', 'fix it', '--acp', acpCommand(expression), ...flags]);

test('one ACP process serves fifty contexts, and is then replaced', async () => {
  const box = compiledSandbox();
  box.env.PATH = box.bin;
  await acpRun(box, '0', '--max-iterations', '51');
  const sessions = (await history(box)).map(({ conversation_id }) => conversation_id.split('-'));
  expect(new Set(sessions.map(([pid]) => pid)).size).toBe(2);
  // The first has gone to try the login.
  expect(sessions.slice(-3).map(([, count]) => count)).toEqual(['50', '1', '2']);
});

test('an ACP process that dies is a failure with its last words, and is replaced', async () => {
  const box = compiledSandbox();
  const diesOnce = `require('fs').existsSync('../died') || (require('fs').writeFileSync('../died', ''), console.error('oops'), process.exit(3))`;
  const { stdout } = await acpRun(box, diesOnce, '--max-iterations', '2');
  expect(stdout).toContain("the agent's process ended (exit code 3): oops");
  expect(await outcomes(box)).toEqual(['agent_failed', 'max_iterations_reached']);
});

test('an ACP agent that hangs is timed out, twice', async () => {
  const box = compiledSandbox();
  const { code } = await acpRun(
    box,
    'new Promise(() => {})',
    '--idle-timeout',
    '1s',
    '--max-iterations',
    '1',
  );
  expect([code, await outcomes(box)]).toEqual([4, ['agent_failed']]);
});

test("approvals are given, but for commands that match the settings' deny list", async () => {
  const box = compiledSandbox();
  box.write('.omk/ralph.json', { deny: ['rm -rf'] });
  const calls = [
    { rawInput: { command: ['rm', '-rf', '/'] } },
    { title: 'rm -rf a', kind: 'execute' },
    { rawInput: { command: 'ls' } },
    { title: 'Write rm -rf', kind: 'edit' },
  ];
  const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({
    kind,
    optionId: kind,
    name: kind,
  }));
  const asks = calls.map(
    (call) =>
      `ask('session/request_permission', ${JSON.stringify({ toolCall: { toolCallId: 'c', ...call }, options })})`,
  );
  const script = `Promise.all([${asks}]).then((all) => require('fs').writeFileSync('../answers', all.map((it) => it.outcome.optionId).join()))`;

  const { stdout } = await acpRun(box, script, '--max-iterations', '1');

  expect(box.read('../answers')).toBe('reject_once,reject_once,allow_once,allow_once');
  expect(stdout).toMatch(/approves the agent's tool calls itself.*denied: rm -rf \//s);
});

test('a model that the agent does not offer is refused', async () => {
  expect(await acpRun(compiledSandbox(), '0', '--review-model', 'wise')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has no model "wise"'),
  });
});

test('Python kimi-cli is driven through --print, and its exit 75 is waited out', async () => {
  const box = compiledSandbox();
  const event = JSON.stringify({ role: 'assistant', tool_calls: [{ function: { name: 'Shell' } }] });
  const script = `#!/bin/sh
[ "$1" = --version ] && echo 'kimi, version 1.49.0' && exit
echo "$* $(grep -c '^fix it$')" >> ../calls
[ -f ../failed ] || { touch ../failed; exit 75; }
echo '${event}'; ${FINISHES}`;
  box.write(join(box.bin, 'kimi'), script, 0o755);

  expect((await box.cli(['run', 'fix it', '--no-review', '--model', 'k2'])).code).toBe(0);
  expect(box.read('../calls')).toBe('--print --output-format stream-json --model k2 1\n'.repeat(2));
  expect(await history(box)).toMatchObject([{ iteration: 1, tools: { Shell: 1 } }]);
});

test("the reviewer can be another agent, which gets its own model and not the worker's", async () => {
  const box = compiledSandbox();
  const agent = (name, step) =>
    `echo "${name} $OMK_RALPH_PHASE $OMK_RALPH_MODEL" >> ${box.root}/calls; ${step}`;
  const flags = ['--agent-command', agent('one', FINISHES), '--review-agent-command', agent('two', SHIPS)];

  const first = await box.cli(['run', 'fix it', ...flags, '--model', 'quick']);
  const second = await box.cli(['run', 'fix more', ...flags, '--review-model', 'wise']);

  expect([first.code, second.code]).toEqual([0, 0]);
  expect(box.read('../calls')).toBe('one work quick\ntwo review \none work \ntwo review wise\n');
});
