import { spawnSync } from 'node:child_process';
import { UsageError } from '../../base/error.ts';
import { askGit } from '../../system/git.ts';
import { webAddress } from '../../system/http.ts';
import { hideGitHubSecrets, secret, secretFor } from '../../system/secrets.ts';
import { assertTokenFormat, serviceAddress } from '../tracker/service-access.ts';

const PROGRAM_OPTIONS = { encoding: 'utf8', timeout: 30_000, windowsHide: true } as const;

/** Where a repository is, on GitHub or Gitea, and the way in. */
export interface Access {
  title: 'GitHub' | 'Gitea';
  /** Without a closing slash. */
  api: string;
  /** The scheme, host and port that serve its git. */
  site: string;
  /** owner/name */
  repository: string;
  token: string;
  /** The token as git sends it. */
  basic: string;
}

/** From here on, the token is a secret. No message repeats a value, which may be a token in the wrong place. */
export async function readAccess(project: string): Promise<Access> {
  const given = secret('GITHUB_API_URL');
  const api = serviceAddress(given ?? 'https://api.github.com');
  if (!api)
    throw new UsageError(
      'GITHUB_API_URL is not a plain address. Give it like https://git.example.com/api/v1.',
    );
  const { origin: site, hostname: host } = new URL(api.replace('//api.', '//'));
  if (!given) await refuseOtherHost(project);
  const repository = secret('GITHUB_REPOSITORY') ?? repositoryAt(await originOf(project));
  if (!/^[\w.-]+\/[\w.-]+$/.test(repository))
    throw new UsageError('The repository is not known. Set GITHUB_REPOSITORY, like owner/name.');

  const tokens = [secret('GH_TOKEN'), secret('GITHUB_TOKEN')].filter((it) => it !== undefined);
  const token = secretFor('GITHUB_API_URL', 'GH_TOKEN', 'GITHUB_TOKEN') ?? tokenOfGh(host);
  if (!token)
    throw new UsageError(`There is no token for ${host}. Set GH_TOKEN, or log in with \`gh auth login\`.`);
  assertTokenFormat('The token', token);
  const basic = Buffer.from(`x-access-token:${token}`).toString('base64');
  hideGitHubSecrets(token, basic, ...tokens);
  return { title: api.endsWith('/api/v1') ? 'Gitea' : 'GitHub', api, site, repository, token, basic };
}

export async function originOf(project: string): Promise<string> {
  const origin = await askGit(project, ['config', '--get', 'remote.origin.url']);
  if (origin) return origin;
  throw new UsageError('This project has no remote "origin". Add it with `git remote add origin URL`.');
}

/** The token is for the origin's host, so it must not go to github.com unless that is the one. */
async function refuseOtherHost(project: string): Promise<void> {
  const origin = await askGit(project, ['remote', 'get-url', 'origin']).catch(() => undefined);
  if (origin === undefined || /^((ssh|www)\.)?github\.com$/i.test(hostOf(origin))) return;
  throw new UsageError(
    'The remote "origin" is not on github.com. Set GITHUB_API_URL, like https://HOST/api/v1 for Gitea, https://HOST/api/v3 for GitHub Enterprise, or https://api.github.com.',
  );
}

/** For SSH, a name such as `github-work` stands for whatever the user's config says. */
function hostOf(address: string): string {
  const web = webAddress(address);
  if (web) return web.hostname;
  const [, name = ''] = /^(?:[\w+]+:\/\/)?(?:[^@/]+@)?(\w[\w.-]*)[:/]/.exec(address) ?? [];
  const { stdout } = name === 'github.com' ? {} : spawnSync('ssh', ['-G', name], PROGRAM_OPTIONS);
  return /^hostname (.*)/m.exec(stdout ?? '')?.[1] ?? name;
}

/** The owner/name that a remote's address ends with. */
export function repositoryAt(address: string): string {
  return /([^/:]+\/[^/]+?)(\.git)?\/*$/.exec(address)?.[1] ?? '';
}

function tokenOfGh(host: string): string | undefined {
  const { status, stdout } = spawnSync('gh', ['auth', 'token', '--hostname', host], PROGRAM_OPTIONS);
  return status === 0 ? stdout.trim() : undefined;
}
