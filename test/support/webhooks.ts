import { startService } from './service.ts';

const RULES = {
  discord({ url, body }) {
    if (!body.content || body.content.length > 2000)
      return [400, { code: 50035, message: 'Invalid Form Body' }];
    return url.searchParams.get('wait') === 'true' ? [200, { id: '1' }] : [204];
  },
  slack: ({ body }) => (body.text ? [200, 'ok'] : [400, 'no_text']),
  plain: () => [204],
};

/** Stand-ins for the three webhooks. An answer pushed to `faults[name]` is given once, in place of the next. */
export async function startWebhooks(box) {
  const hooks = {
    discord: [],
    slack: [],
    plain: [],
    calls: [],
    calledAtMs: { discord: [], slack: [], plain: [] },
    faults: { discord: [], slack: [], plain: [] },
  };
  const address = await startService(box, (request) => {
    const name = request.url.pathname.split('/')[1];
    hooks.calls.push(name);
    hooks.calledAtMs[name].push(Date.now());
    const answer = hooks.faults[name].shift() ?? (request.method === 'POST' ? RULES[name](request) : [405]);
    if (answer[0] < 300) hooks[name].push(request.body);
    return answer;
  });
  const env = {
    OMK_RALPH_DISCORD_WEBHOOK: `${address}/discord/hush-d`,
    OMK_RALPH_SLACK_WEBHOOK: `${address}/slack/hush-s`,
    OMK_RALPH_WEBHOOK: `${address}/plain/hush-p`,
  };
  Object.assign(box.env, env);
  return {
    ...hooks,
    env,
    events: () => hooks.plain.map(({ event, story }) => (story ? `${event} ${story}` : event)),
  };
}
