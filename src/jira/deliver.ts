import type { Options } from '../loop/options.ts';
import type { Debt } from '../store/jira-file.ts';
import type { Api } from './api.ts';
import { isRefusal, withRetries } from './http.ts';
import { ESCALATION, outcomeBlocks } from './outcome-text.ts';
import { markText } from './ticket.ts';
import { BLOCKED_LABEL, findTransition, isStatus, noTransition, statusName } from './workflow.ts';

export interface Line {
  api: Api;
  settings: Options;
  signal?: AbortSignal;
  tell(text: string): void;
}

/** Each step looks at the ticket first, so that a delivery can be repeated from its start. */
export async function deliver(line: Line, debt: Debt): Promise<void> {
  const { api } = line;
  const { key, mark, outcome } = debt;
  const footer = { text: markText(mark) };
  await write(line, `the comment on ${key}`, async () => {
    if ((await api.comments(key)).some(({ text }) => text.includes(mark.ref))) return;
    await api.comment(key, [
      ...outcomeBlocks(outcome),
      { text: mark.kind === 'escalated' ? `Escalated. ${ESCALATION}` : '' },
      footer,
    ]);
  });
  // Before the move: a closed ticket may take no worklog.
  if (outcome.kind === 'passed') {
    await write(line, `the worklog on ${key}`, async () => {
      if ((await api.worklogTexts(key)).some((text) => text.includes(mark.ref))) return;
      await api.logTime(key, outcome.startedAtMs, outcome.spentMs, [footer]);
    });
  }
  let isPlaced = false;
  await write(line, `moving ${key}`, async () => {
    isPlaced = await move(line, debt);
  });
  if (!isPlaced && outcome.kind !== 'passed')
    await write(line, `the label on ${key}`, () => api.label(key, 'add', BLOCKED_LABEL));
}

/** What Jira itself refuses, such as a worklog where time tracking is off, is reported and given up. */
export async function write(
  { api, signal, tell }: Line,
  what: string,
  action: () => Promise<unknown>,
): Promise<void> {
  try {
    await withRetries(signal, action);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // A revoked token looks like a missing permission, and must not cost the delivery.
    await api.logIn();
    tell(`Jira refused ${what}: ${error.said}`);
  }
}

/** Returns false if the workflow has no way there. */
async function move({ api, settings, tell }: Line, { key, statuses, outcome }: Debt): Promise<boolean> {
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
  else if (target === 'done' || settings.jira_blocked) tell(noTransition(key, target, all, settings));
  return transition !== undefined;
}
