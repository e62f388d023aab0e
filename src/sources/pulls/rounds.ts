import { listSome, plainText } from '../../base/text.ts';
import { note } from '../../prompt/template.ts';
import type { Item } from '../../store/ledger.ts';
import { redact } from '../../system/secrets.ts';
import { toMarkdown } from '../github/markdown.ts';
import type { Block } from '../tracker/blocks.ts';
import { type Feedback, roundMarker } from './feedback.ts';
import type { Pull } from './pulls.ts';
import { branchFor } from './remote.ts';

// A round is one more piece of work on an open pull request, which acts on its feedback.

/** It keeps the terms of the `original`, if that is at hand. */
export function roundItem({ id, title, url }: Pull, feedback: Feedback[], original?: Item): Item {
  const named = title.replace(`${id}: `, '');
  const { task, ...terms } = original ?? { task: `${id}: ${named}`, verify: [], accept: [], protect: [] };
  const points = feedback.map(({ kind, name, text }) => note(`feedback-${kind}`, { name, text }));
  return {
    ...terms,
    id,
    title: `Address ${namesOf(feedback, 3)}`,
    task: redact(plainText([task, note('pull-round', { url }), ...points].join('\n\n'))),
  };
}

export function roundComment(id: string, feedback: Feedback[], blocks: Block[]) {
  const heading = { text: `A round on ${namesOf(feedback, 10)}.` };
  return { branch: branchFor(id), body: `${toMarkdown([heading, ...blocks])}\n\n${roundMarker(feedback)}` };
}

function namesOf(feedback: Feedback[], most: number): string {
  return listSome(
    feedback.map(({ name }) => name),
    most,
  );
}
