import { randomBytes } from 'node:crypto';
import type { Options } from '../../loop/options.ts';
import { changeJiraFile, loadJiraFile, type Taken, withTaken } from '../../store/jira-file.ts';
import type { Place } from '../../store/place.ts';
import { assigneeOf, type Issue } from './api.ts';
import { type Line, write } from './deliver.ts';
import { ESCALATION } from './outcome-text.ts';
import { seenAs, type Ticket } from './ticket.ts';
import { BLOCKED_LABEL, findTransition, isStatus, noTransition, statusName } from './workflow.ts';

/** Why a ticket that the query finds is not worked on. */
export function whySkipped({ issue, wording, lastMark }: Ticket, settings: Options): string | undefined {
  const { status } = issue.fields;
  if (status.statusCategory?.key === 'done' || isStatus(status, statusName('done', settings)))
    return `It is ${status.name}.`;
  if (!lastMark || lastMark.kind === 'blocked') return undefined;
  if (lastMark.seen !== seenAs(lastMark.kind, wording, status.name)) return undefined;
  return lastMark.kind === 'done' ? 'It has been done, and not changed or moved since.' : ESCALATION;
}

/** Whether a ticket is still where a run left it. */
export function isStillOurs({ statuses, assignee }: Taken, issue: Issue): boolean {
  const isMoving = statuses.length > 1;
  return statuses.includes(issue.fields.status.name) && (isMoving || assigneeOf(issue) === assignee);
}

/** Forgets the unfinished tickets that a person has since moved, taken over or deleted. */
export async function dropMoved(place: Place, { api, tell }: Line): Promise<void> {
  for (const held of loadJiraFile(place).taken) {
    const issue = await api.unlessGone(api.issue(held.key));
    if (issue && isStillOurs(held, issue)) continue;
    tell(`${held.key} was left unfinished, and has been moved or reassigned since. It is left as it is.`);
    changeJiraFile(place, ({ taken }) => ({ taken: withTaken(taken, held.key) }));
  }
}

/** Moves a ticket to In Progress. It is on record first, so that a crash cannot strand it there. */
export async function takeTicket(
  place: Place,
  line: Line,
  { issue, wording, blocks }: Ticket,
): Promise<void> {
  const { api, settings, tell } = line;
  const { key, fields } = issue;
  const ref = randomBytes(6).toString('hex');
  const keep = (now: Issue, ...statuses: string[]) =>
    changeJiraFile(place, ({ taken }) => ({
      taken: withTaken(taken, key, { key, ref, statuses, assignee: assigneeOf(now), wording, blocks }),
    }));

  const from = fields.status;
  keep(issue, from.name);
  if (fields.labels?.includes(BLOCKED_LABEL))
    await write(line, `taking the label off ${key}`, () => api.label(key, 'remove', BLOCKED_LABEL));
  if (isStatus(from, statusName('in_progress', settings))) return;
  const all = await api.unlessGone(api.transitions(key));
  const transition = all && findTransition(all, 'in_progress', from, settings);
  if (!transition) {
    if (from.statusCategory?.key !== 'indeterminate')
      tell(noTransition(key, 'in_progress', all ?? [], settings));
    return;
  }
  keep(issue, from.name, transition.to.name);
  await write(line, `moving ${key}`, async () => {
    if ((await api.issue(key)).fields.status.name === from.name) await api.move(key, transition);
  });
  // A workflow may assign the ticket as it moves it.
  const now = (await api.unlessGone(api.issue(key))) ?? issue;
  keep(now, now.fields.status.name === from.name ? from.name : transition.to.name);
}
