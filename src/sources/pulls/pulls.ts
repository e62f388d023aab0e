import { filterAsync } from '../../base/async.ts';
import { readsAlike } from '../../loop/story-identity.ts';
import type { ItemPull } from '../../queue/source.ts';
import type { ForgeApi, User } from '../github/api.ts';
import { digestOf, readStoryMarkers, type StoryMarker } from './markers.ts';

/** One that was closed before these is no longer looked for. */
const READ_CLOSED = 500;

export interface RawPull {
  number: number;
  html_url: string;
  title: string;
  body: string | null;
  state: string;
  created_at: string;
  merged_at: string | null;
  user: User;
  head: { ref: string; label?: string; repo: { full_name: string } | null };
  base: { ref: string };
}

/** One of our pull requests, as that of one of its items. */
export interface Pull extends ItemPull, StoryMarker {
  /** The item's, as it was then. */
  title: string;
  branch: string;
  base: string;
  /** Unset until the pull request has been opened. */
  raw?: RawPull;
  /** It was merged into a branch of ours that had been merged already, and so never reached the base. */
  isStranded?: boolean;
}

export function isPullOf({ digest, title }: Pull, story: { title: string }): boolean {
  return digest === digestOf(story.title) || readsAlike({ title }, { title: story.title });
}

/** Gitea has a deleted branch's name only in `label`. */
export function headBranchOf({ head }: RawPull): string {
  return head.ref.startsWith('refs/pull/') ? (head.label ?? '') : head.ref;
}

export function stateOf({ merged_at, state }: RawPull): Pull['state'] {
  return merged_at ? 'merged' : state === 'open' ? 'open' : 'closed';
}

/** One for each item that the body of `raw` tells of. Its work lies in `holder`. */
export function pullsIn(raw: RawPull, holder = raw): Pull[] {
  return readStoryMarkers(raw.body).map((marker) => ({
    ...marker,
    title: marker.title ?? raw.title.replace(/^\S+: /, ''),
    url: holder.html_url,
    state: stateOf(holder),
    branch: headBranchOf(holder),
    base: holder.base.ref,
    raw: holder,
  }));
}

export async function openPulls(api: ForgeApi): Promise<RawPull[]> {
  return inRepository(api, await api.all<RawPull>('/pulls?state=open'));
}

/** The closed ones, oldest first, and then the open ones. The `base` of each is no other's branch. */
export async function readPulls(api: ForgeApi): Promise<Pull[]> {
  const order = api.title === 'Gitea' ? 'sort=recentupdate' : 'sort=updated&direction=desc';
  const closed = inRepository(
    api,
    await api.all<RawPull>(`/pulls?state=closed&${order}`, { most: READ_CLOSED }),
  );
  const marked = [...closed.sort((a, b) => a.number - b.number), ...(await openPulls(api))].filter(
    (it) => readStoryMarkers(it.body).length > 0,
  );
  // Anyone can open one from a branch that is there. An app may be another run of ours.
  const ours = await filterAsync(marked, async ({ user }) => user?.type === 'Bot' || api.canWrite(user));
  const byBranch = new Map(ours.map((it) => [headBranchOf(it), it]));

  return ours.flatMap((raw) => {
    const stack = [raw];
    for (
      let below = byBranch.get(raw.base.ref);
      below && !stack.includes(below);
      below = byBranch.get(below.base.ref)
    )
      stack.push(below);
    // What is merged into another of our branches shares the fate of that, unless it came too late.
    const last = stack.findIndex(({ merged_at }, index) => {
      const belowMergedAt = stack[index + 1]?.merged_at;
      return (
        !merged_at ||
        !stack[index + 1] ||
        (belowMergedAt && Date.parse(belowMergedAt) < Date.parse(merged_at))
      );
    });
    const holder = stack[last] as RawPull;
    const stranded =
      holder.merged_at && stack[last + 1] ? { state: 'closed' as const, isStranded: true } : {};
    const base = (stack.at(-1) as RawPull).base.ref;
    return pullsIn(raw, holder).map((pull) => ({ ...pull, base, ...stranded }));
  });
}

function inRepository({ repository }: ForgeApi, pulls: RawPull[]): RawPull[] {
  const isOwn = ({ head }: RawPull) => head.repo?.full_name.toLowerCase() === repository.toLowerCase();
  return pulls.filter((pull) => isOwn(pull) && headBranchOf(pull).startsWith('ralph/'));
}
