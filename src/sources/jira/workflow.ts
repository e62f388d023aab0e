import { SETTINGS_PATH } from '../../base/paths.ts';
import type { Options } from '../../loop/options.ts';
import type { Status, Transition } from './api.ts';

export const BLOCKED_LABEL = 'ralph-blocked';

export type Target = 'in_progress' | 'done' | 'blocked';

const USUAL: Record<Target, { name: string; category?: string; synonyms?: RegExp }> = {
  in_progress: { name: 'In Progress', category: 'indeterminate' },
  done: { name: 'Done', category: 'done', synonyms: /^resolved$/i },
  blocked: { name: 'Blocked', synonyms: /^(on hold|impeded|impediment)$/i },
};
/** These share a category with the targets, and mean something else. */
const OTHER_MEANINGS =
  /block|hold|imped|wait|review|test|qa|won.?t|cancel|reject|declin|duplicate|invalid|abandon|obsolete/i;

export function statusName(target: Target, settings: Options): string {
  return settings[`jira_${target}`]?.trim() ?? USUAL[target].name;
}

export function isStatus({ name }: Pick<Status, 'name'>, wanted: string): boolean {
  return name.normalize('NFKC').toLowerCase() === wanted.normalize('NFKC').toLowerCase();
}

/** By its target's name, else by the category if only one status there could be meant. A name in the settings is never guessed around. */
export function findTransition(all: Transition[], target: Target, from: Status, settings: Options) {
  const name = statusName(target, settings);
  const named = all.find(({ to }) => isStatus(to, name));
  if (named || settings[`jira_${target}`]) return named ?? all.find((it) => isStatus(it, name));
  const { category, synonyms } = USUAL[target];
  const similar = all.find(({ to }) => synonyms?.test(to.name));
  if (similar || !category || from.statusCategory?.key === category) return similar;
  const likely = all.filter(({ to }) => to.statusCategory?.key === category && !OTHER_MEANINGS.test(to.name));
  return new Set(likely.map(({ to }) => to.name)).size === 1 ? likely[0] : undefined;
}

export function noTransition(key: string, target: Target, all: Transition[], settings: Options): string {
  const open = [...new Set(all.map(({ to }) => to.name))].join(', ') || 'nothing';
  return `${key} cannot be moved to ${statusName(target, settings)}, only to ${open}. Name the status as "jira_${target}" in ${SETTINGS_PATH}.`;
}
