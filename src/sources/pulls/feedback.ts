import { filterAsync } from '../../base/async.ts';
import { clip, listSome, shortHash } from '../../base/text.ts';
import { type ForgeApi, type Remark, type User, unlessRefused } from '../github/api.ts';
import type { Pull } from './pulls.ts';
import { mergeOf, type Remote } from './remote.ts';

const FEEDBACK_LENGTH = 10_000;
const ROUND = /<!-- omk-ralph round ([\w ]*)-->/;

export interface Feedback {
  /** Names it, so that it is acted on once. */
  key: string;
  kind: 'review' | 'ci' | 'conflict';
  /** A few words for people, and all of it for the agent. */
  name: string;
  text: string;
}

interface Review {
  id: number;
  user: User;
  state: string;
  body: string | null;
  dismissed?: boolean;
}

interface LineComment {
  user: User;
  path: string;
  body: string;
  diff_hunk?: string;
}

/** The last line of our comment on a round. Without keys, it says that there will be no more. */
export function roundMarker(feedback: Feedback[]): string {
  return `<!-- omk-ralph round ${feedback.map(({ key }) => `${key} `).join('')}-->`;
}

/** For each round so far, the keys of what it acted on. */
export async function readRounds(api: ForgeApi, number: number): Promise<string[][]> {
  const comments = (await api.all<Remark>(`/issues/${number}/comments`)).filter(({ body }) =>
    ROUND.test(body ?? ''),
  );
  const ours = await filterAsync(comments, ({ user }) => api.mayBeUs(user));
  return ours.map(({ body }) => ROUND.exec(body ?? '')?.[1]?.match(/\w+/g) ?? []);
}

/** All that keeps an open pull request from being merged, and that an agent could put right. */
export async function readFeedback(
  api: ForgeApi,
  remote: Remote,
  project: string,
  pull: Pull,
): Promise<Feedback[]> {
  const [tip, baseTip] = [await remote.tipOf(pull.branch), await remote.tipOf(pull.base)];
  if (!tip) return [];
  const found = (
    kind: Feedback['kind'],
    identity: string,
    name: string,
    lines: (string | null | undefined)[],
  ) => ({
    key: shortHash(kind + identity).slice(-10),
    kind,
    name,
    text: clip(lines.filter(Boolean).join('\n'), FEEDBACK_LENGTH),
  });
  const feedback: Feedback[] = [];
  for (const { id, user, body } of await changeRequests(api, pull)) {
    // Gitea files anyone's reply under the review that it answers.
    const thread = await api.all<LineComment>(`/pulls/${pull.number}/reviews/${id}/comments`);
    const comments = await filterAsync(thread, (it) => api.canWrite(it.user));
    const lines = comments.map(
      (it) => `On ${it.path}, at:\n${it.diff_hunk?.split('\n').slice(-4).join('\n')}\n${it.body}`,
    );
    feedback.push(found('review', String(id), `changes that ${user?.login} asked for`, [body, ...lines]));
  }
  for (const { name, lines } of await failures(api, tip))
    feedback.push(found('ci', tip + name, `the failed check ${name}`, lines));
  const { conflicts = [] } = baseTip ? await mergeOf(project, tip, baseTip) : {};
  if (conflicts.length > 0)
    feedback.push(found('conflict', tip, `a conflict with ${pull.base}`, [listSome(conflicts, 50)]));
  return feedback;
}

/** Those of people with write access, who have not approved since. */
async function changeRequests(api: ForgeApi, { number }: Pull): Promise<Review[]> {
  const reviews = await api.all<Review>(`/pulls/${number}/reviews`);
  const standing = reviews.filter(
    ({ state, dismissed, user }, index) =>
      ['CHANGES_REQUESTED', 'REQUEST_CHANGES'].includes(state) &&
      !dismissed &&
      !reviews.slice(index).some((later) => later.state === 'APPROVED' && later.user?.login === user?.login),
  );
  return filterAsync(standing, ({ user }) => api.canWrite(user));
}

async function failures(api: ForgeApi, commit: string) {
  type Status = {
    context: string;
    state?: string;
    status?: string;
    description?: string;
    target_url?: string;
  };
  type CheckRun = {
    id: number;
    name: string;
    conclusion: string | null;
    html_url?: string;
    output: Record<string, string | null>;
  };
  type Annotation = { path: string; start_line: number; message: string };
  const statuses = await api.all<Status>(`/commits/${commit}/status`, { key: 'statuses' });
  const failed: { name: string; lines: (string | null | undefined)[] }[] = statuses
    .filter(({ state, status }) => ['failure', 'error'].includes(state ?? status ?? ''))
    .map(({ context, description, target_url }) => ({ name: context, lines: [description, target_url] }));
  if (api.title === 'Gitea') return failed;

  // A fine-grained token may have no right to these.
  const runs = await unlessRefused(api.all<CheckRun>(`/commits/${commit}/check-runs`, { key: 'check_runs' }));
  for (const { id, name, conclusion, html_url, output } of runs ?? []) {
    if (conclusion !== 'failure' && conclusion !== 'timed_out') continue;
    const annotations = await api.all<Annotation>(`/check-runs/${id}/annotations`, { most: 50 });
    const places = annotations.map((it) => `${it.path}:${it.start_line}: ${it.message}`);
    failed.push({ name, lines: [output.title, output.summary, ...places, output.text, html_url] });
  }
  return failed;
}
