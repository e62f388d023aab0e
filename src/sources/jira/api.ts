import { format } from 'date-fns/format';
import { UsageError } from '../../base/error.ts';
import type { Block } from '../tracker/blocks.ts';
import type { Comment } from '../tracker/service.ts';
import { Refused, withServiceRetries } from '../tracker/service-errors.ts';
import { type AdfNode, readBody } from './adf.ts';
import type { Credentials } from './credentials.ts';
import { type Call, rejected, request } from './http.ts';
import { toAdf, toWiki } from './markup.ts';

const PAGE_SIZE = 100;
const MOST_RECONCILED = 50;
/** Jira refuses less. */
const SHORTEST_WORKLOG_S = 60;

/** In Jira Service Management, a comment without this is shown to the customer. Elsewhere it means nothing. */
const INTERNAL = { key: 'sd.public.comment', value: { internal: true } };

export interface Status {
  name: string;
  statusCategory?: { key: string };
}

export interface Issue {
  id: string;
  key: string;
  fields: {
    summary?: string;
    status: Status;
    assignee?: { accountId?: string; name?: string } | null;
    labels?: string[];
    description?: AdfNode | string | null;
    subtasks?: LinkedIssue[];
    issuelinks?: { type: { name: string; inward: string }; inwardIssue?: LinkedIssue }[];
  };
  /** What each field is called. */
  names?: Record<string, string>;
}

export interface LinkedIssue {
  key: string;
  fields?: { summary?: string; status?: Status };
}

export interface Transition {
  id: string;
  name: string;
  to: Status;
}

interface Entry {
  author?: { displayName?: string; accountType?: string };
  created?: string;
  body?: AdfNode | string;
  comment?: AdfNode | string;
}

type TokenPage = { issues?: Issue[]; nextPageToken?: string; isLast?: boolean };
type Page<Name extends string, T> = Record<Name, T[] | undefined> & { total?: number };

export type JiraApi = ReturnType<typeof jiraApi>;

/** The calls that we make, alike for Cloud and Data Center. Reads are retried here, and writes are not. */
export function jiraApi(credentials: Credentials, signal?: AbortSignal) {
  const { isCloud } = credentials;
  const call = <T>(path: string, options: Call = {}) => request<T>(credentials, path, { ...options, signal });
  const read = <T>(path: string, options?: Call) => withServiceRetries(signal, () => call<T>(path, options));
  const find = <T>(path: string, json: object) => read<T>(path, { method: 'POST', json });
  const post = (path: string, json: object) => call(path, { method: 'POST', json });
  const of = (key: string) => `issue/${encodeURIComponent(key)}`;
  const write = isCloud ? toAdf : toWiki;
  const entries = (key: string, kind: 'comment' | 'worklog') =>
    allPages<string, Entry>(`${kind}s`, (at) =>
      read(`${of(key)}/${kind}?startAt=${at}&maxResults=${PAGE_SIZE}`),
    );

  /** A search with bad credentials is run as nobody, and finds nothing. This call fails instead. */
  const logIn = () =>
    read('myself').catch((error: unknown) => {
      throw error instanceof Refused ? rejected(credentials, error.said) : error;
    });

  return {
    isCloud,
    logIn,
    /** Cloud's index lags behind writes, but not for the issues whose ids are in `fresh`. */
    async search(jql: string, fresh: string[]): Promise<Issue[]> {
      const query = { jql, fields: ['summary', 'status', 'assignee'], maxResults: PAGE_SIZE };
      const reconcileIssues = fresh.slice(-MOST_RECONCILED).map(Number);
      try {
        return await (isCloud
          ? allTokens((nextPageToken) =>
              find('search/jql', { ...query, nextPageToken, ...(fresh.length > 0 && { reconcileIssues }) }),
            )
          : allPages('issues', (startAt) => find<Page<'issues', Issue>>('search', { ...query, startAt })));
      } catch (error) {
        if (!(error instanceof Refused)) throw error;
        throw new UsageError(
          `Jira refused the query: ${error.said} Try it in Jira's own search, and correct --jira.`,
        );
      }
    },
    issue: (key: string) => read<Issue>(`${of(key)}?fields=status,labels`),
    wholeIssue: (key: string) => read<Issue>(`${of(key)}?fields=*all,-comment,-worklog&expand=names`),
    async comments(key: string): Promise<Comment[]> {
      return (await entries(key, 'comment')).map(({ author, created = '', body }) => ({
        author: author?.displayName ?? 'someone',
        isByPerson: author?.accountType !== 'app',
        created,
        text: readBody(body),
      }));
    },
    worklogTexts: async (key: string) =>
      (await entries(key, 'worklog')).map(({ comment }) => readBody(comment)),
    transitions: async (key: string) =>
      (await read<{ transitions: Transition[] }>(`${of(key)}/transitions`)).transitions,
    move: (key: string, { id }: Transition) => post(`${of(key)}/transitions`, { transition: { id } }),
    label: (key: string, change: 'add' | 'remove', label: string) =>
      call(of(key), { method: 'PUT', json: { update: { labels: [{ [change]: label }] } } }),
    comment: (key: string, blocks: Block[]) =>
      post(`${of(key)}/comment`, { body: write(blocks), properties: [INTERNAL] }),
    // An agent's minutes say nothing of a person's estimate, and the watchers have just had the comment.
    logTime: (key: string, startedAtMs: number, spentMs: number, blocks: Block[]) =>
      post(`${of(key)}/worklog?adjustEstimate=leave${isCloud ? '&notifyUsers=false' : ''}`, {
        started: format(startedAtMs, "yyyy-MM-dd'T'HH:mm:ss.SSSxx"),
        timeSpentSeconds: Math.max(SHORTEST_WORKLOG_S, Math.round(spentMs / 1000)),
        comment: write(blocks),
      }),
  };
}

/** Jira may give fewer than were asked for. */
async function allPages<Name extends string, T>(name: Name, pageAt: (at: number) => Promise<Page<Name, T>>) {
  const all: T[] = [];
  for (;;) {
    const page = await pageAt(all.length);
    const items: T[] = page[name] ?? [];
    all.push(...items);
    if (items.length === 0 || all.length >= (page.total ?? 0)) return all;
  }
}

/** A page may be empty and yet not the last. */
async function allTokens(pageAfter: (token: string | undefined) => Promise<TokenPage>): Promise<Issue[]> {
  const all: Issue[] = [];
  const tokens: string[] = [];
  for (;;) {
    const { issues = [], nextPageToken, isLast } = await pageAfter(tokens.at(-1));
    all.push(...issues);
    if (isLast || !nextPageToken || tokens.includes(nextPageToken)) return all;
    tokens.push(nextPageToken);
  }
}
