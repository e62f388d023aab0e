import { decodeText, encodeLike, firstBadCharacter } from '../../base/encoding.ts';
import { UsageError } from '../../base/error.ts';
import { positionIn } from '../../base/json-syntax.ts';
import { listSome } from '../../base/text.ts';
import { storiesOf } from './entries.ts';
import type { BacklogDocument } from './format.ts';
import { readJsonDocument } from './json-document.ts';
import { readMarkdownDocument } from './markdown-document.ts';
import type { Story, StoryEdit } from './story.ts';

const MAX_STORIES = 10_000;
const SHAPE =
  'expected {"userStories": [{"id": "US-001", "title": "…", "passes": false}]}, or another list of tasks';

export interface Backlog
  extends Pick<BacklogDocument, 'format' | 'hasPriorities' | 'overview' | 'branchName' | 'notices'> {
  stories: Story[];
  /** For every story. */
  checks: string[];
  criteria: string[];
  /** Each returns the file's new bytes, in its own encoding. */
  withChange(index: number, change: StoryEdit): Buffer;
  withStory(...args: Parameters<BacklogDocument['add']>): Buffer;
  withoutStory(index: number): Buffer;
}

/** What is wrong with a backlog, and where. */
export class BacklogError extends UsageError {
  readonly problem: string;
  constructor(name: string, problem: string) {
    super(`${name}, ${problem}. Correct the file and try again.`);
    this.problem = problem.replace(/^line \d+, column \d+: /, '');
  }
}

/** The file is whole, but holds no tasks. */
export class NoBacklogError extends UsageError {}

/** Reads JSON or Markdown, and names the place of what is wrong. */
export function readBacklog(name: string, bytes: Buffer | undefined): Backlog {
  if (!bytes) throw new UsageError(`${name} does not exist. \`omk-ralph init\` makes an empty backlog.`);
  const refuse = (problem?: string): never => {
    throw problem
      ? new BacklogError(name, problem)
      : new NoBacklogError(`${name}, ${SHAPE}. Correct the file and try again.`);
  };
  const text = decodeText(bytes);
  const badOffset = firstBadCharacter(bytes, text);
  if (badOffset !== undefined) refuse(`${positionIn(text, badOffset)}not UTF-8 text; save the file as UTF-8`);
  const isJson = /\.json[c5]?$/i.test(name) || /^\s*(\/[/*]|\{|\[\s*[{\]])/.test(text);
  const document = isJson ? readJsonDocument(text, refuse) : readMarkdownDocument(text);
  const count = document.entries.length;
  if (count > MAX_STORIES) refuse(`there are ${count} stories, over the limit of 10,000`);
  // Headings alone are a backlog that has been emptied.
  if (count === 0 && !isJson && /^\s*[^#\s]/m.test(text)) {
    throw new NoBacklogError(
      `${name} has no tasks, such as "- [ ] Add a login". \`omk-ralph plan --task-file ${name}\` turns it into stories.`,
    );
  }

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
  return {
    ...document,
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
      ...notices,
    ],
    withChange: (index, change) => encodeLike(bytes, document.edit(index, change)),
    withStory: (...args) => encodeLike(bytes, document.add(...args)),
    withoutStory: (index) => encodeLike(bytes, document.remove(index)),
  };
}

/** A gate such as "All tests pass" is for the reviewer, and not for a shell. */
function isSentence(gate: string): boolean {
  const beginsLikeOne = /^(?!Rscript\b)[A-Z][A-Za-z]*\b(?![_=])|^\d|^(no|all|the|every|zero) |^[^ -~]/.test(
    gate,
  );
  const [wordsOfItsOwn = ''] = gate.split(/["']|--grep|-k\b/);
  return beginsLikeOne || /\s(must|should|when|unless|pass|passes|succeeds)(\s|\.?$)/.test(wordsOfItsOwn);
}
