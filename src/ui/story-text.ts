import type { BacklogStatus } from '../app/project-status.ts';
import type { ListedStory } from '../app/stories.ts';
import { listSome, oneLine } from '../base/text.ts';

export function storyText({ id, status, title, waits_for, reason, branch }: ListedStory): string {
  const details = [
    waits_for.length > 0 && `after ${listSome(waits_for, 5)}`,
    reason && oneLine(reason, 200),
    branch && `work on ${branch}`,
  ].filter(Boolean);
  return `${status.padEnd(8)}${id}: ${oneLine(title, 100)}${details.length > 0 ? ` (${details.join('; ')})` : ''}`;
}

export function backlogText({ file, total, passed, open, next }: BacklogStatus): string {
  const more = open > next.length ? [`and ${open - next.length} more`] : [];
  return [`Backlog:   ${file}, ${passed} of ${total} passed`, ...next.map(storyText), ...more].join('\n  ');
}
