import { join } from 'node:path';
import { startService } from './service.ts';

export const TOKEN = 'hush-hush-token';
const PAGE_SIZE = 2;
const RIGHTS = { owner: 'admin', bot: 'write', triager: 'read', stranger: 'read' };
const QUERY = ['state', 'labels', 'sort', 'direction', 'per_page', 'page', 'head_sha'];
export const user = (login) => ({ login, type: login.endsWith('[bot]') ? 'Bot' : 'User' });

/**
 * A stand-in for GitHub's API, with a bare repository as `origin`. It rejects what GitHub is known to reject.
 * Set `fault` to answer a request yourself, and `self` to the name that the token writes under.
 */
export async function startGitHub(box, given = []) {
  const bare = join(box.root, 'origin.git');
  box.git('branch', '-M', 'main');
  box.git('clone', '-q', '--bare', '.', bare);
  box.git('remote', 'add', 'origin', bare);
  const git = (...args) => box.git('-C', bare, ...args).trim();
  let clock = 0;
  const now = () => new Date(Date.UTC(2026, 0, 1) + 1000 * clock++).toISOString();
  const [issues, labels, requests] = [[], [], []];
  const add = (fields) => {
    const number = issues.length + 1;
    const blank = {
      body: null,
      state: 'open',
      user: user('owner'),
      labels: [],
      comments: [],
      timeline: [],
      edits: [],
    };
    issues.push({
      number,
      html_url: `https://github.example/acme/shop/issues/${number}`,
      title: `Build ${number}`,
      updated_at: now(),
      ...blank,
      ...fields,
    });
    return issues.at(-1);
  };
  const hub = {
    git,
    issues,
    requests,
    now,
    self: 'bot',
    permissions: { pull: true, push: true },
    checkRuns: {},
    /** By commit, the log of a job of Actions that has failed on it. */
    logs: {},
    pulls: () => issues.filter((it) => it.pull_request),
    comment: (issue, login, body) =>
      issue.comments.push({ id: clock, user: user(login), body, created_at: now() }),
    review: (pull, login, state, body, comments = []) =>
      pull.reviews.push({ id: clock++, user: user(login), state, body, comments }),
    label(issue, login, name) {
      issue.labels.push({ id: clock, name });
      issue.updated_at = now();
      issue.timeline.push({
        event: 'labeled',
        actor: user(login),
        label: { name },
        created_at: issue.updated_at,
      });
    },
    merge(pull) {
      const tree = git('merge-tree', '--write-tree', pull.base.ref, pull.head.ref);
      git(
        'update-ref',
        `refs/heads/${pull.base.ref}`,
        git('commit-tree', tree, '-p', pull.base.ref, '-m', 'Squashed'),
      );
      Object.assign(pull, { state: 'closed', merged_at: now() });
    },
  };
  for (const { labeller = 'owner', ...fields } of given) hub.label(add(fields), labeller, 'ralph');
  const failedJob = (id) => ({ id, name: 'build', conclusion: 'failure' });
  const invalid = (message) => [422, { message: 'Validation Failed', errors: [{ message }] }];

  function open({ head, base, title, body }) {
    if (head === base) return invalid('No commits');
    if (hub.pulls().some((it) => it.state === 'open' && it.head.ref === head))
      return invalid('A pull request already exists');
    if (git('rev-list', `${base}..${head}`) === '') return invalid('No commits');
    if (!title || title.length > 256 || body.length > 65_536) return invalid('too long');
    const refs = { head: { ref: head, repo: { full_name: 'acme/shop' } }, base: { ref: base } };
    const pull = add({
      title,
      body,
      ...refs,
      user: user(hub.self),
      pull_request: {},
      created_at: now(),
      merged_at: null,
      reviews: [],
    });
    return [201, Object.assign(pull, { html_url: `https://github.example/acme/shop/pull/${pull.number}` })];
  }

  function answer({ method, url, headers, body }) {
    // As on GitHub, a log's own address takes no token.
    if (url.pathname.startsWith('/logs/'))
      return headers.authorization ? [400, ''] : [200, hub.logs[url.pathname.slice(6)]];
    if (headers.authorization !== `Bearer ${TOKEN}`) return [401, { message: 'Bad credentials' }];
    if ([...url.searchParams.keys()].some((name) => !QUERY.includes(name))) return invalid(url.search);
    if (url.pathname === '/graphql') {
      if (body.query.includes('viewer')) return [200, { data: { viewer: user(hub.self) } }];
      const nodes = issues[body.variables.number - 1].edits;
      return [
        200,
        { data: { repository: { issue: { userContentEdits: { totalCount: nodes.length, nodes } } } } },
      ];
    }
    const [, kind = '', id, ...rest] = url.pathname
      .replace(/^\/repos\/acme\/shop(\/actions)?/, '')
      .split('/');
    const issue = issues[id - 1];
    const page = (list, key) => {
      const end = Number(url.searchParams.get('page')) * PAGE_SIZE;
      const part = list.slice(end - PAGE_SIZE, end);
      return [200, key ? { [key]: part } : part, end < list.length ? { link: '<next>; rel="next"' } : {}];
    };
    const inState = (list) =>
      page(list.filter(({ state }) => state === url.searchParams.get('state')).toReversed());
    const routes = {
      'GET ': () => [200, { default_branch: 'main', permissions: hub.permissions }],
      'GET collaborators/*/permission': () => (RIGHTS[id] ? [200, { permission: RIGHTS[id] }] : [404, {}]),
      'GET labels': () => page(labels),
      'POST labels': () =>
        labels.some(({ name }) => name === body.name) ? invalid('exists') : [201, labels.push(body)],
      'GET issues': () => inState(issues),
      'GET issues/*': () => [200, issue],
      'PATCH issues/*': () => [200, Object.assign(issue, body)],
      'GET issues/*/timeline': () => page(issue.timeline),
      'GET issues/*/comments': () => page(issue.comments),
      'POST issues/*/comments': () => [201, { id: hub.comment(issue, hub.self, body.body) }],
      'POST issues/*/labels': () => [200, hub.label(issue, hub.self, body.labels[0]) ?? []],
      'DELETE issues/*/labels/*': () => {
        if (!issue.labels.some(({ name }) => name === rest[1]))
          return [404, { message: 'Label does not exist' }];
        return [
          200,
          Object.assign(issue, { labels: issue.labels.filter(({ name }) => name !== rest[1]) }).labels,
        ];
      },
      'GET pulls': () => inState(hub.pulls()),
      'POST pulls': () => open(body),
      'GET pulls/*': () => [200, issue],
      'PATCH pulls/*': () =>
        body.body?.length > 65_536
          ? invalid('too long')
          : [200, Object.assign(issue, body, { base: { ref: body.base ?? issue.base.ref } })],
      'GET issues/*/dependencies/*': () => page(issue.blockers.map((number) => issues[number - 1])),
      'GET runs': () =>
        page([url.searchParams.get('head_sha')].filter((it) => hub.logs[it]).map(failedJob), 'workflow_runs'),
      'GET runs/*/jobs': () => page([failedJob(id)], 'jobs'),
      'GET jobs/*/logs': () => [302, '', { location: `${address}/logs/${id}` }],
      'GET pulls/*/reviews': () => page(issue.reviews),
      'GET pulls/*/reviews/*/comments': () =>
        page(issue.reviews.find((it) => it.id === Number(rest[1])).comments),
      'GET commits/*/status': () => page([], 'statuses'),
      'GET commits/*/check-runs': () => page(hub.checkRuns[id] ?? [], 'check_runs'),
      'GET check-runs/*/annotations': () => page([{ path: 'a.js', start_line: 3, message: 'no such name' }]),
    };
    const route = [kind, ...(id ? [id, ...rest] : []).map((part, at) => (at % 2 === 0 ? '*' : part))].join(
      '/',
    );
    const [status, reply, more] = routes[`${method} ${route}`]?.() ?? [404, { message: 'Not Found' }];
    return [status, JSON.stringify(reply), more];
  }

  const address = await startService(box, (request) => {
    requests.push(`${request.method} ${request.url.pathname}`);
    return hub.fault?.(request, () => answer(request)) ?? answer(request);
  });
  Object.assign(box.env, { GITHUB_API_URL: address, GITHUB_REPOSITORY: 'acme/shop', GH_TOKEN: TOKEN });
  return hub;
}
