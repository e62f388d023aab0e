import { unescape as decoded } from 'node:querystring';
import { filterAsync } from '../../base/async.ts';
import { shortHash } from '../../base/text.ts';
import { readsAlike } from '../../loop/story-identity.ts';
import type { ItemPull } from '../../queue/source.ts';
import type { ForgeApi, User } from '../github/api.ts';

/** One that was closed before these is no longer looked for. */
const READ_CLOSED = 500;
const MARKER = /<!-- omk-ralph (\S+) (\S+) (\w+) -->/;

export interface RawPull {
  number: number;
  html_url: string;
  title: string;
  body: string | null;
  state: string;
  merged_at: string | null;
  user: User;
  head: { ref: string; label?: string; repo: { full_name: string } | null };
  base: { ref: string };
}

/** One of ours. */
export interface Pull extends ItemPull {
  number?: number;
  title: string;
  branch: string;
  base: string;
  /** The id of its item's source, and a digest of the item's title. */
  source: string;
  digest: string;
  /** The forge shows it as merged. If that was into another branch of ours, `state` is that branch's. */
  isAbsorbed?: boolean;
}

export function digestOf(title: string): string {
  return shortHash(title).slice(-8);
}

/** Its title is the story's as that was then, after the id or the prefix of a conventional commit. */
export function isPullOf({ digest, title }: Pull, story: { title: string }): boolean {
  return (
    digest === digestOf(story.title) ||
    readsAlike({ title: title.replace(/^\S+: /, '') }, { title: story.title })
  );
}

/** The last line of a body. It is all the memory that other machines have. */
export function markerFor(source: string, { id, title }: { id: string; title: string }): string {
  return `<!-- omk-ralph ${[source, id].map((it) => encodeURIComponent(it).replaceAll('-', '%2D')).join(' ')} ${digestOf(title)} -->`;
}

export function readMarker(body: string | null): Pick<Pull, 'source' | 'id' | 'digest'> | undefined {
  const [, source = '', id = '', digest] = MARKER.exec(body ?? '') ?? [];
  return digest ? { source: decoded(source), id: decoded(id), digest } : undefined;
}

/** Gitea has a deleted branch's name only in `label`. */
export function headBranchOf({ head }: RawPull): string {
  return head.ref.startsWith('refs/pull/') ? (head.label ?? '') : head.ref;
}

export async function openPulls(api: ForgeApi): Promise<RawPull[]> {
  return inRepository(api, await api.all<RawPull>('/pulls?state=open'));
}

/** For each of our branches, the open pull request, or else the newest. */
export async function readPulls(api: ForgeApi): Promise<Pull[]> {
  const order = api.title === 'Gitea' ? 'sort=recentupdate' : 'sort=updated&direction=desc';
  const closed = inRepository(
    api,
    await api.all<RawPull>(`/pulls?state=closed&${order}`, { most: READ_CLOSED }),
  );
  const marked = [...closed.sort((a, b) => a.number - b.number), ...(await openPulls(api))].filter((it) =>
    readMarker(it.body),
  );
  // Anyone can open one from a branch that is there.
  const newest = new Map(
    (await filterAsync(marked, ({ user }) => api.mayBeUs(user))).map((it) => [headBranchOf(it), it]),
  );

  /** What is merged into another of our branches shares the fate of that. */
  const stateOf = (pull: RawPull, depth = 0): Pull['state'] => {
    if (!pull.merged_at) return pull.state === 'open' ? 'open' : 'closed';
    const below = newest.get(pull.base.ref);
    if (!below || depth > newest.size) return 'merged';
    const cameTooLate = below.merged_at && Date.parse(below.merged_at) < Date.parse(pull.merged_at);
    return cameTooLate ? 'closed' : stateOf(below, depth + 1);
  };
  return [...newest].map(([branch, pull]) => ({
    ...(readMarker(pull.body) as Pull),
    number: pull.number,
    url: pull.html_url,
    title: pull.title,
    state: stateOf(pull),
    isAbsorbed: pull.merged_at !== null,
    branch,
    base: pull.base.ref,
  }));
}

function inRepository({ repository }: ForgeApi, pulls: RawPull[]): RawPull[] {
  const isOwn = ({ head }: RawPull) => head.repo?.full_name.toLowerCase() === repository.toLowerCase();
  return pulls.filter((pull) => isOwn(pull) && headBranchOf(pull).startsWith('ralph/'));
}
