import { RalphError } from '../../base/error.ts';
import { clip, plural } from '../../base/text.ts';
import { branchOf, isAncestor } from '../../git/repository.ts';
import type { Place } from '../../store/place.ts';
import { type PendingPullUpdate, pullsFile } from '../../store/pulls-file.ts';
import { git, objectId } from '../../system/git.ts';
import { readAccess } from '../github/access.ts';
import { type ForgeApi, forgeApi } from '../github/api.ts';
import { Refused, withServiceRetries } from '../tracker/service-errors.ts';
import { readBody, withSection } from './body.ts';
import { readComments } from './feedback.ts';
import { readRoundMarker, readStoryMarkers, STORY_MARKER } from './markers.ts';
import { headBranchOf, openPulls, type RawPull } from './pulls.ts';
import { openRemote, type Remote } from './remote.ts';

const OLDEST_GIT = '2.38';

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
  const [version = ''] = /\d+\.\d+/.exec(await git(project, ['--version'])) ?? [];
  if (version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) < 0)
    throw new RalphError(
      `--pr needs git ${OLDEST_GIT} to merge branches, and this is ${version}. Upgrade git.`,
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

/** Only an attempt shows this right. A pull request from the base to itself is never made. */
export async function assertMayOpenPulls({ api, remote: { base } }: Forge): Promise<void> {
  await api.write('POST', '/pulls', { head: base, base, title: 'Access check' }).catch((error: unknown) => {
    if (error instanceof Refused && [403, 404].includes(error.status))
      throw new RalphError(
        `This token may not open pull requests in ${api.repository} (${error.said}). Give it that right. In Actions, the repository's settings must allow it too.`,
      );
  });
}

/** Each write looks first, so that all can be repeated. Returns the pull request, unless its commit never got there. */
export async function sendPullUpdate(
  forge: Forge,
  place: Place,
  update: PendingPullUpdate,
): Promise<RawPull | undefined> {
  const { branch, commit, body } = update;
  const tip = await forge.remote.tipOf(branch);
  const isThere =
    tip &&
    (!commit ||
      ((await objectId(place.project, `${commit}^{commit}`)) &&
        (await isAncestor(place.project, commit, tip))));
  const pull = isThere ? await withServiceRetries(undefined, () => write(forge, update)) : undefined;
  pullsFile(place).change(({ owed }) => ({
    owed: owed.filter((it) => it.branch !== branch || it.body !== body),
  }));
  return pull;
}

async function write({ api, remote }: Forge, { branch, opens, body }: PendingPullUpdate) {
  const open = await openPulls(api);
  const pull = open.find((it) => headBranchOf(it) === branch);
  if (!opens) {
    const keys = String(readRoundMarker(body));
    if (pull && String((await readComments(api, pull)).rounds.at(-1)) !== keys)
      await api.write('POST', `/issues/${pull.number}/comments`, { body });
    return pull;
  }
  const absorbed = open.filter((it) => opens.absorbs?.includes(headBranchOf(it)));
  const sections = [...absorbed.map((it) => it.body ?? ''), body].flatMap((it) => readBody(it).sections);
  const whole = sections.reduce((text, it) => withSection(text, it, opens.request), pull?.body ?? '');
  const more = readStoryMarkers(whole).length - 1;
  const title = `${clip((pull ?? opens).title.replace(/ \(and \d+ more\)$/, ''), 230)}${more > 0 ? ` (and ${more} more)` : ''}`;
  const base = (await remote.tipOf(opens.base)) ? opens.base : remote.base;
  const written = await (pull
    ? api.write<RawPull>('PATCH', `/pulls/${pull.number}`, { title, body: whole })
    : api.write<RawPull>('POST', '/pulls', { head: branch, base, title, body: whole }));
  // Without its markers, it is no longer any item's.
  for (const { number, body: old } of absorbed)
    await api.write('PATCH', `/pulls/${number}`, {
      state: 'closed',
      body: `Its work has moved to ${written.html_url}, where a later story needs it.\n\n${old?.replace(STORY_MARKER, '')}`,
    });
  return written;
}
