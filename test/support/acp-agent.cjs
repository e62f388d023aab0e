// An ACP agent that is not Kimi. Its argument is a JavaScript expression to run for each prompt.
// With `logged-out` after that, it opens no session.
const { appendFileSync } = require('node:fs');
const { createInterface } = require('node:readline');

const send = (message) =>
  new Promise((resolve) =>
    process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`, resolve),
  );
const waiting = [];
let sessions = 0;

async function answer(method, { sessionId }) {
  if (method === 'initialize') return { protocolVersion: 1 };
  if (method === 'session/new') return { sessionId: `${process.pid}-${++sessions}` };
  appendFileSync('work.txt', `${sessionId}\n`);
  const ask = (name, params) =>
    new Promise((resolve) =>
      send({ id: waiting.push(resolve) - 1, method: name, params: { sessionId, ...params } }),
    );
  const say = (text) => {
    const update = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } };
    return send({ method: 'session/update', params: { sessionId, update } });
  };
  const tell = (update) => send({ method: 'session/update', params: { sessionId, update } });
  const result = await new Function('ask', 'say', 'tell', 'require', `return ${process.argv[2]}`)(
    ask,
    say,
    tell,
    require,
  );
  await say('Stopping.');
  return { stopReason: 'end_turn', usage: result?.usage };
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (method === 'session/new' && process.argv[3] === 'logged-out')
    send({ id, error: { code: -32000, message: 'Authentication required' } });
  else if (method) send({ id, result: await answer(method, params) });
  else waiting[id](result);
});
