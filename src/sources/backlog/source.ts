import { posix } from 'node:path';
import { bullets, note } from '../../prompt/template.ts';
import type { Files, Source } from '../../queue/source.ts';
import { readHistory } from '../../store/history.ts';
import type { Item } from '../../store/ledger.ts';
import type { Place } from '../../store/place.ts';
import { openStories, type Prd, readPrd, type Story } from './prd.ts';
import { withStoryFields } from './prd-edit.ts';
import { relevantLearnings, withEntry } from './progress.ts';

const TEST_FILES = '**/{test,tests,__tests__,spec,*.test.*,*.spec.*,test_*.py,*_test.*,conftest.py}';
const RECENT_ITERATIONS = 30;

export function backlogSource(place: Place, path: string): Source {
  const progressPath = posix.join(posix.dirname(path), 'progress.txt');
  let last: { bytes?: Buffer; prd: Prd } | undefined;
  /** A run asks many times between two changes. */
  const prdIn = ({ [path]: bytes }: Files): Prd => {
    if (!last || !bytes || !last.bytes?.equals(bytes)) last = { bytes, prd: readPrd(path, bytes) };
    return last.prd;
  };
  return {
    name: path,
    id: path,
    paths: [path, progressPath],
    itemsName: 'Stories',
    maxCrashes: 1,
    canReopen: true,
    // The file is all there is, so nobody else needs to be asked or told.
    refresh: async () => {},
    take: async () => true,
    report: () => {},
    flush: async () => {},
    list(files) {
      const prd = prdIn(files);
      const open = openStories(prd).map((story) => ({
        item: itemOf(story),
        isReady: story.waitsFor.length === 0,
      }));
      const whyEmpty =
        prd.stories.length === 0 ? `${path} has no story yet. \`omk-ralph story add\` adds one.` : undefined;
      const ticked = prd.stories.filter(({ passes }) => passes).map(({ id }) => id);
      return { open, ticked, branch: prd.branchName, whyEmpty };
    },
    notes(files, { task, accept }) {
      const learnings = relevantLearnings(files[progressPath], [task, ...accept].join(' '));
      const failures = recurringFailures(place);
      return [
        note('queue-rules', { files: `${path}, ${progressPath}` }),
        ...(learnings.length > 0 ? [note('learnings', { items: bullets(learnings) })] : []),
        ...(failures.length > 0 ? [note('recurring-failures', { classes: failures.join(', ') })] : []),
      ];
    },
    filesAfter(files, { id, title }, outcome, learnings) {
      const index = outcome === 'parked' ? -1 : prdIn(files).stories.findIndex((story) => story.id === id);
      const changed: Files = {};
      if (index >= 0)
        changed[path] = withStoryFields(files[path] as Buffer, index, { passes: outcome === 'passed' });
      if (outcome === 'passed' || learnings.length > 0) {
        changed[progressPath] = withEntry(files[progressPath], `${id}: ${title} (${outcome})`, learnings);
      }
      return changed;
    },
  };
}

function itemOf({ id, title, description, notes, targetFiles = [], ...story }: Story): Item {
  const filled = (texts: (string | undefined)[] = []) =>
    texts.filter((text): text is string => Boolean(text?.trim()));
  const files = targetFiles.length > 0 ? note('story-files', { files: targetFiles.join(', ') }) : undefined;
  return {
    id,
    title,
    task: filled([`${id}: ${title}`, description, notes, files]).join('\n\n'),
    verify: filled([story.validationCommand]),
    accept: filled(story.acceptanceCriteria),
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
