import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** Ends a runaway loop. */
const MAX_REPLIES = 120;
/** What each reply says that it has used. Of its 1,000 prompt tokens, 600 were cached. */
const USAGE = { prompt_tokens: 1000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 600 } };

/**
 * An OpenAI-style chat server on loopback. `script(request)` returns the reply:
 * `{ text, tools: [[name, args]], isCutOff, delayMs }`, or `{ status, message }` for an HTTP error.
 */
export async function startModel(script) {
  const requests = [];
  const errors = [];
  const served = [];
  const server = createServer(async (incoming, response) => {
    try {
      const request = describe(await json(incoming));
      requests.push(request);
      if (requests.length > MAX_REPLIES) throw new Error(`More than ${MAX_REPLIES} replies`);
      const reply = await script(request);
      await sleep(reply.delayMs ?? 150, undefined, { ref: false });
      if (reply.status) fail(response, reply.status, reply.message);
      else stream(response, reply, requests.length);
      if (!reply.status) served.push(request);
    } catch (error) {
      errors.push(error);
      fail(response, 400);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    errors,
    /** The tokens that it has reported, as omk-ralph counts them. */
    usage: () => ({ input: 400 * served.length, cached: 600 * served.length, output: 50 * served.length }),
    /** Every piece of input that holds `text`, each once however often the context repeats it. */
    heard: (text) => requests.flatMap(({ inputs }) => inputs).filter((it) => it.includes(text)),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

function describe(body) {
  const { messages, model, tools = [] } = body;
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  const inputsOf = (list) => list.filter(({ role }) => role === 'user' || role === 'tool').map(textOf);
  const inputs = inputsOf(messages.slice(lastReply + 1));
  return {
    inputs,
    modelName: model,
    tools: tools.map((it) => it.function.name),
    bytes: Buffer.byteLength(JSON.stringify(body)),
    system: textOf(messages[0]),
    news: inputs.join('\n'),
    context: inputsOf(messages).join('\n'),
  };
}

function textOf({ content }) {
  return Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : (content ?? '');
}

function fail(response, status, message = `Scripted error ${status}`) {
  // Older Kimis leave the OpenAI client's own retries on, which would use up the script's errors unseen.
  response.writeHead(status, { 'content-type': 'application/json', 'x-should-retry': 'false' });
  response.end(JSON.stringify({ error: { message } }));
}

function stream(response, { text, tools = [], isCutOff }, serial) {
  const calls = tools.map(([name, args], index) => ({
    index,
    id: `call_${serial}_${index}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
  const choices = [
    { delta: { role: 'assistant', content: text, ...(calls.length > 0 && { tool_calls: calls }) } },
    { delta: {}, finish_reason: isCutOff ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop' },
  ];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const choice of choices) {
    const chunk = { id: `reply_${serial}`, model: 'm', choices: [{ index: 0, ...choice }] };
    response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  }
  response.write(
    `data: ${JSON.stringify({ id: `reply_${serial}`, model: 'm', choices: [], usage: USAGE })}\n\n`,
  );
  response.end('data: [DONE]\n\n');
}
