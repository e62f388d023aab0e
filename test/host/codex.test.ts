import { once } from 'node:events';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { readOurs, repository } from '../support/fixtures.ts';
import { claims, SHIPS } from '../support/run.ts';

// Codex is 400 MB, so it is not a dependency. OMK_TEST_CODEX names its `codex` program.
const codex = process.env.OMK_TEST_CODEX;

/** Codex speaks only the Responses API. Each prompt gets one command, and then a last word. */
async function startResponsesModel(box, commands) {
  const prompts = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.url !== '/v1/responses') return response.writeHead(404).end();
    const isFirst = !body.includes('"function_call_output"');
    if (isFirst) prompts.push(body);
    const item = isFirst
      ? {
          type: 'function_call',
          call_id: 'call',
          name: 'exec_command',
          arguments: JSON.stringify({ cmd: commands.shift() }),
        }
      : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'That is all.' }] };
    const events = [
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: 'reply' } },
    ];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  box.onDispose(() => server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, prompts };
}

test.skipIf(!codex)("the manual's Codex recipe works through a task and its review", async () => {
  const box = repository();
  const { url, prompts } = await startResponsesModel(box, [`echo 5 > sum.txt; ${claims()}`, SHIPS]);
  // Its sandbox needs helper programs, which it will not put in the system's temporary folder.
  box.write('../tmp/.keep', '');
  Object.assign(box.env, {
    PATH: [dirname(codex), dirname(process.execPath), box.env.PATH].join(':'),
    TMPDIR: join(box.root, 'tmp'),
  });
  box.write(
    join(box.home, '.codex/config.toml'),
    `model = "m"
model_provider = "local"
chatgpt_base_url = "${url}"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }
model_providers.local = { name = "local", base_url = "${url}/v1", wire_api = "responses" }
`,
  );
  box.write('AGENTS.md', 'RUN THE LINTER');
  const [, recipe] = /--agent-command '(codex [^']*)'/.exec(readOurs('docs/runner.md'));

  const { code, stdout } = await box.cli([
    'run',
    'fix the sum',
    '--verify',
    'grep 5 sum.txt',
    '--agent-command',
    recipe,
    '--max-iterations',
    '1',
  ]);

  expect([code, stdout]).toEqual([0, expect.stringContaining('Checks passed; the reviewer shipped it')]);
  expect(prompts).toEqual([
    expect.stringContaining('You are the worker'),
    expect.stringContaining('independent reviewer'),
  ]);
});
