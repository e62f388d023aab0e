import { RalphError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { branchOf, isAncestor } from '../../git/repository.ts';
import type { Place } from '../../store/place.ts';
import { type PendingPullUpdate, pullsFile } from '../../store/pulls-file.ts';
import { git, objectId } from '../../system/git.ts';
import { readAccess } from '../github/access.ts';
import { type ForgeApi, forgeApi, type Remark } from '../github/api.ts';
import { persistently } from '../tracker/service-errors.ts';
import { headBranchOf, openPulls, type RawPull } from './pulls.ts';
import { openRemote, type Remote } from './remote.ts';

/** The repository that pull requests go to, by its API and by git. */
export interface Forge {
  api: ForgeApi;
  remote: Remote;
}

/** Throws unless pull requests can be made. They go to `wanted`, the current branch or the default one. */
export async function openForge(
  { project }: Place,
  wanted: string | undefined,
  tell: (text: string) => void,
  signal?: AbortSignal,
): Promise<Forge> {
  const access = await readAccess(project);
  const api = forgeApi(access, signal);
  const { default_branch, permissions } = await api.logIn();
  // An app's token is shown with no rights at all, so for that only git can tell.
  if (permissions?.pull && !permissions.push)
    throw new RalphError(`This token has no right to push to ${api.repository}. Use one with write access.`);
  const current = (await branchOf(project))?.replace('refs/heads/', '');
  const bases = [wanted, current?.startsWith('ralph/') ? undefined : current, default_branch].filter(
    (it) => it !== undefined,
  );
  const remote = await openRemote(project, access, bases, signal);
  const unpushed = Number(
    await git(project, ['rev-list', '--count', `refs/remotes/origin/${remote.base}..HEAD`]),
  );
  if (unpushed > 0)
    tell(
      `Work begins from origin/${remote.base}, which lacks ${plural(unpushed, 'commit')} of your checkout's.`,
    );
  return { api, remote };
}

/** Each write looks first, so that all can be repeated. Returns the pull request, unless its commit never got there. */
export async function sendPullUpdate(
  { api, remote }: Forge,
  place: Place,
  update: PendingPullUpdate,
): Promise<RawPull | undefined> {
  const { branch, commit, opens, body } = update;
  const tip = await remote.tipOf(branch);
  const isThere =
    tip &&
    (!commit ||
      ((await objectId(place.project, `${commit}^{commit}`)) &&
        (await isAncestor(place.project, commit, tip))));
  const paid = isThere
    ? await persistently(undefined, async () => {
        const pull = (await openPulls(api)).find((it) => headBranchOf(it) === branch);
        if (!pull && opens) {
          // The branch below it may have been merged and deleted meanwhile.
          const base = (await remote.tipOf(opens.base)) ? opens.base : remote.base;
          return api.write<RawPull>('POST', '/pulls', { head: branch, base, title: opens.title, body });
        }
        if (!pull || opens) return pull;
        const comments = `/issues/${pull.number}/comments`;
        const marker = body.slice(body.lastIndexOf('<!--'));
        if (!(await api.all<Remark>(comments)).some((it) => it.body?.includes(marker)))
          await api.write('POST', comments, { body });
        return pull;
      })
    : undefined;
  pullsFile(place).change(({ owed }) => ({
    owed: owed.filter((it) => it.branch !== branch || it.body !== body),
  }));
  return paid;
}
