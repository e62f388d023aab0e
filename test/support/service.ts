import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** A server on loopback, for as long as the sandbox lives. `answer` returns [status, body, headers], 'drop' or 'hang'. */
export async function startService(box, answer) {
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const raw = await text(request);
    const isJson = raw && headers['content-type'] === 'application/json';
    const url = new URL(request.url, 'http://127.0.0.1');
    const reply =
      raw && !isJson ? [415] : await answer({ method, url, headers, body: raw && JSON.parse(raw) });
    if (reply === 'drop') return request.socket.destroy();
    if (reply === 'hang') return;
    const [status, body = '', more] = reply;
    response
      .writeHead(status, more)
      .end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  box.onDispose(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
