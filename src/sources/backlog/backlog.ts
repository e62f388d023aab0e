import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { decodeText, encodeLike, firstBadCharacter } from '../../base/encoding.ts';
import { UsageError } from '../../base/error.ts';
import { positionIn } from '../../base/json-syntax.ts';
import { DEFAULT_BACKLOG } from '../../base/paths.ts';
import { listSome, shellWord } from '../../base/text.ts';
import { storiesOf } from './entries.ts';
import type { BacklogDocument, EntryFault } from './format.ts';
import { readJson, readJsonLines } from './json-text.ts';
import { readListDocument } from './list-document.ts';
import { readMarkdownDocument } from './markdown-document.ts';
import type { Story, StoryEdit } from './story.ts';
import { readYaml } from './yaml-text.ts';

const MAX_STORIES = 10_000;
const CHOICE = /(?<=\.(?:json[c5l]?|ndjson|ya?ml))#(.*)$/i;

export interface Backlog
  extends Pick<BacklogDocument, 'format' | 'hasPriorities' | 'overview' | 'branchName' | 'notices'> {
  stories: Story[];
  /** For every story. */
  checks: string[];
  criteria: string[];
  /** Says where the file has open work that is no story. While it has, it has not "all passed". */
  unread?: string;
  /** Each returns the file's new bytes, in its own encoding. */
  withChange(index: number, change: StoryEdit): Buffer;
  withStory(...args: Parameters<BacklogDocument['add']>): Buffer;
  withoutStory(index: number): Buffer;
}

/** What is wrong with a backlog, and where. */
export class BacklogError extends UsageError {
  readonly problem: string;
  readonly fault?: EntryFault;
  constructor(name: string, problem: string, fault?: EntryFault) {
    super(
      `${name}, ${problem}. Correct the file${fault ? `, or have stories made of it: \`${planCommandFor(name)}\`` : ' and try again'}.`,
    );
    this.problem = problem.replace(/^line \d+, column \d+: /, '');
    this.fault = fault;
  }
}

/** The file is whole, but holds no tasks. */
export class NoBacklogError extends UsageError {
  constructor(name: string, why: string) {
    super(`${name} ${why}. \`${planCommandFor(name)}\` turns it into stories.`);
  }
}

/** The file of a backlog's name, which may choose one of its lists, as "tasks.json#v2" does. */
export function fileOf(name: string): string {
  return name.replace(CHOICE, '');
}

/** The command that makes stories of a file or folder. */
function planCommandFor(name: string): string {
  return `omk-ralph plan --task-file ${shellWord(fileOf(name))} --backlog ${fileOf(name) === DEFAULT_BACKLOG ? 'stories.json' : DEFAULT_BACKLOG}`;
}

export function refuseFolder(project: string, name: string): void {
  if (statSync(resolve(project, name), { throwIfNoEntry: false })?.isDirectory())
    throw new NoBacklogError(name, 'is a folder, and a backlog is one file');
}

/** Reads JSON, JSON Lines, YAML or Markdown, and names the place of what is wrong. */
export function readBacklog(name: string, bytes: Buffer | undefined): Backlog {
  if (!bytes) throw new UsageError(`${name} does not exist. \`omk-ralph init\` makes an empty backlog.`);
  const refuse = (problem?: string, fault?: EntryFault): never => {
    throw problem
      ? new BacklogError(name, problem, fault)
      : new NoBacklogError(name, 'has no list of tasks that can be ticked');
  };
  const text = decodeText(bytes);
  const badOffset = firstBadCharacter(bytes, text);
  if (badOffset !== undefined) refuse(`${positionIn(text, badOffset)}not UTF-8 text; save the file as UTF-8`);
  const readLists = listReaderFor(fileOf(name), text);
  const document = readLists
    ? readListDocument(text, readLists(text, refuse), CHOICE.exec(name)?.[1] ?? '', refuse)
    : readMarkdownDocument(text);
  const count = document.entries.length;
  if (count > MAX_STORIES) refuse(`there are ${count} stories, over the limit of 10,000`);
  // Headings alone are a backlog that has been emptied.
  if (count === 0 && !readLists && /^\s*[^#\s]/m.test(text)) refuse();

  const { stories, notices } = storiesOf(document, refuse);
  const [checks, criteria] = [
    document.gates.filter((it) => !isSentence(it)),
    document.gates.filter(isSentence),
  ];
  const naming = (heading: string, whyOf: (story: Story) => string | false | undefined) => {
    const named = stories.flatMap((story) => (whyOf(story) ? `${story.id} (${whyOf(story)})` : []));
    return named.length > 0 ? [`${heading}: ${listSome(named, 5)}.`] : [];
  };
  const gates = (texts: string[], role: string) =>
    texts.length > 0 ? [`${role}: ${texts.map((it) => JSON.stringify(it)).join(', ')}.`] : [];
  const { places, key } = document.unreadWork;
  const step = key
    ? `\`omk-ralph run --backlog ${shellWord(`${fileOf(name)}#${key}`)}\` takes that list alone`
    : `Make a task of that or mark it as done, or have stories made of the file: \`${planCommandFor(name)}\``;
  const unread =
    places.length > 0 ? `Open work is not worked on: ${listSome(places, 5)}. ${step}.` : undefined;
  return {
    ...document,
    unread,
    stories,
    checks,
    criteria,
    notices: [
      ...naming('Held until you tick or reopen them', (it) => !it.isDropped && it.held),
      ...naming('Left out', (it) => it.isDropped && it.held),
      ...naming('The flag counts, and not the word', (it) => it.doubt),
      ...gates(checks, 'Run as checks of every story'),
      ...gates(criteria, 'Read as criteria, and not run'),
      ...document.notices,
      ...(unread ? [unread] : []),
      ...notices,
    ],
    withChange: (index, change) => encodeLike(bytes, document.edit(index, change)),
    withStory: (...args) => encodeLike(bytes, document.add(...args)),
    withoutStory: (index) => encodeLike(bytes, document.remove(index)),
  };
}

function listReaderFor(file: string, text: string) {
  if (/\.ya?ml$/i.test(file)) return readYaml;
  if (/\.(jsonl|ndjson)$/i.test(file) || /^\{.*\}\s*[\r\n]\{/.test(text)) return readJsonLines;
  return /\.json[c5]?$/i.test(file) || /^\s*(\/[/*]|\{|\[\s*[{\]])/.test(text) ? readJson : undefined;
}

/** A gate such as "All tests pass" is for the reviewer, and not for a shell. */
function isSentence(gate: string): boolean {
  const beginsLikeOne = /^(?!Rscript\b)[A-Z][A-Za-z]*\b(?![_=])|^\d|^(no|all|the|every|zero) |^[^ -~]/.test(
    gate,
  );
  const [wordsOfItsOwn = ''] = gate.split(/["']|--grep|-k\b/);
  return beginsLikeOne || /\s(must|should|when|unless|pass|passes|succeeds)(\s|\.?$)/.test(wordsOfItsOwn);
}
