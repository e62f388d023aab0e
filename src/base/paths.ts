/** Where things are in a project. */

export const STATE_FILE_NAME = 'ralph-state.json';
export const STATE_PATH = `.omk/state/${STATE_FILE_NAME}`;
export const SETTINGS_PATH = '.omk/ralph.json';
export const REVIEW_PATH = '.omk/state/ralph-review.json';
export const PLAN_PATH = '.omk/state/ralph-plan.json';
export const RETRO_PATH = '.omk/state/ralph-retro.json';
export const SPECS_PATH = '.omk/specs';
export const BLOCKED_PATH = '.omk/state/RALPH-BLOCKED.md';
export const GUARDRAILS_PATH = '.omk/guardrails.md';
export const DEFAULT_BACKLOG = 'prd.json';
export const PRETTIER_PATH = '.omk/.prettierrc';

/** The folders that a relative path lies in, outermost first. */
export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
