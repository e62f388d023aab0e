import { clip, listSome, plainText } from '../../base/text.ts';
import { note } from '../../prompt/template.ts';
import type { Item } from '../../store/ledger.ts';
import { redact } from '../../system/secrets.ts';
import { toMarkdown } from '../github/markdown.ts';
import type { Block } from '../tracker/blocks.ts';
import type { Feedback } from './feedback.ts';
import { roundMarker } from './markers.ts';
import type { Pull } from './pulls.ts';

/** In a row, that no person has asked for. */
const MAX_UNASKED_ROUNDS = 3;
/** Ends an exchange with a program that answers each round under a maintainer's name. */
const MAX_ROUNDS = 30;
const TASKS_LENGTH = 20_000;
/** Among a marker's keys: a person has asked for the round; it could not be finished. */
const [ASKED, BLOCKED] = ['asked', 'blocked'];

/** One more piece of work on an open pull request, which acts on its feedback. It has the id of the first of its `members`. */
export interface Round {
  members: [Pull, ...Pull[]];
  feedback: Feedback[];
  /** What was said before, to which the feedback may refer. */
  earlier: string[];
}

/** `story retry` says nothing, and only has a round that was blocked done again. */
const saysSomething = ({ kind, text }: Feedback) => kind !== 'review' || text !== '';
const isByPerson = ({ kind }: Feedback) => kind === 'review';

/** What is yet to be acted on after the `past` rounds, or else the comment that asks for a person. */
export function dueFeedback(all: Feedback[], past: string[][]): { feedback: Feedback[]; giveUp?: string } {
  const without = (rounds: string[][]) => all.filter(({ key }) => !rounds.some((it) => it.includes(key)));
  const fresh = without(past);
  const unasked = past.length - 1 - past.findLastIndex((keys) => keys.includes(ASKED));
  const isAsked = fresh.some(isByPerson);
  const limit =
    past.length >= MAX_ROUNDS ? MAX_ROUNDS : !isAsked && unasked >= MAX_UNASKED_ROUNDS && MAX_UNASKED_ROUNDS;
  if (!limit) {
    // A reply to a round that was blocked answers its question.
    const finished = past.slice(0, past.findLastIndex((keys) => !keys.includes(BLOCKED)) + 1);
    const feedback = isAsked ? without(finished) : fresh;
    return { feedback: feedback.some(saysSomething) ? feedback : [] };
  }
  const hasSaidSo = past.at(-1)?.length === 0;
  const text = `There is new feedback, but this has had its ${limit} rounds. It needs a person.`;
  return { feedback: [], giveUp: fresh.length > 0 && !hasSaidSo ? text : undefined };
}

/** It keeps the terms of those `originals` that are at hand. */
export function roundItem(
  { members: [{ id, url }, ...others], members, feedback }: Round,
  originals: Map<string, Item | undefined>,
): Item {
  const items = members.flatMap((it) => originals.get(it.id) ?? []);
  const union = (key: 'verify' | 'shared' | 'accept') => [...new Set(items.flatMap((it) => it[key] ?? []))];
  const tasks = members.map((it) => originals.get(it.id)?.task ?? `${it.id}: ${it.title}`).join('\n\n');
  const points = feedback
    .filter(saysSomething)
    .map(({ kind, name, text }) => note(`feedback-${kind}`, { name, text }));
  return {
    id,
    title: `Address ${namesOf(feedback, 3)}`,
    task: redact(
      plainText(
        [others.length > 0 ? clip(tasks, TASKS_LENGTH) : tasks, note('pull-round', { url }), ...points].join(
          '\n\n',
        ),
      ),
    ),
    verify: union('verify'),
    shared: union('shared'),
    accept: union('accept'),
    protect: items[0]?.protect.filter((glob) => items.every(({ protect }) => protect.includes(glob))) ?? [],
  };
}

export function roundComment({ feedback }: Round, blocks: Block[], isBlocked = false): string {
  const heading = { text: `A round on ${namesOf(feedback, 10)}.` };
  const flags = [feedback.some(isByPerson) ? ASKED : [], isBlocked ? BLOCKED : []].flat();
  return `${toMarkdown([heading, ...blocks])}\n\n${roundMarker([...feedback.map(({ key }) => key), ...flags])}`;
}

function namesOf(feedback: Feedback[], most: number): string {
  return listSome([...new Set(feedback.filter(saysSomething).map(({ name }) => name))], most);
}
