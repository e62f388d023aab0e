import type { Fields } from '../../base/edited-json.ts';
import { eolOf } from '../../base/encoding.ts';
import { UsageError } from '../../base/error.ts';
import { oneLine } from '../../base/text.ts';
import type { Span } from './markdown-outline.ts';
import { splitId, type Task } from './markdown-tasks.ts';
import { meaningOf, wordLike } from './state-words.ts';
import type { StoryEdit } from './story.ts';

/** A line such as "- Depends on: A, B" below a story gives it that field. */
const LABELS = {
  id: 'Id',
  description: 'Description',
  acceptanceCriteria: 'Acceptance',
  dependsOn: 'Depends on',
  targetFiles: 'Target files',
  validationCommand: 'Validation command',
  noTestWrites: 'No test writes',
};
type Labelled = keyof typeof LABELS;
const FIELDS = Object.keys(LABELS) as Labelled[];

/** The items right below a story that have a label. Each span begins at the end of the line before. */
function labelledItems(text: string, { items }: Task) {
  return items.flatMap((item) => {
    const [, label, value = ''] =
      /^[-*+]\s+([^:\r\n]+):[^\S\r\n]+(\S.*)$/s.exec(text.slice(item.start, item.end)) ?? [];
    const field = FIELDS.find((it) => LABELS[it] === label?.replace(/\s/g, ' '));
    const lineStart = lineStartOf(text, item);
    const start = lineStart - (text.startsWith('\r\n', lineStart - 2) ? 2 : 1);
    return field ? { field, value: value.replace(/\s*[\r\n]\s*/g, ' ').trim(), start, end: item.end } : [];
  });
}

/** The labelled fields of a story, and the `rest` of what follows its first line. */
export function readLabels(text: string, task: Task): { fields: Fields; rest: string } {
  const fields: Fields = {};
  const labelled = labelledItems(text, task);
  for (const field of new Set(labelled.map((it) => it.field))) {
    const values = labelled.filter((it) => it.field === field).map(({ value }) => value);
    if (field === 'acceptanceCriteria') fields[field] = values;
    else if (field === 'validationCommand') fields[field] = values.map((it) => codeIn(it) ?? it).join(' && ');
    else if (field === 'dependsOn' || field === 'targetFiles') fields[field] = values.join().split(/\s*,\s*/);
    else fields[field] = values.join('\n');
  }
  const from = task.section.box && task.isHeading ? task.section.bodyStart : task.line.end;
  const cuts = labelled.map(({ start, end }) => ({ start: start - from, end: end - from }));
  const rest = spliced(text.slice(from, task.end), cuts).replace(/\r\n?/g, '\n');
  return { fields, rest: rest.replace(/^\s*\n/, '').trimEnd() };
}

/** What a box says: nothing where that is unclear. */
export function meaningOfMark(mark: string) {
  return /^[xX✓✔✅]\ufe0f?$/u.test(mark.trim()) ? 'done' : meaningOf(mark);
}

export function editedTask(text: string, task: Task, { passes, title, ...fields }: StoryEdit): string {
  const isWord = (mark: string) => /\w\w/.test(mark);
  const tick = /[-*+] \[([xX])\]/.exec(text)?.[1] ?? 'x';
  const marks = task.boxes
    .filter(({ mark }) => passes !== undefined && meaningOfMark(mark) !== (passes ? 'done' : 'open'))
    .map(({ mark, markAt }) => ({
      start: markAt,
      end: markAt + mark.length,
      text: isWord(mark) ? wordLike(mark, Boolean(passes)) : passes ? tick : ' ',
    }));
  const line = text.slice(task.line.start, task.line.end);
  const kept = line.slice(0, line.lastIndexOf(splitId(line).title.replace(/^(\[\w+\] )+/, '')));
  const closing = kept.split('**').length % 2 === 0 ? '**' : '';
  const titles = title === undefined ? [] : [{ ...task.line, text: kept + oneLine(title, 1000) + closing }];
  const replaced = labelledItems(text, task).filter(({ field }) => fields[field] !== undefined);
  const added = { start: task.end, end: task.end, text: labelsFor(text, task, fields) };
  return spliced(text, [...marks, ...titles, ...replaced, added]);
}

/** The new story is set like `model`, and follows it. */
export function withTask(text: string, model: Task | undefined, story: StoryEdit): string {
  const { id = '', title = '', ...fields } = story;
  const [eol, words] = [eolOf(text), oneLine(title, 1000)];
  const name = model?.isHeading && !/^[A-Z]+-/.test(id) ? `Task ${id}` : id;
  const isNamed = splitId(`${name}: ${words}`).id === id;
  const line = isNamed ? `${name}: ${words}` : model?.isHeading ? `Task 0: ${words}` : words;
  const labels = labelsFor(text, model, { ...(!isNamed && { id }), ...fields });
  if (!model) return `${text}${text && eol}- [ ] ${line}${labels}${eol}`;
  const opening = text.slice(lineStartOf(text, model), model.line.start).replace(/\[[^\]]*\]/, '[ ]');
  const box = model.isHeading && !opening.includes('[') ? [`- [ ] ${words}`] : [];
  const lines = ['', ...(model.isHeading ? [''] : []), opening + line, ...box];
  return spliced(text, [{ start: model.end, end: model.end, text: lines.join(eol) + labels }]);
}

export function withoutTask(text: string, task: Task): string {
  const after = (task.isHeading ? /^\s*\n/ : /^[ \t]*(\r\n?|\n)/).exec(text.slice(task.end))?.[0] ?? '';
  return spliced(text, [{ start: lineStartOf(text, task), end: task.end + after.length }]);
}

function labelsFor(text: string, task: Task | undefined, fields: StoryEdit): string {
  const bullet = task ? text.slice(lineStartOf(text, task), (task.boxes[0]?.markAt ?? 0) - 1) : '- ';
  const start = `${eolOf(text)}${task?.isHeading ? '' : bullet.replace(/\S/g, ' ')}- `;
  const { id, description, acceptanceCriteria, dependsOn, targetFiles, validationCommand: command } = fields;
  if (/[\r\n]/.test(command ?? ''))
    throw new UsageError(
      'A check in a Markdown backlog must be one line. Put it in a script, and name that.',
    );
  const values: Record<Labelled, (string | undefined)[] | undefined> = {
    id: [id],
    description: description?.split(/[\r\n]/),
    acceptanceCriteria: acceptanceCriteria?.map((it) => it.replace(/\s+/g, ' ')),
    dependsOn: [dependsOn?.join(', ')],
    targetFiles: [targetFiles?.join(', ').replace(/[\r\n]/g, ' ')],
    validationCommand: [command && (command.includes('`') ? `\`\` ${command} \`\`` : `\`${command}\``)],
    noTestWrites: fields.noTestWrites ? ['true'] : [],
  };
  const linesOf = (field: Labelled) =>
    (values[field] ?? []).flatMap((it) => (it?.trim() ? `${start}${LABELS[field]}: ${it.trim()}` : []));
  return FIELDS.flatMap(linesOf).join('');
}

/** The first piece of inline code. */
export function codeIn(text: string): string | undefined {
  return /(`+) ?(.+?) ?\1(?!`)/.exec(text)?.[2];
}

function spliced(text: string, edits: (Span & { text?: string })[]): string {
  let [result, at] = ['', 0];
  for (const edit of edits.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(at, Math.max(at, edit.start)) + (edit.text ?? '');
    at = Math.max(at, edit.end);
  }
  return result + text.slice(at);
}

function lineStartOf(text: string, { start }: Span): number {
  return start - (/[ \t]*$/.exec(text.slice(Math.max(0, start - 80), start))?.[0].length ?? 0);
}
