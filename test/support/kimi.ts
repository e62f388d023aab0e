import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { ROOT, shellQuote } from './sandbox.ts';
import { startModel } from './scripted-model.ts';
import { openTmux } from './tmux.ts';

/** OMK_TEST_KIMI is the folder of another version's package. */
const PACKAGE = process.env.OMK_TEST_KIMI ?? join(ROOT, 'node_modules/@moonshot-ai/kimi-code');
export const KIMI_VERSION = JSON.parse(readFileSync(join(PACKAGE, 'package.json'), 'utf8')).version;
export const KIMI = join(PACKAGE, 'dist/main.mjs');
const CACHE_COMPILES = join(import.meta.dirname, 'cache-compiles.cjs');

const LATE_STOP = join(import.meta.dirname, 'late-stop.cjs');

/** Puts the real Kimi Code on the sandbox's PATH, talking to a scripted model. */
export async function setUpKimi(box, node, script, { cachesCompiles = true, terminalSize } = {}) {
  const model = await startModel(script);
  box.onDispose(model.close);
  Object.assign(box.env, {
    KIMI_DISABLE_TELEMETRY: '1',
    KIMI_CODE_NO_AUTO_UPDATE: '1',
    KIMI_LOOP_MAX_ATTEMPTS_PER_STEP: '1',
  });
  const kimi = join(box.bin, 'kimi');
  const preloads = [cachesCompiles && CACHE_COMPILES, box.env.LATE_STOP && LATE_STOP].filter(Boolean);
  const command = [node, ...preloads.flatMap((file) => ['--require', file]), KIMI];
  const config = join(box.home, '.kimi-code/config.toml');
  box.write(kimi, `#!/bin/sh\nexec ${command.map(shellQuote).join(' ')} "$@"\n`, 0o755);
  box.write(
    config,
    `default_model = "m"

[providers.local]
type = "openai"
base_url = "${model.url}"
api_key = "none"

[models.m]
provider = "local"
model = "m"
max_context_size = 262144
`,
  );
  return {
    model,
    config,
    start: (...args) => box.start(kimi, args),
    print: (prompt, ...flags) => box.start(kimi, [...flags, '-p', prompt]).done,
    terminal: (...flags) => openTerminal(box, [kimi, ...flags], terminalSize),
    editor: () => openEditor(box, kimi),
  };
}

async function openTerminal(box, command, size) {
  const terminal = openTmux(box, command, size);
  await terminal.waitFor('Trust this folder');
  terminal.press('Enter');
  await terminal.waitFor('context:');
  return terminal;
}

/** Speaks ACP as an editor does, to a Kimi process that runs outside the project. */
async function openEditor(box, kimi) {
  const child = spawn(kimi, ['acp'], { cwd: box.home, env: box.env, stdio: ['pipe', 'pipe', 'ignore'] });
  box.onDispose(() => child.kill('SIGKILL') && once(child, 'close'));
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const waiting = [];
  const call = (method, params) =>
    new Promise((resolve, reject) => send({ id: waiting.push({ resolve, reject }) - 1, method, params }));
  const editor = {
    approves: () => true,
    /** All that the editor has been given to show of the agent's words. */
    shown: '',
    async conversation() {
      const { sessionId } = await call('session/new', { cwd: box.project, mcpServers: [] });
      return {
        id: sessionId,
        say: (text) => call('session/prompt', { sessionId, prompt: [{ type: 'text', text }] }),
      };
    },
  };
  createInterface({ input: child.stdout }).on('line', (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (params?.update?.sessionUpdate === 'agent_message_chunk') editor.shown += params.update.content.text;
    if (method === 'session/request_permission') {
      const kind = editor.approves(params.toolCall) ? 'allow_once' : 'reject_once';
      const { optionId } = params.options.find((option) => option.kind === kind);
      send({ id, result: { outcome: { outcome: 'selected', optionId } } });
    } else if (error) waiting[id].reject(new Error(error.message));
    else if (!method) waiting[id].resolve(result);
  });
  await call('initialize', { protocolVersion: 1, clientCapabilities: {} });
  return editor;
}
