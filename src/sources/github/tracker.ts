import { oneLine } from '../../base/text.ts';
import type { Place } from '../../store/place.ts';
import type { Comment, Service, Session, TicketSummary, Tracker } from '../tracker/service.ts';
import { unlessGone } from '../tracker/service-errors.ts';
import { markIn } from '../tracker/ticket.ts';
import { type Access, readAccess } from './access.ts';
import { type ForgeApi, forgeApi, type Remark, unlessRefused } from './api.ts';
import { type Issue, isNamed, lackOfConsent } from './consent.ts';
import { toMarkdown } from './markdown.ts';

export const GITHUB = 'GitHub';

/** An issue has at most one of these. */
const LABELS = {
  working: 'ralph-working',
  review: 'ralph-review',
  blocked: 'ralph-blocked',
  escalated: 'ralph-blocked',
  done: 'ralph-done',
};

/** The open issues that have `label`, on GitHub or Gitea. */
export function gitHubTracker(place: Place, label: string): Tracker {
  /** Read at the first call, before any agent could change the remote. */
  let access: Access | undefined;
  return {
    title: GITHUB,
    name: `the issues labelled ${oneLine(label, 200)}`,
    howToAnswer: 'Answer in a comment here. Only those of people with write access are read.',
    closingLine: (key) => `Closes #${key}`,
    async connect(session) {
      access ??= await readAccess(place.project);
      return issueService(forgeApi(access, session.signal), label, session);
    },
  };
}

function issueService(api: ForgeApi, label: string, { write }: Session): Service {
  const has = (issue: Issue, wanted: string) => issue.labels.some(({ name }) => isNamed(name, wanted));
  const readIssue = (key: string) => api.read<Issue>(`/issues/${key}`);
  const summaryOf = (issue: Issue): TicketSummary => ({
    key: String(issue.number),
    summary: issue.title,
    status: issue.state !== 'open' ? issue.state : has(issue, label) ? 'open' : 'unlabelled',
  });

  /** Without --pr, one that is done stays open. One of another repository goes by its address. */
  async function blockersOf({ number, html_url, issue_dependencies_summary }: Issue): Promise<string[]> {
    const isGitea = api.title === 'Gitea';
    if (!isGitea && !issue_dependencies_summary?.blocked_by) return [];
    const blockers = await unlessRefused(
      api.all<Issue>(`/issues/${number}/dependencies${isGitea ? '' : '/blocked_by'}`),
    );
    return (blockers ?? [])
      .filter((it) => it.state === 'open' && !has(it, LABELS.done))
      .map((it) => it.html_url.replace(html_url.replace(/\d+$/, ''), ''));
  }

  async function showAs(key: string, wanted: string): Promise<void> {
    const issue = await readIssue(key);
    if (!has(issue, wanted)) {
      // Gitea passes over a label that the repository lacks.
      if (!(await api.all<{ name: string }>('/labels')).some(({ name }) => isNamed(name, wanted)))
        await api.write('POST', '/labels', { name: wanted, color: 'ededed' });
      await api.write('POST', `/issues/${key}/labels`, { labels: [wanted] });
    }
    const old = issue.labels.filter(
      ({ name }) => name !== wanted && name !== label && Object.values(LABELS).includes(name),
    );
    for (const { id, name } of old)
      await api.write('DELETE', `/issues/${key}/labels/${api.title === 'Gitea' ? id : name}`);
  }

  return {
    logIn: api.logIn,
    markIfStale: () => false,
    async search() {
      // A comma would make two labels of it, and Gitea ignores one that it does not know.
      const filter = label.includes(',') ? '' : `&labels=${encodeURIComponent(label)}`;
      const issues = await api.all<Issue>(`/issues?state=open${filter}`);
      return issues
        .filter((issue) => !issue.pull_request && has(issue, label) && !has(issue, LABELS.done))
        .sort((a, b) => a.number - b.number)
        .map(summaryOf);
    },
    async read(key) {
      const issue = await unlessGone(api, readIssue(key));
      if (!issue) return undefined;
      const [isClosed, awaitsAnswer] = [issue.state !== 'open', has(issue, LABELS.blocked)];
      return {
        ...summaryOf(issue),
        description: issue.body?.trim() ?? '',
        isClosed,
        awaitsAnswer,
        blockedBy: await blockersOf(issue),
      };
    },
    // Its history is read after its text, so that no edit can slip in between.
    refusal: async (key) => lackOfConsent(api, await readIssue(key), label),
    async comments(key) {
      const comments: Comment[] = [];
      for (const { user, body, created_at: created } of await api.all<Remark>(`/issues/${key}/comments`)) {
        const text = body?.trim() ?? '';
        if (await (markIn(text) ? api.mayBeUs(user) : api.canWrite(user)))
          comments.push({ author: user?.login ?? '', isByPerson: user?.type !== 'Bot', created, text });
      }
      return comments;
    },
    comment: (key, blocks) => api.write('POST', `/issues/${key}/comments`, { body: toMarkdown(blocks) }),
    async begin({ key }) {
      await write(`the label on ${key}`, () => showAs(key, LABELS.working));
      return undefined;
    },
    finish: ({ key, kind, outcome }) =>
      write(`the label on ${key}`, async () => {
        await showAs(key, LABELS[kind]);
        // A closing keyword works only in a pull request to the default branch.
        const isMerged = outcome.kind === 'passed' && outcome.pull?.state === 'merged';
        if (isMerged && (await readIssue(key)).state === 'open')
          await api.write('PATCH', `/issues/${key}`, { state: 'closed' });
      }),
  };
}
