import { firstLine } from '../loop/text.ts';
import type { Night } from './night.ts';

/** Something that only a person can move on. */
export interface Need {
  label: string;
  isUrgent?: boolean;
  title: string;
  lines: string[];
}

export function needsOf(night: Night): Need[] {
  const needs = [...storyNeeds(night), ...loopNeed(night)];
  return needs.sort((a, b) => Number(b.isUrgent ?? false) - Number(a.isUrgent ?? false));
}

function titleOf({ entries }: Night, story: string): string {
  return entries.findLast((entry) => entry.story === story && entry.ending)?.ending?.task ?? story;
}

function loopNeed({ status, entries }: Night): Need[] {
  const { andon, paused, stop_reason, reason, notices, owner } = status;
  const title = firstLine(status.task ?? 'This project');
  if (andon) return [{ label: 'Andon', isUrgent: true, title, lines: notices }];
  const isStopped = status.status === 'blocked';
  const isIdle = status.status === 'active' && (paused || !owner);
  // The state's reason may be older than the blocker.
  const ending = entries.at(-1)?.ending;
  const why = isStopped && ending?.task === title ? ending.text : reason;
  if (isStopped) {
    const label =
      stop_reason === 'task_blocked' ? 'Blocked' : stop_reason?.startsWith('max_') ? 'Limit' : 'Stopped';
    return [{ label, title, lines: [why, ...notices] }];
  }
  if (isIdle) return [{ label: 'Paused', title, lines: notices }];
  const isTroubled = status.status === 'invalid' || (!owner && notices.length > 0);
  return isTroubled ? [{ label: 'Check', title, lines: notices }] : [];
}

function storyNeeds(night: Night): Need[] {
  return [...night.stories].flatMap(([story, { outcome, reason, branch }]) => {
    if (outcome === 'passed') return [];
    const lines = [reason, branch ? `Its work is on the branch \`${branch}\`.` : ''];
    return { label: outcome === 'parked' ? 'Parked' : 'Reopened', title: titleOf(night, story), lines };
  });
}
