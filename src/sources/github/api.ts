import { RalphError } from '../../base/error.ts';
import { oneLine } from '../../base/text.ts';
import { attempt } from '../../system/files.ts';
import { type HttpRequest, sendHttp } from '../../system/http.ts';
import { redact } from '../../system/secrets.ts';
import { explainFor, persistently, Refused } from '../tracker/service-errors.ts';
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

export interface Repository {
  default_branch: string;
  permissions?: { pull?: boolean; push?: boolean };
}

export type ForgeApi = ReturnType<typeof forgeApi>;

/** Calls about one repository, alike for GitHub and Gitea. Reads are retried here, and writes are not. */
export function forgeApi(access: Access, signal?: AbortSignal) {
  const { title, api, repository, token } = access;

  /** `path` is under the repository, or a whole address. */
  async function send(path: string, method?: HttpRequest['method'], json?: object) {
    const url = /^https?:/.test(path) ? path : `${api}/repos/${repository}${path}`;
    const { status, text, headers } = await sendHttp(url, {
      method,
      json,
      signal,
      headers: { authorization: `Bearer ${token}`, accept: 'application/vnd.github+json' },
      timeoutMs: TIMEOUT_MS,
      explain: explainFor(title, 'GITHUB_API_URL'),
    });
    const body = attempt(() => JSON.parse(text));
    if (status < 300 && (body !== undefined || text === '')) return { body, link: String(headers.link) };
    if (status === 401) throw new RalphError(`${title} did not accept the token. Check GH_TOKEN.`);
    const reasons = [body?.errors ?? []].flat().map((it) => it?.message);
    const said = oneLine(redact([body?.message, ...reasons].filter(Boolean).join(' ')), 400);
    throw new Refused(title, said || `HTTP ${status}`);
  }
  const read = async <T>(path: string): Promise<T> => (await persistently(signal, () => send(path))).body;

  /** The list may stand under `key`. It stops after `most` entries. */
  async function all<T>(
    path: string,
    { key, most = Infinity }: { key?: string; most?: number } = {},
  ): Promise<T[]> {
    const [name, size] = PAGE_SIZES[title];
    const found = new Map<string, T>();
    for (let page = 1; ; page++) {
      const query = `${path}${path.includes('?') ? '&' : '?'}${name}=${size}&page=${page}`;
      const { body, link } = await persistently(signal, () => send(query));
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

  return {
    ...access,
    read,
    all,
    canWrite,
    write: async <T>(method: HttpRequest['method'], path: string, json?: object): Promise<T> =>
      (await send(path, method, json)).body,
    /** Whether this may be another run of ours. An app's token, such as that of Actions, has no rights of its own to look up. */
    mayBeUs: async (user: User) => user?.type === 'Bot' || canWrite(user),
    logIn: () =>
      read<Repository>('').catch((error: unknown) => {
        if (!(error instanceof Refused)) throw error;
        throw new RalphError(
          `${title} does not show ${repository} to this token (${error.said}). Check the token's rights, GITHUB_REPOSITORY and GITHUB_API_URL.`,
        );
      }),
  };
}

export function unlessRefused<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => (error instanceof Refused ? undefined : Promise.reject(error)));
}
