import { bare, type Fields } from '../../base/edited-json.ts';
import { capitalised, clip } from '../../base/text.ts';
import { keyFinder, type Story } from './story.ts';

const FLAGS = [
  'passes',
  'passed',
  'passing',
  'done',
  'completed',
  'complete',
  'finished',
  'implemented',
  'checked',
];
const FLAG_NAMES = [...FLAGS, ...FLAGS.map((name) => `is${name}`)];
const WORD_NAMES = ['status', 'state'];

const MEANINGS = {
  done: /^(true|1|yes|done|completed?|finished|pass(ed|es|ing)?|closed|resolved|implemented|verified|shipped|merged)$/,
  open: /^(|false|0|no|open|todo|pending|new|ready|planned|backlog|not(started|done)|incomplete|partial(ly(done|completed?|implemented))?|inprogress|doing|wip|active|fail(ed|ing)?)$/,
  dropped: /^(cancell?ed|wont(do|fix)|skip(ped)?|deferred|obsolete|duplicate|superseded|invalid|tombstone)$/,
};
const PAIRS: [done: string, open: string][] = [
  ['passing', 'failing'],
  ['closed', 'open'],
];
type Meaning = keyof typeof MEANINGS;

export type State = Pick<Story, 'passes' | 'held' | 'isDropped' | 'doubt'>;

export function meaningOf(value: unknown): Meaning | undefined {
  const word = bare(String(value ?? '')).replace("'", '');
  return (Object.keys(MEANINGS) as Meaning[]).find((meaning) => MEANINGS[meaning].test(word));
}

/** What one word makes of a story. `said` is how to tell the user of it. */
export function stateFrom(meaning: Meaning | undefined, said: string): State {
  if (meaning === 'dropped') return { held: said, isDropped: true };
  return meaning ? { passes: meaning === 'done' } : { held: `${said}, which says neither open nor done` };
}

/** The keys that tell a story's state: a flag, a word, or both. */
export function stateKeys(fields: Fields): string[] {
  const find = keyFinder(
    Object.fromEntries(Object.entries(fields).filter(([, it]) => typeof it !== 'object')),
  );
  return [find(FLAG_NAMES), find(WORD_NAMES)].filter((key) => key !== undefined);
}

/** Nothing if it has no such key. */
export function stateOf(fields: Fields): State | undefined {
  const [key, otherKey] = stateKeys(fields);
  if (key === undefined) return undefined;
  const say = (name: string) => `${name} is ${clip(JSON.stringify(fields[name]), 40)}`;
  if (otherKey === undefined) return stateFrom(meaningOf(fields[key]), say(key));

  const [flag, word] = [meaningOf(fields[key]), meaningOf(fields[otherKey])];
  const said = `${say(key)} and ${say(otherKey)}`;
  if (flag !== 'done' && word === 'dropped') return stateFrom(word, said);
  if (flag === undefined || (flag === 'open' && word === 'done')) return stateFrom(undefined, said);
  // Otherwise the flag outranks the word, which tools often leave behind.
  return { ...stateFrom(flag, said), ...(flag !== word && { doubt: said }) };
}

/** What to write in a story so that it `passes` or not, in the words that `all` the file's stories use. */
export function stateFields(story: Fields, all: Fields[], passes: boolean): Fields {
  const model = [story, ...all].find((it) => stateKeys(it).length > 0) ?? { passes: false };
  const wanted = passes ? 'done' : 'open';
  const valueFor = (key: string) => {
    if (story[key] !== undefined && meaningOf(story[key]) === wanted) return story[key];
    if (typeof model[key] === 'number') return Number(passes);
    if (!WORD_NAMES.includes(bare(key)) || typeof model[key] === 'boolean') return passes;
    const isFit = (it: unknown) =>
      it && meaningOf(it) === wanted && !/progress|doing|wip|active|failed|partial/i.test(`${it}`);
    return all.map((it) => it[key]).find(isFit) ?? wordLike(String(model[key]), passes);
  };
  // Beside a flag, a word that is not understood is the user's own note.
  const keys = stateKeys(model).filter((key, index) => index === 0 || meaningOf(model[key]));
  return Object.fromEntries(keys.map((key) => [key, valueFor(key)]));
}

export function wordLike(other: string, passes: boolean): string {
  const [done, open] = PAIRS.find((pair) => pair.includes(other.toLowerCase())) ?? ['done', 'pending'];
  const word = passes ? done : open;
  if (/^[A-Z_ -]+$/.test(other)) return word.toUpperCase();
  return /^[A-Z]/.test(other) ? capitalised(word) : word;
}
