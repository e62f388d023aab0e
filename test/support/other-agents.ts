import { once } from 'node:events';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';

/** Each reply has used 1,000 prompt tokens, of which 600 were cached, and 50 of output. */
const APIS = {
  '/v1/messages': ({ command, text }) => [
    {
      type: 'message_start',
      message: {
        id: `reply_${Math.random()}`,
        role: 'assistant',
        model: 'm',
        content: [],
        usage: { input_tokens: 400, cache_read_input_tokens: 600, output_tokens: 0 },
      },
    },
    {
      type: 'content_block_start',
      index: 0,
      content_block: command
        ? { type: 'tool_use', id: `call_${Date.now()}`, name: 'Bash', input: {} }
        : { type: 'text', text: '' },
    },
    {
      type: 'content_block_delta',
      index: 0,
      delta: command
        ? { type: 'input_json_delta', partial_json: JSON.stringify({ command }) }
        : { type: 'text_delta', text },
    },
    { type: 'content_block_stop', index: 0 },
    {
      type: 'message_delta',
      delta: { stop_reason: command ? 'tool_use' : 'end_turn' },
      usage: { output_tokens: 50 },
    },
    { type: 'message_stop' },
  ],
  '/v1/responses': ({ command, text }) => [
    {
      type: 'response.output_item.done',
      item: command
        ? {
            type: 'function_call',
            call_id: `call_${Date.now()}`,
            name: 'exec_command',
            arguments: JSON.stringify({ cmd: command }),
          }
        : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] },
    },
    {
      type: 'response.completed',
      response: {
        id: 'reply',
        usage: {
          input_tokens: 1000,
          input_tokens_details: { cached_tokens: 600 },
          output_tokens: 50,
          total_tokens: 1050,
        },
      },
    },
  ],
  ':streamGenerateContent': ({ command, text }) => [
    {
      candidates: [
        {
          content: {
            role: 'model',
            parts: [command ? { functionCall: { name: 'run_shell_command', args: { command } } } : { text }],
          },
          finishReason: 'STOP',
        },
      ],
      usageMetadata: { promptTokenCount: 1000, cachedContentTokenCount: 600, candidatesTokenCount: 50 },
    },
  ],
};

/**
 * Puts the real Claude, Codex and Gemini of the npm prefix `folder` on the box's PATH, talking to a scripted model.
 * Each request that offers tools takes the next of `replies`: `{ command }`, `{ text }` or `{ status, message }`.
 */
export async function setUpOtherAgents(box, folder, node, replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const path = request.url.split('?')[0];
    const api = APIS[Object.keys(APIS).find((ending) => path.endsWith(ending))];
    if (!api) return response.writeHead(404).end();
    const hasTools = /"name":"(Bash|exec_command|run_shell_command)"/.test(body);
    if (hasTools) requests.push({ path, body });
    const reply = (hasTools && (await replies(body))) || { text: 'That is all.' };
    if (reply.status) {
      response.writeHead(reply.status, { 'content-type': 'application/json', 'x-should-retry': 'false' });
      return response.end(JSON.stringify({ error: { code: reply.status, message: reply.message ?? 'No' } }));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api(reply))
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  box.onDispose(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  // Codex's sandbox needs helper programs, which it will not put in the system's temporary folder.
  box.write('../tmp/.keep', '');
  Object.assign(box.env, {
    PATH: [box.bin, dirname(node), join(folder, 'node_modules/.bin'), box.env.PATH].join(':'),
    TMPDIR: join(box.root, 'tmp'),
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'none',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: 'none',
  });
  box.write(join(box.home, '.claude/settings.json'), {});
  box.write(join(box.home, '.gemini/settings.json'), {
    security: { auth: { selectedType: 'gemini-api-key' } },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 1 },
    model: { name: 'gemini-3-flash-preview' },
  });
  box.write(
    join(box.home, '.codex/config.toml'),
    `model = "m"
model_provider = "local"
chatgpt_base_url = "${url}"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }
model_providers.local = { name = "local", base_url = "${url}/v1", wire_api = "responses", request_max_retries = 0, stream_max_retries = 0 }
`,
  );
  return { requests };
}
