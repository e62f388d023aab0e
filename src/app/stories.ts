import { RalphError, UsageError } from '../base/error.ts';
import { listSome } from '../base/text.ts';
import { changeParked, matchParked, readParked } from '../control/parked.ts';
import { type Backlog, readBacklog } from '../sources/backlog/backlog.ts';
import type { Story, StoryEdit } from '../sources/backlog/story.ts';
import { loadLedger, otherQueueRun, updateLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { pullsFile } from '../store/pulls-file.ts';
import { attempt } from '../system/files.ts';
import { changeBacklog, loadBacklog } from './backlog-file.ts';
import { usesTool } from './detect.ts';
import { isAtWorkOn, openItems } from './story-list.ts';

export type StoryChange = Omit<StoryEdit, 'id' | 'passes'>;

/** Returns the new story's id. */
export function addStory(place: Place, path: string, story: StoryChange & { id?: string }): string {
  let id = '';
  changeBacklog(place, path, (backlog) => {
    refusePriority(backlog, story);
    refuseUnknownDependencies(path, backlog, story);
    if (backlog.stories.some((it) => it.id === story.id))
      throw new UsageError(
        `${path} was not changed, because then two stories both have the id "${story.id}".`,
      );
    id = story.id ?? nextId(ownIds(backlog));
    return withStory(place, backlog, { ...story, id });
  });
  return id;
}

/** Puts it after the story at `index`; by default, last. */
export function withStory({ project }: Place, backlog: Backlog, story: StoryEdit, index?: number): Buffer {
  const { id, title, description = '', acceptanceCriteria = [], priority: rank, ...rest } = story;
  const priority = rank ?? nextPriority(backlog.stories);
  const isFormatted = ['prettier', 'biome'].some((tool) => usesTool(project, tool));
  const whole = { id, title, description, acceptanceCriteria, priority, passes: false, ...rest };
  return backlog.withStory(whole, index, isFormatted);
}

/** However it is reworded, a story keeps its answers and its work. */
export function editStory(place: Place, path: string, id: string, change: StoryChange, reopens = false) {
  const wanted = { ...change, ...(reopens && { passes: false }) };
  if (Object.values(wanted).every((value) => value === undefined))
    throw new UsageError('There is nothing to change. Give at least one field.');
  matchParked(place, path, openItems(loadBacklog(place, path)), []);
  changeBacklog(place, path, (backlog) => {
    const index = indexOfStory(path, backlog.stories, id);
    refusePriority(backlog, change);
    refuseUnknownDependencies(path, backlog, change);
    // An id that was made from the title must outlive it.
    const pinsId = change.title !== undefined && backlog.stories[index]?.hasDerivedId;
    return backlog.withChange(index, { ...wanted, ...(pinsId && { id }) });
  });
  if (reopens)
    pullsFile(place).change(({ reopened = [] }) => ({
      reopened: [...reopened.filter((it) => it.source !== path || it.id !== id), { source: path, id }],
    }));
  const { title, task } = openItems(loadBacklog(place, path)).find((item) => item.id === id) ?? {};
  changeParked(place, path, (items) =>
    items.map((it) => (it.id === id && title ? { ...it, title, task, claim: undefined } : it)),
  );
  updateLedger(place, (ledger) =>
    title && ledger?.underway.some(({ item }) => item.id === id)
      ? { ...ledger, reworded: { ...ledger.reworded, [id]: title } }
      : undefined,
  );
}

/** Ticks a story that was finished some other way. Returns what to tell the user. */
export function tickStory(place: Place, path: string, id: string): string {
  refuseIfAtWork(place, id);
  changeBacklog(place, path, (backlog) =>
    backlog.withChange(indexOfStory(path, backlog.stories, id), { passes: true }),
  );
  return `Ticked ${id}. No check was run.${forgetStory(place, path, id)}`;
}

/** Returns what to tell the user. */
export function removeStory(place: Place, path: string, id: string): string {
  refuseIfAtWork(place, id);
  changeBacklog(place, path, (backlog) => {
    const dependants = backlog.stories.filter(({ dependsOn }) => dependsOn?.includes(id)).map((it) => it.id);
    const index = indexOfStory(path, backlog.stories, id);
    if (dependants.length === 0) return withoutStory(path, backlog, index);
    throw new UsageError(
      `${id} was not removed: ${listSome(dependants, 10)} would wait for it. Remove those too, or change their --depends-on.`,
    );
  });
  return `Removed ${id}.${forgetStory(place, path, id)}`;
}

/** Removes a story. Where that would change another story's derived id, the id is written into the file. */
export function withoutStory(path: string, backlog: Backlog, index: number): Buffer {
  const ids = backlog.stories.toSpliced(index, 1).map(({ id }) => id);
  let bytes = backlog.withoutStory(index);
  const { stories = [] } = attempt(() => readBacklog(path, bytes)) ?? {};
  if (stories.length !== ids.length)
    throw new UsageError(
      `${path} was not changed, because then its other stories would be read differently. Edit the file itself.`,
    );
  for (const [at, id] of ids.entries())
    if (stories[at]?.id !== id) bytes = readBacklog(path, bytes).withChange(at, { id });
  return bytes;
}

export function refuseIfAtWork(place: Place, id: string): void {
  const ledger = loadLedger(place);
  if (isAtWorkOn(ledger, id) && otherQueueRun(ledger))
    throw new RalphError(`${id} is being worked on. End that with \`omk-ralph cancel\` first.`);
}

/** For one that is no longer open. Returns a sentence on its parked work, if it has any. */
export function forgetStory(place: Place, path: string, id: string): string {
  const { branch } = readParked(place, path).find((it) => it.id === id) ?? {};
  changeParked(place, path, (items) => items.filter((it) => it.id !== id));
  return branch
    ? ` Its parked work stays on the branch ${branch}; \`git branch -D ${branch}\` deletes that.`
    : '';
}

export function indexOfStory(path: string, stories: { id: string }[], id: string): number {
  const index = stories.findIndex((story) => story.id === id);
  if (index !== -1) return index;
  throw new UsageError(`${path} has no story "${id}". \`omk-ralph story list\` shows the ids.`);
}

/** Those that the file itself gives. */
export function ownIds({ stories }: Backlog): string[] {
  return stories.flatMap(({ id, hasDerivedId }) => (hasDerivedId ? [] : id));
}

/** Goes on from the last id: US-007 is followed by US-008. */
export function nextId(ids: string[]): string {
  const [, prefix = 'US-', digits = '000'] = /^(.*?)(\d{1,9})$/.exec(ids.at(-1) ?? '') ?? [];
  const taken = new Set(ids);
  for (let number = Number(digits) + 1; ; number++) {
    const id = prefix + String(number).padStart(digits.length, '0');
    if (!taken.has(id)) return id;
  }
}

function refusePriority({ hasPriorities }: Backlog, { priority }: StoryChange): void {
  if (hasPriorities || priority === undefined) return;
  throw new UsageError('A Markdown backlog has no priorities: its order counts. Move the story in the file.');
}

/** Some formats would silently ignore a dependency on an unknown id. */
function refuseUnknownDependencies(
  path: string,
  { stories }: Backlog,
  { dependsOn = [] }: StoryChange,
): void {
  const unknownId = dependsOn.find((id) => !stories.some((story) => story.id === id));
  if (unknownId === undefined) return;
  throw new UsageError(
    `${path} was not changed, because then a story depends on "${unknownId}", which is no story's id.`,
  );
}

function nextPriority(stories: Story[]): number | undefined {
  // A story without one goes after all that have one.
  if (stories.some(({ priority, passes }) => priority === undefined && !passes)) return undefined;
  return stories.reduce((highest, { priority = 0 }) => Math.max(highest, priority), 0) + 1;
}
