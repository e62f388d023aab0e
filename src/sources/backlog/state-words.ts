import { bare, type Fields } from '../../base/edited-json.ts';
import { capitalised } from '../../base/text.ts';
import { keyFinder, type Story } from './story.ts';

const FLAGS = ['passes', 'passed', 'done', 'completed', 'complete', 'isDone', 'finished', 'implemented'];
const WORDS = ['status', 'state'];

const MEANINGS = {
  done: /^(true|1|yes|done|completed?|finished|pass(ed|es|ing)?|closed|resolved|implemented|verified|shipped|merged)$/,
  open: /^(|false|0|no|open|todo|pending|new|ready|planned|backlog|not(started|done)|incomplete|inprogress|doing|wip|active|fail(ed|ing)?)$/,
  dropped: /^(cancell?ed|wont(do|fix)|skip(ped)?|deferred|obsolete|duplicate|superseded)$/,
};
type Meaning = keyof typeof MEANINGS;

/** The keys that tell a story's state: a flag, a word, or both. */
export function stateKeys(fields: Fields): string[] {
  const find = keyFinder(fields);
  return [find(FLAGS), find(WORDS)].filter((key) => key !== undefined);
}

export function stateOf(fields: Fields): Pick<Story, 'passes' | 'held' | 'isDropped'> {
  const keys = stateKeys(fields);
  const meanings = keys.map((key) => meaningOf(fields[key]));
  const said = keys.map((key) => `${key} is ${JSON.stringify(fields[key])}`).join(' and ');
  const [first, second] = meanings;
  // A flag that is set outranks a word, which is often left behind.
  if (first === 'done') return { passes: true };
  if (meanings.includes('dropped')) return { held: said, isDropped: true };
  if (keys.length === 0) return {};
  if (first === 'open' && second !== 'done') return { passes: false };
  return { held: `${said}, which says neither open nor done` };
}

/** What to write in a story so that it `passes` or not, in the words that `all` the file's stories use. */
export function stateFields(story: Fields, all: Fields[], passes: boolean): Fields {
  const model = [story, ...all].find((it) => stateKeys(it).length > 0) ?? { passes: false };
  const wanted = passes ? 'done' : 'open';
  const entries = stateKeys(model).map((key) => {
    const values = all.map((it) => it[key]).filter((it) => meaningOf(it) === wanted && it);
    const used = values.find((it) => !/progress|doing|wip|active|failed/i.test(String(it)));
    if (meaningOf(story[key]) === wanted && story[key] !== undefined) return [key, story[key]];
    const isWord = WORDS.includes(bare(key)) && typeof model[key] !== 'boolean';
    return [key, isWord ? (used ?? wordLike(String(model[key] ?? ''), passes)) : passes];
  });
  return Object.fromEntries(entries);
}

function meaningOf(value: unknown): Meaning | undefined {
  const word = bare(String(value ?? '')).replace("'", '');
  return (Object.keys(MEANINGS) as Meaning[]).find((meaning) => MEANINGS[meaning].test(word));
}

function wordLike(other: string, passes: boolean): string {
  const [done, open] = /^(fail|pass)ing$/i.test(other) ? ['passing', 'failing'] : ['done', 'pending'];
  const word = passes ? done : open;
  if (/^[A-Z_ -]+$/.test(other)) return word.toUpperCase();
  return /^[A-Z]/.test(other) ? capitalised(word) : word;
}
