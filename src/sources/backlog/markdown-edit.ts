import type { Fields } from '../../base/edited-json.ts';
import { UsageError } from '../../base/error.ts';
import { oneLine } from '../../base/text.ts';
import type { Span } from './markdown-outline.ts';
import { splitId, type Task } from './markdown-tasks.ts';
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

function labelledLines(field: Labelled): RegExp {
  return new RegExp(`(?:\\r\\n?|\\n)[ \\t]*[-*+] +${LABELS[field]}: +(\\S.*)`, 'g');
}

/** The labelled fields in what follows a story's first line, and the `rest` of it. */
export function readLabels(body: string): { fields: Fields; rest: string } {
  const fields: Fields = {};
  let rest = body;
  for (const field of FIELDS) {
    const values = [...body.matchAll(labelledLines(field))].map(([, value = '']) => value.trim());
    if (values.length === 0) continue;
    rest = rest.replace(labelledLines(field), '');
    if (field === 'acceptanceCriteria') fields[field] = values;
    else if (field === 'validationCommand') fields[field] = values.map(unquoted).join(' && ');
    else if (field === 'dependsOn' || field === 'targetFiles') fields[field] = values.join().split(/\s*,\s*/);
    else fields[field] = values.join('\n');
  }
  return {
    fields,
    rest: rest
      .replace(/\r\n?/g, '\n')
      .replace(/^\s*\n/, '')
      .trimEnd(),
  };
}

export function editedTask(text: string, task: Task, { passes, title, ...fields }: StoryEdit): string {
  const marks = task.boxes
    .filter(({ mark }) => passes !== undefined && passes === (mark.trim() === ''))
    .map(({ mark, markAt }) => ({
      start: markAt,
      end: markAt + mark.length,
      text: passes ? tickIn(text) : ' ',
    }));
  const old = splitId(text.slice(task.line.start, task.line.end)).title;
  const titleAt = text.lastIndexOf(old, task.line.end - old.length);
  const titles =
    title === undefined ? [] : [{ start: titleAt, end: task.line.end, text: oneLine(title, 1000) }];
  const replaced = FIELDS.filter((field) => fields[field] !== undefined)
    .flatMap((field) => [...text.slice(task.line.end, task.end).matchAll(labelledLines(field))])
    .map(({ index, 0: line }) => ({
      start: task.line.end + index,
      end: task.line.end + index + line.length,
    }));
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
  const opening = text.slice(lineStartOf(text, model), model.line.start).replace(/\[.{0,2}\]/, '[ ]');
  const box = model.isHeading && !model.section.box ? [`- [ ] ${words}`] : [];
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

function unquoted(code: string): string {
  return /^(`+) ?(.*?) ?\1$/.exec(code)?.[2] ?? code;
}

function spliced(text: string, edits: (Span & { text?: string })[]): string {
  return edits
    .toReversed()
    .sort((a, b) => b.start - a.start)
    .reduce((result, edit) => result.slice(0, edit.start) + (edit.text ?? '') + result.slice(edit.end), text);
}

function lineStartOf(text: string, { start }: Span): number {
  return start - (/[ \t]*$/.exec(text.slice(Math.max(0, start - 80), start))?.[0].length ?? 0);
}

function eolOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

function tickIn(text: string): string {
  return /[-*+] \[([xX])\]/.exec(text)?.[1] ?? 'x';
}
