import { startService } from './service.ts';

export const QUERY = 'project = APP AND status = "To Do" ORDER BY rank';
export const UNFINISHED = 'project = APP AND statusCategory != done ORDER BY rank';
export const WORKFLOW = {
  'To Do': 'new',
  "Won't Do": 'done',
  'In Review': 'indeterminate',
  'In Progress': 'indeterminate',
  Blocked: 'indeterminate',
  Done: 'done',
};
export const doc = (...content) => ({ version: 1, type: 'doc', content });
export const paragraph = (text) => ({ type: 'paragraph', content: [{ type: 'text', text }] });

const PAGE_SIZE = 2;
const CHILDREN = {
  doc: ['paragraph', 'bulletList'],
  bulletList: ['listItem'],
  listItem: ['paragraph'],
  paragraph: ['text'],
};
const refuse = (status, message) => [status, { errorMessages: [message], errors: {} }];

/**
 * A stand-in for Jira Cloud or Data Center, which rejects what they are known to reject.
 * Set `fault` to answer a request yourself, and `index` to a copy of the tickets to make the search lag.
 */
export async function startJira(box, given, { isCloud = true, workflow = WORKFLOW } = {}) {
  const rich = (text) => (isCloud ? doc(paragraph(text)) : text);
  const tickets = given.map((fields, index) => {
    const blank = { status: 'To Do', description: null, labels: [], comments: [], worklogs: [], moves: [] };
    return {
      id: String(10001 + index),
      key: `APP-${index + 1}`,
      summary: `Build ${index + 1}`,
      ...blank,
      ...fields,
    };
  });
  const jira = {
    tickets,
    requests: [],
    statuses: () => tickets.map(({ status }) => status),
    comment: (ticket, text, accountType = 'atlassian') =>
      ticket.comments.push({
        author: { displayName: 'Bo', accountType },
        created: '2026-01-31T10:00:00.000+0000',
        body: rich(text),
      }),
  };
  const authorization = isCloud ? `Basic ${btoa('bo@example.com:hush-token')}` : 'Bearer hush-token';
  const statusOf = (name) => ({ name, statusCategory: { key: workflow[name] } });
  const isRich = (value) =>
    JSON.stringify(value ?? '').length < 32_767 &&
    (isCloud ? value?.version === 1 && isAdf(value, ['doc']) : typeof value === 'string' && value !== '');
  const view = (ticket, names = []) => {
    const all = {
      ...ticket,
      status: statusOf(ticket.status),
      assignee: ticket.assignee ? { accountId: ticket.assignee } : null,
      issuelinks: ticket.blockedBy?.map((key) => ({
        type: { name: 'Blocks', inward: 'is blocked by' },
        inwardIssue: { key, fields: { status: statusOf(tickets.find((it) => it.key === key).status) } },
      })),
    };
    const wanted = names.includes('*all') ? Object.keys(all) : names;
    return {
      names: { customfield_1: 'Acceptance Criteria', customfield_2: 'Rank' },
      id: ticket.id,
      key: ticket.key,
      fields: Object.fromEntries(wanted.map((name) => [name, all[name]])),
    };
  };

  function search({ jql, fields, nextPageToken, startAt, reconcileIssues }) {
    const matches = {
      [QUERY]: (it) => it.status === 'To Do',
      [UNFINISHED]: (it) => workflow[it.status] !== 'done',
    }[jql];
    if (!matches) return refuse(400, "Error in the JQL Query: Expecting operator but got 'oops'.");
    if (isCloud ? startAt !== undefined : (nextPageToken ?? reconcileIssues))
      return refuse(400, 'Invalid request payload.');
    const indexed = (ticket, at) =>
      reconcileIssues?.includes(Number(ticket.id)) ? ticket : (jira.index?.[at] ?? ticket);
    // Cloud finds by its index and shows the ticket as it is. Data Center shows what the index holds.
    const found = tickets.flatMap((it, at) =>
      matches(indexed(it, at)) ? view(isCloud ? it : indexed(it, at), fields) : [],
    );
    if (!isCloud)
      return [200, { startAt, total: found.length, issues: found.slice(startAt, startAt + PAGE_SIZE) }];
    if (nextPageToken === undefined) return [200, { issues: [], nextPageToken: '0', isLast: false }];
    const end = Number(nextPageToken) + PAGE_SIZE;
    const isLast = end >= found.length;
    return [
      200,
      { issues: found.slice(end - PAGE_SIZE, end), isLast, ...(!isLast && { nextPageToken: String(end) }) },
    ];
  }

  function onTicket(ticket, route, { url, body }) {
    const startAt = Number(url.searchParams.get('startAt'));
    const page = (name) => [
      200,
      { startAt, total: ticket[name].length, [name]: ticket[name].slice(startAt, startAt + PAGE_SIZE) },
    ];
    // Ids differ from ticket to ticket, as they do between workflows.
    const transitions = Object.keys(workflow)
      .map((name, at) => ({ id: `${ticket.id}${at}`, name: `Step ${at}`, to: statusOf(name) }))
      .filter(({ to }) => to.name !== ticket.status);
    switch (route) {
      case 'GET':
        return [200, view(ticket, url.searchParams.get('fields').split(','))];
      case 'PUT': {
        const [{ add, remove }] = body.update.labels;
        if (/\s/.test(add ?? '')) return refuse(400, "The label can't contain spaces.");
        ticket.labels = [...new Set([...ticket.labels, add])].filter((label) => label && label !== remove);
        return [204];
      }
      case 'GET transitions':
        return [200, { transitions }];
      case 'POST transitions': {
        const to = transitions.find(({ id }) => id === body.transition.id)?.to;
        if (!to) return refuse(400, 'Transition id is not valid for this issue.');
        ticket.status = to.name;
        ticket.moves.push(to.name);
        return [204];
      }
      case 'GET comment':
        return page('comments');
      case 'POST comment':
        ticket.properties = body.properties;
        if (!isRich(body.body)) return refuse(400, 'Comment body is not valid!');
        ticket.comments.push({
          author: { displayName: 'Bot' },
          created: '2026-02-01T10:00:00.000+0000',
          ...body,
        });
        return [201, { id: '1' }];
      case 'GET worklog':
        return page('worklogs');
      case 'POST worklog': {
        const isTime = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}[+-]\d{4}$/.test(body.started);
        if (
          !isTime ||
          body.timeSpentSeconds < 60 ||
          !isRich(body.comment) ||
          workflow[ticket.status] === 'done'
        )
          return refuse(400, 'Worklog is not valid.');
        ticket.worklogs.push({ ...body, query: url.search });
        return [201, { id: '1' }];
      }
      default:
        return [405];
    }
  }

  function answer(request) {
    const { method, url, headers, body } = request;
    const [, path] = url.pathname.split(`/jira/rest/api/${isCloud ? 3 : 2}/`);
    if (isCloud && path === 'search') return refuse(410, 'The requested API has been removed.');
    const isSearch = method === 'POST' && path === (isCloud ? 'search/jql' : 'search');
    if (headers.authorization !== authorization)
      return isSearch ? [200, { issues: [], isLast: true }] : [401, 'Client must be authenticated'];
    if (isSearch) return search(body);
    if (path === 'myself') return [200, { displayName: 'Bot' }];
    const [, key, part] = /^issue\/([^/]+)(?:\/(\w+))?$/.exec(path ?? '') ?? [];
    const ticket = tickets.find((it) => it.key === key);
    if (!ticket) return refuse(404, 'Issue does not exist or you do not have permission to see it.');
    return onTicket(ticket, part ? `${method} ${part}` : method, request);
  }

  const address = await startService(box, (request) => {
    const line = `${request.method} ${request.url.pathname.replace(/.*\/api\/\d\//, '')}`;
    jira.requests.push(line);
    return jira.fault?.(line, () => answer(request)) ?? answer(request);
  });
  const login = isCloud
    ? { JIRA_EMAIL: 'bo@example.com', JIRA_API_TOKEN: 'hush-token' }
    : { JIRA_PAT: 'hush-token' };
  Object.assign(box.env, { JIRA_BASE_URL: `${address}/jira/`, ...login });
  return jira;
}

function isAdf({ type, text, content }, allowed) {
  if (!allowed.includes(type)) return false;
  return type === 'text'
    ? Boolean(text)
    : content?.length > 0 && content.every((node) => isAdf(node, CHILDREN[type]));
}
