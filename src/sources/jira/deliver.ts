import type { Options } from '../../loop/options.ts';
import type { Debt } from '../../store/jira-file.ts';
import { persistently, Refused } from '../tracker/service-errors.ts';
import type { Api } from './api.ts';
import { ESCALATION, outcomeBlocks } from './outcome-text.ts';
import { markIn, markText, seenAs } from './ticket.ts';
import { BLOCKED_LABEL, findTransition, isStatus, noTransition, statusName } from './workflow.ts';

export interface Line {
  api: Api;
  settings: Options;
  signal?: AbortSignal;
  tell(text: string): void;
  /** For what a person must put right. */
  complain(text: string): void;
}

/**
 * Each step looks at the ticket first, so that a delivery can be repeated from its start.
 * Returns false if the ticket shows nothing of it, and so would be done again.
 */
export async function deliver(line: Line, debt: Debt): Promise<boolean> {
  const { api } = line;
  const { key, kind, ref, wording, outcome } = debt;
  const issue = await api.unlessGone(api.issue(key));
  if (!issue) {
    line.tell(`${key} is gone from Jira, so its outcome stands only in the work log.`);
    return true;
  }
  const footer = { text: markText({ kind, ref, seen: seenAs(kind, wording, issue.fields.status.name) }) };
  const isCommented = await write(line, `the comment on ${key}`, async () => {
    if ((await api.comments(key)).some(({ text }) => markIn(text)?.ref === ref)) return;
    const escalation = { text: kind === 'escalated' ? `Escalated. ${ESCALATION}` : '' };
    await api.comment(key, [...outcomeBlocks(outcome), escalation, footer]);
  });
  // Before the move: a closed ticket may take no worklog. Many teams have time tracking off.
  if (outcome.kind === 'passed') {
    await write({ ...line, complain: line.tell }, `the worklog on ${key}`, async () => {
      if ((await api.worklogTexts(key)).some((text) => markIn(text)?.ref === ref)) return;
      await api.logTime(key, outcome.startedAtMs, outcome.spentMs, [footer]);
    });
  }
  let isPlaced = false;
  await write(line, `moving ${key}`, async () => {
    isPlaced = await move(line, debt);
  });
  if (!isPlaced && outcome.kind !== 'passed')
    await write(line, `the label on ${key}`, () => api.label(key, 'add', BLOCKED_LABEL));
  return isCommented || isPlaced;
}

/** What Jira itself refuses is reported, and not tried again. Returns whether it worked. */
export async function write(
  { api, signal, complain }: Line,
  what: string,
  action: () => Promise<unknown>,
): Promise<boolean> {
  try {
    await persistently(signal, action);
    return true;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    // A revoked token looks like a missing permission, and must not cost the delivery.
    await api.logIn();
    complain(`Jira refused ${what}: ${error.said}`);
    return false;
  }
}

/** Returns false if the workflow has no way there. */
async function move(
  { api, settings, tell, complain }: Line,
  { key, statuses, outcome }: Debt,
): Promise<boolean> {
  const target = outcome.kind === 'passed' ? 'done' : 'blocked';
  const { status } = (await api.issue(key)).fields;
  if (isStatus(status, statusName(target, settings))) return true;
  if (!statuses.includes(status.name)) {
    tell(`${key} has been moved to ${status.name} meanwhile, and is left there.`);
    return true;
  }
  const all = await api.transitions(key);
  const transition = findTransition(all, target, status, settings);
  if (transition) await api.move(key, transition);
  else if (target === 'done' || settings.jira_blocked) complain(noTransition(key, target, all, settings));
  return transition !== undefined;
}
