import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import type { ReportData } from '../../app/report-data.ts';
import { firstLine } from '../../base/text.ts';
import { otherNotices } from '../../control/status.ts';
import type { FailedCheck } from '../../loop/assurance.ts';
import type { StopReason } from '../../loop/halt.ts';
import { isLimit } from '../../loop/loop.ts';
import { lostWorkText } from '../../loop/lost-work.ts';
import { clock } from './timeline.ts';

const QUIET_MS = minutesToMilliseconds(30);

/** Something that only a person can move on. */
export interface Need {
  label: string;
  isUrgent?: boolean;
  title: string;
  lines: string[];
  failure?: FailedCheck | null;
}

export function needsOf(data: ReportData): Need[] {
  const { error } = data;
  const failure = error
    ? [{ label: 'Failed', title: `A run failed on ${clock(error.atMs)}`, lines: [error.text] }]
    : [];
  const needs: Need[] = [
    ...failure,
    ...lostNeeds(data),
    ...storyNeeds(data),
    ...earlierNeeds(data),
    ...loopNeed(data),
  ];
  return needs.sort((a, b) => Number(b.isUrgent ?? false) - Number(a.isUrgent ?? false));
}

export function isQuiet({ heardAtMs }: ReportData): boolean {
  return heardAtMs !== undefined && Date.now() - heardAtMs > QUIET_MS;
}

/** The present loop's is as the files stand now, and an earlier task's as it was at its end. */
function lostNeeds({ status, endings, loopId }: ReportData): Need[] {
  const earlier = endings.filter(({ loop, story }) => loop !== loopId && !story);
  return [...earlier.map(({ ending, lost_work }) => ({ task: ending?.task, lost_work })), status].flatMap(
    ({ task, lost_work }) =>
      lost_work
        ? { label: 'Lost work', title: firstLine(task ?? 'This project'), lines: lostWorkText(lost_work) }
        : [],
  );
}

function loopNeed(data: ReportData): Need[] {
  const { andon, paused, status, stop_reason, task, reason, owner, last_failure } = data.status;
  const lost = lostWorkText(data.status.lost_work);
  const notices = otherNotices(data.status).filter((notice) => !lost.includes(notice));
  const isOnACard = [...data.stories.values()].some(({ failure }) => failure?.log === last_failure?.log);
  const title = firstLine(task ?? 'This project');
  const need = (label: string, ...lines: string[]) => [
    {
      label,
      isUrgent: andon,
      title,
      lines: [...lines, ...notices],
      failure: isOnACard ? null : last_failure,
    },
  ];
  if (andon) return need('Andon');
  if (status === 'blocked') {
    // The state's reason may be older than the blocker.
    const ending = data.endings.find(({ loop }) => loop === data.loopId)?.ending;
    return need(labelOf(stop_reason), ending?.text ?? reason);
  }
  if (status === 'active' && (paused || !owner)) return need('Not running');
  if (isQuiet(data)) {
    const since = clock(data.heardAtMs ?? 0);
    return need(
      'Quiet',
      `The agent has done nothing since ${since}. Kimi may be waiting for an approval, or have no goal open.`,
    );
  }
  return status === 'invalid' || (!owner && notices.length > 0) ? need('Check') : [];
}

/** Tasks that stopped, and were then replaced by another. */
function earlierNeeds({ endings, loopId, status }: ReportData): Need[] {
  const current = firstLine(status.task ?? '');
  const lastTries = new Map(endings.map((entry) => [entry.ending?.task, entry]));
  return [...lastTries.values()].flatMap(({ ending, story, loop }) => {
    if (!ending || story || loop === loopId || ending.task === current) return [];
    const label = labelOf(ending.stop_reason);
    return label === 'Stopped'
      ? []
      : {
          label,
          title: ending.task,
          lines: [ending.text, 'Another task has taken its place.'],
          failure: ending.failure,
        };
  });
}

function storyNeeds({ stories }: ReportData): Need[] {
  return [...stories.values()].flatMap(({ title, outcome, reason, branch, failure }) => {
    if (outcome === 'passed') return [];
    const lines = [reason, branch ? `Its work is on the branch \`${branch}\`.` : ''];
    return { label: outcome === 'parked' ? 'Parked' : 'Reopened', title, lines, failure };
  });
}

function labelOf(stopReason: StopReason | null): string {
  if (stopReason === 'task_blocked') return 'Blocked';
  if (stopReason === 'max_consecutive_failures_reached') return 'Failed';
  return isLimit(stopReason) ? 'Limit' : 'Stopped';
}
