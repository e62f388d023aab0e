import { queue } from '../support/backlog.ts';
import { QUERY, startJira } from '../support/jira.ts';
import { reports } from '../support/run.ts';
import { startWebhooks } from '../support/webhooks.ts';

export const BLOCKS = reports({ status: 'blocked', blocker_reason: 'I need the schema' });
export const said = (ticket) => ticket.comments.map(({ body }) => JSON.stringify(body));

export async function tickets(given, steps = {}, { query = QUERY, ...options } = {}) {
  const setup = queue(['--jira', query], steps);
  return {
    ...setup,
    jira: await startJira(setup.box, given, options),
    hooks: await startWebhooks(setup.box),
  };
}
