import { oneLine } from '../../base/text.ts';
import type { Options } from '../../loop/options.ts';
import type { Place } from '../../store/place.ts';
import { loadSettings } from '../../store/settings-file.ts';
import type { TicketSummary, Tracker } from '../tracker/service.ts';
import { unlessGone } from '../tracker/service-errors.ts';
import { readBody } from './adf.ts';
import { type Issue, jiraApi, type Status } from './api.ts';
import { readCredentials } from './credentials.ts';
import { blockersOf, detailsOf } from './details.ts';
import { jiraMoves } from './moves.ts';
import { isStatus, statusName } from './workflow.ts';

export const JIRA = 'Jira';

export function jiraTracker(place: Place, jql: string): Tracker {
  /** Read at the first call, before any agent could change them. */
  let settings: Options | undefined;
  /** Cloud's search takes ids, and the tracker knows keys. */
  const ids = new Map<string, string>();
  const reconciled = new Set<string>();
  return {
    title: JIRA,
    name: `the Jira query ${oneLine(jql, 200)}`,
    howToAnswer: 'Answer here, and move the ticket back into the queue.',
    connect(session) {
      const api = jiraApi(readCredentials(), session.signal);
      settings ??= loadSettings(place);
      const doneName = statusName('done', settings);
      return {
        ...jiraMoves(api, settings, session),
        logIn: api.logIn,
        comments: api.comments,
        comment: api.comment,
        async search() {
          const issues = await api.search(jql, [...reconciled]);
          for (const { key, id } of issues) ids.set(key, id);
          return issues.map(summaryOfIssue);
        },
        // Cloud shows a ticket's new status even while its index still finds it by the old one.
        markIfStale(key) {
          const id = ids.get(key);
          return api.isCloud && id !== undefined && !reconciled.has(id) && Boolean(reconciled.add(id));
        },
        async read(key) {
          const issue = await unlessGone(api, api.wholeIssue(key));
          if (!issue) return undefined;
          const isDone = (status?: Status) =>
            status !== undefined && (status.statusCategory?.key === 'done' || isStatus(status, doneName));
          const blockedBy = blockersOf(issue).flatMap((it) => (isDone(it.fields?.status) ? [] : it.key));
          return {
            ...summaryOfIssue(issue),
            description: readBody(issue.fields.description),
            details: detailsOf(issue),
            isClosed: isDone(issue.fields.status),
            blockedBy,
          };
        },
      };
    },
  };
}

function summaryOfIssue({ key, fields: { summary = '', status, assignee } }: Issue): TicketSummary {
  return { key, summary, status: status.name, assignee: assignee?.accountId ?? assignee?.name };
}
