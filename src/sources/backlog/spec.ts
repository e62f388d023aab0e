import { SPECS_PATH } from '../../base/paths.ts';
import { bullets, note } from '../../prompt/template.ts';

// `plan` writes a spec for each request, and its stories name that file.

/** The path of the plan that a story's text says it is part of. */
export function specOf(text = ''): string | undefined {
  const specs = text.match(new RegExp(`${SPECS_PATH}/[\\w-]+\\.md`, 'g'));
  return specs?.find((spec) => text.includes(note('story-spec', { spec })));
}

export function withoutSpecNote(text: string): string {
  return text.replace(note('story-spec', { spec: specOf(text) ?? '' }), '');
}

export function specText(
  request: string,
  { spec, assumptions }: { spec: string; assumptions: string[] },
  stories: { id: string; title?: string }[],
): string {
  const list = stories.map(({ id, title }) => `- ${id}: ${title}`).join('\n');
  const sections = { Request: request.trim(), Spec: spec, Assumptions: bullets(assumptions), Stories: list };
  const parts = Object.entries(sections).flatMap(([heading, text]) => (text ? [`# ${heading}`, text] : []));
  return `${parts.join('\n\n')}\n`;
}

export function requestIn(spec: string): string {
  return /^# Request\s+(.*?)\s+^# (Spec|Assumptions|Stories)\s*$/ms.exec(spec)?.[1] ?? '';
}
