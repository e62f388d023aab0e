import { inert, oneLine } from '../../base/text.ts';
import { proofSentences, storedAssurance } from '../../loop/proof.ts';
import type { Item, Underway } from '../../store/ledger.ts';
import { git, splitNul } from '../../system/git.ts';
import { publishable } from '../../system/leaks.ts';
import type { ItemRun } from '../context.ts';

const DEFAULT_SUBJECT = '{id}: {title}';
/** The most that commitlint's usual rules allow in any line. */
const LINE_LENGTH = 100;

export function trailer({ id }: Item): string {
  return `Ralph-Story: ${id}`;
}

export function messageFor({ underway: { item, account }, options, request }: ItemRun): string {
  const template = options.commit_message;
  // A forge would act on words such as "fixes #1".
  const escaped = request.queue.pr || request.queue.github ? inert : String;
  const [id, title] = [item.id, escaped(publishable(item.title))];
  const summary = title.replace(/^\P{Ll}+/u, (start) => start.toLowerCase()).replace(/[.\s]+$/, '');
  const words: Record<string, string> = { id, title, summary };
  const filled = (template ?? DEFAULT_SUBJECT).replace(/\{(id|title|summary)\}/g, (_all, name) =>
    oneLine(words[name] ?? '', 200),
  );
  const [subject = '', ...more] = filled.split('\n');
  const assurance = storedAssurance(account?.checks ?? [], account);
  const proof = escaped(publishable(proofSentences(assurance).join('\n')));
  const parts = [
    oneLine(subject, template ? LINE_LENGTH - 1 : 200),
    more.join('\n').trim(),
    template ? wrapped(proof) : proof,
  ];
  return publishable([...parts.filter(Boolean), trailer(item)].join('\n\n'));
}

export function commitArgs(message: string): string[] {
  return ['commit', '--quiet', '--allow-empty', '--cleanup=whitespace', '--message', message];
}

/** The commit that we made for an item since `base`, if `revision` has it. Another backlog's may have the same id. */
export async function findCommit(folder: string, base: string, revision: string, { item, work }: Underway) {
  const log = await git(folder, [
    'log',
    '-z',
    '--no-show-signature',
    '--format=%H%n%B',
    `${base}..${revision}`,
    '--',
    ...work.files.slice(0, 100).map((path) => `:(top,literal)${path}`),
  ]);
  return splitNul(log)
    .map((entry) => entry.split('\n'))
    .find((lines) => lines.includes(trailer(item)))?.[0];
}

function wrapped(text: string): string {
  return text.replace(
    new RegExp(`(?=.{${LINE_LENGTH + 1}})(?:(.{1,${LINE_LENGTH}}) |(.{${LINE_LENGTH}}))`, 'g'),
    '$1$2\n',
  );
}
