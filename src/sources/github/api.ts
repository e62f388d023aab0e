import { RalphError } from '../../base/error.ts';
import { oneLine } from '../../base/text.ts';
import { attempt } from '../../system/files.ts';
import { type HttpRequest, sendHttp, webAddress } from '../../system/http.ts';
import { redact } from '../../system/secrets.ts';
import { explainFor, Refused, withServiceRetries } from '../tracker/service-errors.ts';
import type { Access } from './access.ts';

const TIMEOUT_MS = 30_000;
const PAGE_SIZES = { GitHub: ['per_page', 100], Gitea: ['limit', 50] } as const;

/** A deleted account is null. */
export type User = { login: string; type?: string } | null;

export interface Remark {
  id: number;
  user: User;
  body: string | null;
  created_at: string;
}

interface Repository {
  default_branch: string;
  permissions?: { pull?: boolean; push?: boolean };
}

export type ForgeApi = ReturnType<typeof forgeApi>;

/** Calls about one repository, alike for GitHub and Gitea. Reads are retried here, and writes are not. */
export function forgeApi(access: Access, signal?: AbortSignal) {
  const { title, api, repository, token } = access;

  const request = { signal, timeoutMs: TIMEOUT_MS, explain: explainFor(title, 'GITHUB_API_URL') };
  /** `path` is under the repository, or a whole address. */
  const call = (path: string, method?: HttpRequest['method'], json?: object) =>
    sendHttp(/^https?:/.test(path) ? path : `${api}/repos/${repository}${path}`, {
      ...request,
      method,
      json,
      headers: { authorization: `Bearer ${token}`, accept: 'application/vnd.github+json' },
    });
  async function send(...args: Parameters<typeof call>) {
    const { status, text, headers } = await call(...args);
    const body = attempt(() => JSON.parse(text));
    if (status < 300 && (body !== undefined || text === '')) return { body, link: String(headers.link) };
    if (status === 401) throw new RalphError(`${title} did not accept the token. Check GH_TOKEN.`);
    const reasons = [body?.errors ?? []].flat().map((it) => it?.message);
    const said =
      status < 400 && headers.location
        ? `it has moved to ${headers.location}`
        : [body?.message, ...reasons].filter(Boolean).join(' ');
    throw new Refused(title, oneLine(redact(said), 400) || `HTTP ${status}`, status);
  }

  /** GitHub keeps a log on another host, which does not get the token. */
  async function download(path: string): Promise<string> {
    const first = await call(path);
    const elsewhere = first.status === 302 && webAddress(String(first.headers.location));
    const { status, text } = elsewhere ? await sendHttp(elsewhere, request) : first;
    if (status !== 200) throw new Refused(title, `HTTP ${status}`, status);
    return text;
  }
  const query = async <T>(text: string, variables = {}): Promise<T | undefined> =>
    (await send(`${api.replace(/\/v3$/, '')}/graphql`, 'POST', { query: text, variables })).body.data;
  const read = async <T>(path: string): Promise<T> =>
    (await withServiceRetries(signal, () => send(path))).body;

  /** The list may stand under `key`. It stops after `most` entries. */
  async function all<T>(
    path: string,
    { key, most = Infinity }: { key?: string; most?: number } = {},
  ): Promise<T[]> {
    const [name, size] = PAGE_SIZES[title];
    const found = new Map<string, T>();
    for (let page = 1; ; page++) {
      const address = `${path}${path.includes('?') ? '&' : '?'}${name}=${size}&page=${page}`;
      const { body, link } = await withServiceRetries(signal, () => send(address));
      const [entries, before] = [((key ? body?.[key] : body) ?? []) as T[], found.size];
      for (const entry of entries) found.set(JSON.stringify(entry), entry);
      // Gitea gives some lists whole on every page, and others with no link to the next.
      const hasMore = link.includes('rel="next"') || entries.length >= size;
      if (!hasMore || found.size === before || found.size >= most) return [...found.values()];
    }
  }

  const rights = new Map<string, Promise<boolean>>();
  async function lookUp(login: string): Promise<boolean> {
    // Gitea tells only an admin of another's rights, but lists those who can write as assignees.
    if (title === 'Gitea') return (await read<User[]>('/assignees')).some((it) => it?.login === login);
    const path = `/collaborators/${encodeURIComponent(login)}/permission`;
    const { permission } = (await unlessRefused(read<{ permission: string }>(path))) ?? {};
    return permission === 'admin' || permission === 'write';
  }
  function canWrite(user: User | undefined): Promise<boolean> {
    if (!user) return Promise.resolve(false);
    const right = rights.get(user.login) ?? lookUp(user.login);
    rights.set(user.login, right);
    return right;
  }

  let self: Promise<{ viewer?: User } | undefined> | undefined;
  async function isOwnApp(login: string): Promise<boolean> {
    self ??= unlessRefused(withServiceRetries(signal, () => query('{ viewer { login } }')));
    const names = ['github-actions', (await self)?.viewer?.login];
    return names.some((it) => it?.replace('[bot]', '') === login.replace('[bot]', ''));
  }

  return {
    ...access,
    query,
    download: (path: string) => withServiceRetries(signal, () => download(path)),
    read,
    all,
    canWrite,
    write: async <T>(method: HttpRequest['method'], path: string, json?: object): Promise<T> =>
      (await send(path, method, json)).body,
    /** Whether this may be another run of ours. An app's token, such as that of Actions, has no rights of its own to look up. */
    mayBeUs: async (user: User) => (user?.type === 'Bot' && (await isOwnApp(user.login))) || canWrite(user),
    logIn: () =>
      read<Repository>('').catch((error: unknown) => {
        if (!(error instanceof Refused)) throw error;
        if (error.status < 400 && error.status >= 300)
          throw new RalphError(
            `${title} says of ${repository} that ${error.said}. Give its new name with \`git remote set-url origin\`, or in GITHUB_REPOSITORY.`,
          );
        throw new RalphError(
          `${title} does not show ${repository} to this token (${error.said}). Check the token's rights, GITHUB_REPOSITORY and GITHUB_API_URL.`,
        );
      }),
  };
}

export function unlessRefused<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => (error instanceof Refused ? undefined : Promise.reject(error)));
}
