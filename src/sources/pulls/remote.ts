import { RalphError } from '../../base/error.ts';
import { withCheckoutHooks } from '../../git/hooks.ts';
import type { Place } from '../../store/place.ts';
import { askGit, type Env, git, objectId, runGit } from '../../system/git.ts';
import { webAddress } from '../../system/http.ts';
import { type Access, originOf, repositoryAt } from '../github/access.ts';

const TRACKING = 'refs/remotes/origin/';
const QUIET = { GIT_TERMINAL_PROMPT: '0' };
/** Nothing but the one branch is pushed, whatever git's settings say. */
const PUSH = [
  '-c',
  'remote.origin.mirror=false',
  'push',
  '--quiet',
  '--no-follow-tags',
  '--recurse-submodules=no',
];

export type Remote = Awaited<ReturnType<typeof openRemote>>;

/** Who has refused a push: the `remote`, the user's pre-push `hook`, or nobody, as the `network` failed. */
export interface PushFailure {
  by: 'remote' | 'hook' | 'network';
  said: string;
}

/** The project's `origin`, which must take a push. Its base is the first of `bases` that it has. */
export async function openRemote(project: string, access: Access, bases: string[], signal?: AbortSignal) {
  const origin = await originOf(project);
  const target = await pushTarget(project, origin);
  const check = [...PUSH, '--dry-run', '--no-verify', target, 'HEAD:refs/heads/ralph/access-check'];
  let env: Env = QUIET;
  let result = await runGit(project, check, { env, signal });
  const url = webAddress(origin);
  if (result.kind !== 'ok' && url?.origin === access.site) {
    env = { ...QUIET, ...tokenSettings(url, access) };
    result = await runGit(project, check, { env, signal });
  }
  if (result.kind !== 'ok')
    throw new RalphError(
      `Nothing can be pushed to origin: ${result.said} Give the token, or your key, the right to push.`,
    );

  const listed = await git(project, ['ls-remote', '--heads', origin, ...bases], { env, signal });
  const base = bases.find((name) => listed.includes(`\trefs/heads/${name}\n`));
  if (!base)
    throw new RalphError(
      `origin has no branch ${bases.at(-1)} to open pull requests against. Push it first.`,
    );
  const tipOf = (branch: string) => objectId(project, TRACKING + branch);
  const fetch = (...more: string[]) => {
    const specs = [...new Set([base, ...more.filter((it) => !it.startsWith('ralph/')), 'ralph/*'])].map(
      (name) => `+refs/heads/${name}:${TRACKING}${name}`,
    );
    const flags = ['--quiet', '--prune', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
    return git(project, ['fetch', ...flags, origin, ...specs], { env, signal });
  };
  await fetch();
  return {
    base,
    tipOf,
    fetch,
    /** What is left on a branch of that name is no part of the item's work. */
    async freeBranchFor(id: string): Promise<string> {
      const name = `ralph/${id.replace(/[^\p{L}\p{N}_.-]+|^\.|\.(?=\.|lock$|$)/gu, '-')}`;
      for (let count = 1; ; count++) {
        const branch = count > 1 ? `${name}-${count}` : name;
        if (!(await tipOf(branch))) return branch;
      }
    },
    /** Never by force. */
    async push(
      place: Place,
      commit: string,
      branch: string,
      until: AbortSignal,
    ): Promise<PushFailure | undefined> {
      const run = (hooks: string[]) =>
        runGit(project, [...hooks, ...PUSH, '--porcelain', target, `${commit}:refs/heads/${branch}`], {
          env,
          signal: until,
        });
      // Hooks run the project's code, and would see the token, so a push that has it runs none.
      const pushed = await (env === QUIET ? withCheckoutHooks(place, run) : run([]));
      if (pushed.kind !== 'ok') {
        const [, rejection] = /^!\t\S+\t(.*)/m.exec(pushed.stdout) ?? [];
        if (rejection) return { by: 'remote', said: `${rejection} ${pushed.said}` };
        const isHooks = pushed.kind === 'no' && !/fatal: |RPC failed/.test(pushed.said);
        return { by: isHooks ? 'hook' : 'network', said: `${pushed.stdout.slice(-3000)}${pushed.said}` };
      }
      await git(project, ['update-ref', TRACKING + branch, commit]);
      return undefined;
    },
  };
}

/** A pre-push hook expects the remote's name. But by that, git would push to every address that origin has. */
async function pushTarget(project: string, origin: string): Promise<string> {
  const listed = async (key: string) =>
    (await askGit(project, ['config', '--get-all', `remote.origin.${key}`]))?.split('\n') ?? [];
  const [urls, pushUrls] = [await listed('url'), await listed('pushurl')];
  if (pushUrls.length > 0 && !pushUrls.map(repositoryAt).includes(repositoryAt(origin)))
    throw new RalphError(
      'origin is set to push somewhere other than it fetches from, and --pr pushes to the repository that gets the pull requests. To allow that, run `git config --unset-all remote.origin.pushurl`.',
    );
  return urls.length + pushUrls.length > 1 ? origin : 'origin';
}

/** Git would send the token on to wherever a redirect leads. */
function tokenSettings(url: URL, { basic }: Access): Env {
  const settings = {
    [`http.${url.origin}/.extraHeader`]: `Authorization: Basic ${basic}`,
    'http.followRedirects': 'false',
  };
  const first = Number(process.env.GIT_CONFIG_COUNT) || 0;
  const variables = Object.entries(settings).flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(first + 2) };
}

/** The tree of a merge, with git's markers in the files that it names as `conflicts`. No working file is touched. */
export async function mergeOf(project: string, one: string, other: string) {
  const result = await runGit(project, [
    'merge-tree',
    '--write-tree',
    '--name-only',
    '--no-messages',
    '-z',
    one,
    other,
  ]);
  if (result.kind !== 'ok' && !result.stdout)
    throw new RalphError(
      `Two branches cannot be merged: ${result.said} That needs a clone that is not shallow.`,
    );
  const [tree = '', ...conflicts] = result.stdout.split('\0').filter(Boolean);
  return { tree, conflicts };
}

/** Without those of `commits` that are in the history of another. */
export async function independent(project: string, commits: string[]): Promise<string[]> {
  const found = (await askGit(project, ['merge-base', '--independent', ...commits])) ?? '';
  return [...new Set(commits)].filter((id) => found.includes(id));
}
