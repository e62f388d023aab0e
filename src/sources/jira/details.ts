import { type AdfNode, readBody } from './adf.ts';
import type { Issue, LinkedIssue } from './api.ts';

/** Jira's own bookkeeping, which it keeps in custom fields too. */
const BOOKKEEPING = /^(rank|sprint|development|flagged|(epic|issue) colou?r|\[chart\].*)$/i;

/** The custom fields that hold text, such as Acceptance Criteria, and the subtasks. */
export function detailsOf({ fields, names = {} }: Issue): string {
  const custom = Object.entries(fields).flatMap(([id, value]: [string, unknown]) => {
    const name = names[id] ?? id;
    const isText = typeof value === 'string' || (value as AdfNode | null)?.type === 'doc';
    const text = id.startsWith('customfield_') && isText ? readBody(value as AdfNode | string) : '';
    return text && !BOOKKEEPING.test(name) ? `${name}:\n${text}` : [];
  });
  const subtasks = (fields.subtasks ?? []).map(
    ({ key, fields: { summary = '', status } = {} }) => `- ${key}: ${summary} (${status?.name})`,
  );
  return [...custom, ...(subtasks.length > 0 ? [`Subtasks:\n${subtasks.join('\n')}`] : [])].join('\n\n');
}

export function blockersOf({ fields }: Issue): LinkedIssue[] {
  return (fields.issuelinks ?? []).flatMap(({ type, inwardIssue }) =>
    inwardIssue && (type.name === 'Blocks' || /blocked by/i.test(type.inward)) ? inwardIssue : [],
  );
}
