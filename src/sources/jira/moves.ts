import type { Options } from '../../loop/options.ts';
import type { Service, Session } from '../tracker/service.ts';
import { unlessGone } from '../tracker/service-errors.ts';
import { markIn } from '../tracker/ticket.ts';
import type { PendingUpdate } from '../tracker/tracker-file.ts';
import type { JiraApi } from './api.ts';
import { BLOCKED_LABEL, findTransition, isStatus, noTransition, statusName } from './workflow.ts';

/** Takes tickets through the project's workflow. */
export function jiraMoves(
  api: JiraApi,
  settings: Options,
  session: Session,
): Pick<Service, 'begin' | 'finish'> {
  const { tell, complain, write } = session;
  /** Returns false if the workflow has no way there. */
  async function move({ key, statuses, outcome }: PendingUpdate): Promise<boolean> {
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

  return {
    async begin({ key, status }, willMove) {
      const { labels, status: from } = (await unlessGone(api, api.issue(key)))?.fields ?? {};
      if (labels?.includes(BLOCKED_LABEL))
        await write(`taking the label off ${key}`, () => api.label(key, 'remove', BLOCKED_LABEL));
      if (from?.name !== status || isStatus(from, statusName('in_progress', settings))) return undefined;
      const all = (await unlessGone(api, api.transitions(key))) ?? [];
      const transition = findTransition(all, 'in_progress', from, settings);
      if (!transition) {
        if (from.statusCategory?.key !== 'indeterminate')
          tell(noTransition(key, 'in_progress', all, settings));
        return undefined;
      }
      willMove(transition.to.name);
      await write(`moving ${key}`, async () => {
        if ((await api.issue(key)).fields.status.name === status) await api.move(key, transition);
      });
      return transition.to.name;
    },
    async finish(update, mark) {
      const { key, ref, outcome } = update;
      const logTime = async () => {
        if ((await api.worklogTexts(key)).some((text) => markIn(text)?.ref === ref)) return;
        await api.logTime(key, outcome.startedAtMs, outcome.spentMs, [mark]);
      };
      // Before the move: a closed ticket may take no worklog. Many teams have time tracking off.
      if (outcome.kind === 'passed' && outcome.spentMs > 0)
        await write(`the worklog on ${key}`, logTime, tell);
      // It is done when its pull request is merged.
      if (update.kind === 'review') return false;
      let isPlaced = false;
      await write(`moving ${key}`, async () => {
        isPlaced = await move(update);
      });
      if (!isPlaced && outcome.kind !== 'passed')
        await write(`the label on ${key}`, () => api.label(key, 'add', BLOCKED_LABEL));
      return isPlaced;
    },
  };
}
