import { posix, resolve } from 'node:path';
import { decodeText } from '../../base/encoding.ts';
import { clip } from '../../base/text.ts';
import { bullets, note } from '../../prompt/template.ts';
import type { Files, Source } from '../../queue/source.ts';
import { readHistory } from '../../store/history.ts';
import type { Item } from '../../store/ledger.ts';
import type { Place } from '../../store/place.ts';
import { readIfPresent } from '../../system/files.ts';
import { type Backlog, fileOf, readBacklog, refuseFolder } from './backlog.ts';
import { openStories } from './order.ts';
import { relevantLearnings, withEntry } from './progress.ts';
import { requestIn, specOf } from './spec.ts';
import type { Story } from './story.ts';

const TEST_FILES = '**/{test,tests,__tests__,spec,*.test.*,*.spec.*,test_*.py,*_test.*,conftest.py}';
const RECENT_ITERATIONS = 30;
const OVERVIEW_LENGTH = 4000;

export function backlogSource(place: Place, name: string): Source {
  const path = fileOf(name);
  refuseFolder(place.project, name);
  const progressPath = posix.join(posix.dirname(path), 'progress.txt');
  let last: { bytes?: Buffer; backlog: Backlog } | undefined;
  /** A run asks many times between two changes. */
  const backlogIn = ({ [path]: bytes }: Files): Backlog => {
    if (!last || !bytes || !last.bytes?.equals(bytes)) last = { bytes, backlog: readBacklog(name, bytes) };
    return last.backlog;
  };
  return {
    name,
    id: name,
    paths: [path, progressPath],
    itemsName: 'Stories',
    maxCrashes: 1,
    // The file is all there is, so nobody else needs to be asked or told.
    refresh: async () => {},
    take: async () => true,
    report: () => {},
    flush: async () => {},
    list(files) {
      const backlog = backlogIn(files);
      const open = openStories(backlog).map((story) => ({
        item: itemOf(story, backlog),
        isReady: story.waitsFor.length === 0 && !story.held,
        waitsFor: story.held ? undefined : story.waitsFor,
      }));
      const whyEmpty =
        backlog.stories.length === 0
          ? `${path} has no story yet. \`omk-ralph story add\` adds one, and \`omk-ralph plan\` writes them for you.`
          : undefined;
      const ticked = backlog.stories.filter(({ passes }) => passes).map(({ id }) => id);
      const { branchName: branch, notices, unread: trouble } = backlog;
      return { open, ticked, branch, whyEmpty, notices, trouble };
    },
    notes(files, { task, accept }) {
      const learnings = relevantLearnings(files[progressPath], [task, ...accept].join(' '));
      const failures = recurringFailures(place);
      const overview = clip(backlogIn(files).overview, OVERVIEW_LENGTH);
      return [
        ...(overview ? [note('backlog-overview', { file: path, overview })] : []),
        note('queue-rules', { files: `${path}, ${progressPath}` }),
        ...(learnings.length > 0 ? [note('learnings', { items: bullets(learnings) })] : []),
        ...(failures.length > 0 ? [note('recurring-failures', { classes: failures.join(', ') })] : []),
      ];
    },
    requestOf(files, { task }) {
      const spec = specOf(task);
      return spec
        ? requestIn(decodeText(readIfPresent(resolve(place.project, spec))))
        : backlogIn(files).overview.replace(/^(description|overview|summary): /gim, '');
    },
    tickedItems(files) {
      const backlog = backlogIn(files);
      return backlog.stories.filter(({ passes }) => passes).map((story) => itemOf(story, backlog));
    },
    filesAfter(files, { id, title }, outcome, learnings) {
      const index =
        outcome === 'parked' ? -1 : backlogIn(files).stories.findIndex((story) => story.id === id);
      const changed: Files = {};
      if (index >= 0) changed[path] = backlogIn(files).withChange(index, { passes: outcome === 'passed' });
      if (outcome === 'passed' || learnings.length > 0) {
        changed[progressPath] = withEntry(files[progressPath], `${id}: ${title} (${outcome})`, learnings);
      }
      return changed;
    },
  };
}

export function itemOf(story: Story, { checks, criteria }: Backlog): Item {
  const { id, title, description, notes, targetFiles = [], steps = [], context = [] } = story;
  const filled = (texts: (string | false | undefined)[]) =>
    texts.filter((text): text is string => typeof text === 'string' && text.trim() !== '');
  const details = [
    steps.length > 0 && note('story-steps', { steps: bullets(steps) }),
    targetFiles.length > 0 && note('story-files', { files: targetFiles.join(', ') }),
    context.join('\n'),
  ];
  const shared = checks.filter((command) => command !== story.validationCommand);
  return {
    id,
    title,
    task: filled([`${id}: ${title}`, description, notes, ...details]).join('\n\n'),
    verify: filled([...shared, story.validationCommand]),
    ...(shared.length > 0 && { shared }),
    accept: filled([...(story.acceptanceCriteria ?? []), ...criteria]),
    protect: story.noTestWrites ? [TEST_FILES] : [],
  };
}

/** Such as "type_error ×3". */
function recurringFailures(place: Place): string[] {
  const counts = new Map<string, number>();
  const iterations = [...readHistory(place)].filter((line) => line.type === 'iteration');
  for (const { failure_class } of iterations.slice(-RECENT_ITERATIONS)) {
    if (failure_class && failure_class !== 'unknown')
      counts.set(failure_class, (counts.get(failure_class) ?? 0) + 1);
  }
  return [...counts].filter(([, count]) => count > 1).map(([name, count]) => `${name} ×${count}`);
}
