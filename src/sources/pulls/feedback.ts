import { filterAsync } from '../../base/async.ts';
import { clip, listSome, shortHash } from '../../base/text.ts';
import type { ForgeApi, Remark, User } from '../github/api.ts';
import { failedChecks } from './failed-checks.ts';

import { readRoundMarker } from './markers.ts';
import type { Pull, RawPull } from './pulls.ts';
import { mergeOf, type Remote } from './remote.ts';

const FEEDBACK_LENGTH = 10_000;

export interface Feedback {
  /** Names it, so that it is acted on once. */
  key: string;
  /** A `review` is anything that a person has said. */
  kind: 'review' | 'ci' | 'conflict';
  /** A few words for people, and all of it for the agent. */
  name: string;
  text: string;
}

interface Review extends Omit<Remark, 'created_at'> {
  state: string;
  dismissed?: boolean;
}

interface LineComment extends Remark {
  path: string;
  diff_hunk?: string;
}

export function feedbackOf(
  kind: Feedback['kind'],
  identity: string,
  name: string,
  lines: (string | null | undefined)[],
): Feedback {
  const text = clip(lines.filter(Boolean).join('\n'), FEEDBACK_LENGTH);
  return { key: shortHash(kind + identity).slice(-10), kind, name, text };
}

/** The comments on a pull request: the keys in the marker of each of our `rounds`, and those of `others`. */
export async function readComments(api: ForgeApi, pull: RawPull) {
  const comments = await api.all<Remark>(`/issues/${pull.number}/comments`);
  const isOurs = async (user: User) => user?.login === pull.user?.login || api.mayBeUs(user);
  const ours = await filterAsync(
    comments,
    async ({ body, user }) => readRoundMarker(body) !== undefined && isOurs(user),
  );
  return {
    rounds: ours.map(({ body }) => readRoundMarker(body) ?? []),
    lastAnswer: ours.at(-1)?.body?.replace(/<!--.*-->/g, ''),
    others: comments.filter((it) => !ours.includes(it)),
  };
}

/** All that maintainers have said on an open pull request, and what else keeps it from being merged. */
export async function readFeedback(
  { api, remote }: { api: ForgeApi; remote: Remote },
  project: string,
  pull: Pull,
  comments: Remark[],
): Promise<Feedback[]> {
  const [tip, baseTip] = [await remote.tipOf(pull.branch), await remote.tipOf(pull.base)];
  if (!tip) return [];
  const byMaintainers = <T extends { user: User; body: string | null }>(remarks: T[]) =>
    filterAsync(remarks, async ({ user, body }) => Boolean(body?.trim()) && api.canWrite(user));
  const feedback = (await byMaintainers(comments)).map(({ id, user, body }) =>
    feedbackOf('review', `comment ${id}`, `a comment by ${user?.login}`, [body]),
  );
  const reviews = `/pulls/${pull.raw?.number}/reviews`;
  for (const review of activeReviews(await api.all<Review>(reviews))) {
    for (const { id, user, body } of await byMaintainers([review]))
      feedback.push(feedbackOf('review', String(id), `a review by ${user?.login}`, [body]));
    // Gitea files anyone's reply under the review that it answers.
    for (const it of await byMaintainers(await api.all<LineComment>(`${reviews}/${review.id}/comments`))) {
      const lines = [`At:\n${it.diff_hunk?.split('\n').slice(-4).join('\n')}`, it.body];
      feedback.push(
        feedbackOf('review', `line ${it.id}`, `a comment by ${it.user?.login} on ${it.path}`, lines),
      );
    }
  }
  for (const [name, lines] of await failedChecks(api, tip))
    feedback.push(feedbackOf('ci', tip + name, `the failed check ${name}`, lines));
  const { conflicts = [] } = baseTip ? await mergeOf(project, tip, baseTip) : {};
  if (conflicts.length > 0)
    feedback.push(feedbackOf('conflict', tip, `a conflict with ${pull.base}`, [listSome(conflicts, 50)]));
  return feedback;
}

/** Without drafts, those that were dismissed, and requests for changes whose author has approved since. */
function activeReviews(reviews: Review[]): Review[] {
  return reviews.filter(({ state, dismissed, user }, index) => {
    const later = reviews.slice(index + 1).flatMap((it) => (it.user?.login === user?.login ? it.state : []));
    const isWithdrawn =
      ['CHANGES_REQUESTED', 'REQUEST_CHANGES'].includes(state) && later.includes('APPROVED');
    // Gitea dismisses a review by itself when its author asks for more changes.
    const isDismissed = state === 'DISMISSED' || (dismissed && !later.includes('REQUEST_CHANGES'));
    return state !== 'PENDING' && !isWithdrawn && !isDismissed;
  });
}
