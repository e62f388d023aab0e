import { basename, resolve } from 'node:path';
import { bare } from '../base/edited-json.ts';
import { decodeText } from '../base/encoding.ts';
import { RalphError, UsageError } from '../base/error.ts';
import { DEFAULT_BACKLOG } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import { changeParked, readParked, welcomeBack } from '../control/parked.ts';
import { guardedFiles, runningWith } from '../queue/guarded-files.ts';
import { listKeyIn, openStories, readPrd, type Story } from '../sources/backlog/prd.ts';
import { withNewStory, withoutStory, withStoryFields } from '../sources/backlog/prd-edit.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Ledger } from '../store/ledger.ts';
import { loadLedger, otherQueueRun, updateLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { usesTool } from './detect.ts';

export const EMPTY_BACKLOG = '{\n  "userStories": []\n}\n';

type Editable =
  'title' | 'description' | 'acceptanceCriteria' | 'priority' | 'dependsOn' | 'validationCommand';
export type StoryChange = Partial<Pick<Story, Editable | 'noTestWrites'>>;

export interface ListedStory {
  id: string;
  title: string;
  status: 'passed' | 'working' | 'parked' | 'waiting' | 'ready';
  priority: number | null;
  waits_for: string[];
  /** Why it was parked, and on which branch. */
  reason?: string;
  branch?: string | null;
  /** It goes on from its parked work. */
  answered?: boolean;
}

/** The backlog that the last run used, or prd.json. */
export function backlogPath(place: Place, given?: string): string {
  return given ?? loadLedger(place)?.request.queue.backlog ?? DEFAULT_BACKLOG;
}

/** Open stories in the order of work, then those that have passed. */
export function listStories(place: Place, path: string): ListedStory[] {
  const stored = loadLedger(place);
  const ledger = stored?.request.queue.backlog === path ? stored : undefined;
  const prd = readPrd(path, trueContent(place, ledger, path));
  const listed = ({ id, title, priority }: Story) => ({ id, title, priority: priority ?? null });
  const titles = new Map(prd.stories.map(({ id, title }) => [id, title]));
  welcomeBack(place, path, ({ id, title }) => titles.get(id) === title);
  const allParked = readParked(place, path).filter(({ isReopened }) => !isReopened);
  const open = openStories(prd).map(({ waitsFor, ...story }): ListedStory => {
    const parked = allParked.find(({ id }) => id === story.id);
    const isWorking = ledger?.underway.some(({ item }) => item.id === story.id);
    const idle = waitsFor.length > 0 ? 'waiting' : 'ready';
    return {
      ...listed(story),
      status: isWorking ? 'working' : parked && !parked.isDue ? 'parked' : idle,
      waits_for: waitsFor,
      ...(parked && { reason: parked.reason, branch: parked.branch, answered: Boolean(parked.isDue) }),
    };
  });
  const passed = prd.stories
    .filter(({ passes }) => passes)
    .map((story): ListedStory => ({ ...listed(story), status: 'passed', waits_for: [] }));
  return [
    ...open.filter(({ status }) => status !== 'waiting' && status !== 'parked'),
    ...open.filter(({ status }) => status === 'parked'),
    ...open.filter(({ status }) => status === 'waiting'),
    ...passed,
  ];
}

/** Returns the new story's id. */
export function addStory(place: Place, path: string, change: StoryChange & { id?: string }): string {
  const { id: given, title, description = '', acceptanceCriteria = [], priority: rank, ...rest } = change;
  let id = '';
  changeBacklog(place, path, (found) => {
    const bytes = found ?? Buffer.from(EMPTY_BACKLOG);
    const { stories } = readPrd(path, bytes);
    id = given ?? nextId(stories);
    const priority = rank ?? nextPriority(stories);
    const notes = bare(listKeyIn(decodeText(bytes))) === 'userstories' ? '' : undefined;
    const story = { id, title, description, acceptanceCriteria, priority, passes: false, notes, ...rest };
    return withNewStory(
      bytes,
      story,
      ['prettier', 'biome'].some((tool) => usesTool(place.project, tool)),
    );
  });
  return id;
}

/** A story can be reopened here, but only a run ticks it. */
export function editStory(place: Place, path: string, id: string, change: StoryChange, reopens = false) {
  const wanted = { ...change, ...(reopens && { passes: false }) };
  const fields = Object.entries(wanted).filter(([, value]) => value !== undefined);
  if (fields.length === 0) throw new UsageError('There is nothing to change. Give at least one field.');
  changeBacklog(place, path, (bytes) => {
    const index = indexOfStory(path, readPrd(path, bytes).stories, id);
    return withStoryFields(bytes as Buffer, index, Object.fromEntries(fields));
  });
}

/** Returns what to tell the user. */
export function removeStory(place: Place, path: string, id: string): string {
  if (loadLedger(place)?.underway.some(({ item }) => item.id === id) && otherQueueRun(loadLedger(place)))
    throw new RalphError(`${id} is being worked on. End that with \`omk-ralph cancel\` first.`);
  changeBacklog(place, path, (bytes) => {
    const { stories } = readPrd(path, bytes);
    const dependants = stories.filter(({ dependsOn }) => dependsOn?.includes(id)).map((story) => story.id);
    const index = indexOfStory(path, stories, id);
    if (dependants.length === 0) return withoutStory(bytes as Buffer, index);
    throw new UsageError(
      `${id} was not removed: ${listSome(dependants, 10)} would wait for it. Remove those too, or change their --depends-on.`,
    );
  });
  const { branch } = readParked(place, path).find((it) => it.id === id) ?? {};
  changeParked(place, path, (items) => items.filter((it) => it.id !== id));
  return `Removed ${id}.${branch ? ` Its parked work stays on the branch ${branch}; \`git branch -D ${branch}\` deletes that.` : ''}`;
}

export function indexOfStory(path: string, stories: { id: string }[], id: string): number {
  const index = stories.findIndex((story) => story.id === id);
  if (index !== -1) return index;
  throw new UsageError(`${path} has no story "${id}". \`omk-ralph story list\` shows the ids.`);
}

/** During a run, the change goes into the run's own copy too, or it would be undone as the agent's. */
function changeBacklog(place: Place, path: string, change: (bytes: Buffer | undefined) => Buffer): void {
  updateLedger(place, (ledger) => {
    const bytes = change(trueContent(place, ledger, path));
    try {
      readPrd(path, bytes);
    } catch (error) {
      const { message } = error as Error;
      const problem = message.replace(/^.*?, (line \d+, column \d+: )?|\. Correct the file.*$/g, '');
      throw new UsageError(`${path} was not changed, because then ${problem}.`);
    }
    const found = readIfPresent(resolve(place.project, path));
    const isEditedByHand = found && guardedFiles(ledger)[path]?.equals(found) === false;
    if (isEditedByHand && !otherQueueRun(ledger)) {
      throw new RalphError(
        `A run has died here, and ${path} differs from its copy. Run \`omk-ralph run --resume\` first.`,
      );
    }
    if (isEditedByHand) keepFile(place, 'logs', `undone-${basename(path)}`, found);
    writeAtomic(resolve(place.project, path), bytes);
    if (ledger?.stage.kind !== 'running' || !(path in ledger.stage.files)) return undefined;
    return { ...ledger, stage: runningWith({ ...guardedFiles(ledger), [path]: bytes }, ledger.stage.pid) };
  });
}

function trueContent({ project }: Place, ledger: Ledger | undefined, path: string): Buffer | undefined {
  return guardedFiles(ledger)[path] ?? readIfPresent(resolve(project, path));
}

/** Goes on from the last story's id: US-007 is followed by US-008. */
function nextId(stories: Story[]): string {
  const [, prefix = 'US-', digits = '000'] = /^(.*?)(\d{1,9})$/.exec(stories.at(-1)?.id ?? '') ?? [];
  const taken = new Set(stories.map(({ id }) => id));
  for (let number = Number(digits) + 1; ; number++) {
    const id = prefix + String(number).padStart(digits.length, '0');
    if (!taken.has(id)) return id;
  }
}

function nextPriority(stories: Story[]): number | undefined {
  // A story without one goes after all that have one.
  if (stories.some(({ priority, passes }) => priority === undefined && !passes)) return undefined;
  return stories.reduce((highest, { priority = 0 }) => Math.max(highest, priority), 0) + 1;
}
