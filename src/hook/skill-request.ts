import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { REPLACED_FOLDER } from '../../hooks/rules.ts';
import { type Invocation, parseInvocation } from '../loop/invocation.ts';
import { readLoadedSkill, skillName } from './payload.ts';

/** The skills that the model may load to start a loop, and the `source_skill` that each gives it. */
export const LOOP_SKILLS = new Map([
  ['ultrawork', 'ultrawork'],
  ['omk-ralph', undefined],
]);
/** With those that are named as in Claude Code's plugin. Of several in one prompt, the first counts. */
const USERS_SKILLS = ['cancel-ralph', ...LOOP_SKILLS.keys(), 'ralph-loop'];

/** A skill of ours that the user has asked for. */
export interface SkillRequest {
  skill: string;
  /** What they typed around it. */
  parts: string[];
  /** Kimi loaded it; it is the raw text that `kimi -p` and kimi-cli pass on; or it is oh-my-kimicli's prefix. */
  form: 'loaded' | 'raw' | 'prefix';
}

export function requestFor(
  skill: string,
  args: string,
  form: SkillRequest['form'],
): SkillRequest | undefined {
  return USERS_SKILLS.includes(skill) ? { skill, parts: [args], form } : undefined;
}

/** Where a prompt names skills mid-sentence, or several, Kimi puts their bodies first, as parts of their own. */
function countSkillBodies(prompt: string[]): number {
  return prompt.findIndex(
    (part, index) =>
      index === prompt.length - 1 || !/^User activated the skill "[^\n]*\n\n<skill-loaded /.test(part),
  );
}

export function typedIn(prompt: string[]): string {
  return prompt.slice(countSkillBodies(prompt)).join('\n').trim();
}

export function requestIn(prompt: string[], home: string): SkillRequest | undefined {
  const firstTyped = countSkillBodies(prompt);
  const loaded = prompt.slice(0, firstTyped).flatMap((part) => readLoadedSkill(part) ?? []);
  const typed = prompt.slice(firstTyped).find(Boolean) ?? '';
  const names = loaded.map(({ skill }) => skill);
  const skill = USERS_SKILLS.find((name) => names.includes(name));
  if (skill) {
    const { args = '' } = loaded[names.indexOf(skill)] ?? {};
    return { skill, parts: [args, ...splitAtSkills(typed, names)], form: 'loaded' };
  }
  const [, named, args = ''] = /^\s*\/(?:skill:)?(\S+)(.*)$/s.exec(typed) ?? [];
  if (named) return requestFor(skillName(named), args, 'raw');
  const [, task] = /^ulw(?![a-z\d])[\s:：]*(?:-\s)?(.*)$/is.exec(typed) ?? [];
  const hasReplaced = task !== undefined && existsSync(join(home, REPLACED_FOLDER));
  return hasReplaced ? requestFor('ultrawork', task, 'prefix') : undefined;
}

export function invocationOf({ skill, parts }: SkillRequest): Invocation {
  if (skill === 'cancel-ralph') return { command: 'cancel', options: {} };
  return parseInvocation(parts, { unquotes: skill === 'ralph-loop' });
}

/** Our names go, and so do those that open the text. Any other may be part of a sentence. */
function splitAtSkills(text: string, loaded: string[]): string[] {
  const parts: string[] = [];
  let from = 0;
  for (const { index, 0: word, 1: typed } of text.matchAll(/(?<!\S)\/(?:skill:)?(\S+)/g)) {
    const name = skillName(typed);
    if (!loaded.includes(name)) continue;
    parts.push(text.slice(from, index));
    if (!USERS_SKILLS.includes(name) && parts.join('').trim()) parts.push(word);
    from = index + word.length;
  }
  return [...parts, text.slice(from)];
}
