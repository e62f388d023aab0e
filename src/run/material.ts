import { lstatSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { GUARDRAILS_PATH } from '../base/paths.ts';
import { clip, listSome } from '../base/text.ts';
import type { Look } from '../checkpoint/record.ts';
import type { RunOptions } from '../loop/loop.ts';
import type { Excerpt, Reading } from '../prompt/run-prompts.ts';
import { note } from '../prompt/template.ts';
import { isInPatch, isInProject, patchOf } from '../snapshot/compare.ts';
import { attempt, readRange } from '../system/files.ts';

export const RULES_BYTES = 8000;
const SOURCES_BYTES = 24_000;
const FILE_DIFF_LENGTH = 12_000;
const DIFF_LENGTH = 60_000;
const DIFFED_FILES = 150;
const GENERATED_NAME =
  /([.-]lock\.(json|yaml)|\.lock(b|file)?|shrinkwrap\.json|(^|\/)go\.sum|\.min\.(js|css)|\.(js|css)\.map)$/;
const GENERATED_MARK = /@generated\b|\bgenerated\b.*\bdo not edit\b/i;

/** Read for each prompt, so that the user's edits reach the next one. */
export function readMaterial(
  project: string,
  { sources, agent = 'kimi', agentCommand }: RunOptions,
): Reading {
  // Kimi and Codex read AGENTS.md themselves.
  const rules = [
    GUARDRAILS_PATH,
    ...(agentCommand || agent === 'claude' || agent === 'gemini' ? ['AGENTS.md'] : []),
  ];
  const shareBytes = Math.floor(SOURCES_BYTES / sources.length);
  return {
    sources: sources.map((path) => excerpt(project, path, shareBytes) ?? { path, text: '', isCut: true }),
    rules: rules.flatMap((path) => excerpt(project, path, RULES_BYTES) ?? []),
  };
}

/** What the loop has changed, committed or not. */
export async function diffOfWork(look: Look | undefined): Promise<string> {
  if (!look) return note('diff-unknown');
  const work = look.work.filter(isInProject);
  const named = work.flatMap((change) => (isInPatch(change) ? [] : change.path));
  const diff = boundedDiff((await patchOf(look.store, work)).toString(), look.store.place.project);
  return named.length > 0 ? `${diff}\n${note('diff-named', { files: listSome(named, 50) })}` : diff;
}

/** Cuts a patch of the files in `folder` to a fixed size, and names the files that it then lacks. */
export function boundedDiff(patch: string, folder: string): string {
  const pathOf = (file: string) => /^.* "?b\/(.*)/.exec(file)?.[1] ?? '';
  const all = patch.split(/^(?=diff --git )/m).filter(Boolean);
  const generated = new Set(all.map(pathOf).filter((path) => isGenerated(folder, path)));
  const files = all.filter((file) => !generated.has(pathOf(file)));
  const parts: string[] = [];
  let length = 0;
  for (const file of files) {
    if (length > DIFF_LENGTH || parts.length === DIFFED_FILES) break;
    const part =
      file.length > FILE_DIFF_LENGTH
        ? `${clip(file, FILE_DIFF_LENGTH)}\n${note('file-cut')}`
        : file.trimEnd();
    parts.push(part);
    length += part.length;
  }
  const rest = files.slice(parts.length).map(pathOf);
  if (rest.length > 0) parts.push(note('diff-rest', { files: listSome(rest, 50) }));
  if (generated.size > 0) parts.push(note('diff-generated', { files: listSome([...generated], 50) }));
  return parts.join('\n');
}

function isGenerated(folder: string, path: string): boolean {
  const file = resolve(folder, path);
  const head = attempt(() => lstatSync(file).isFile() && readRange(file, 0, 300)) || '';
  return GENERATED_NAME.test(path) || GENERATED_MARK.test(String(head));
}

/** The head of a text file. Of a folder or a binary file, only the name. */
function excerpt(project: string, path: string, limitBytes: number): Excerpt | undefined {
  const stats =
    attempt(() => statSync(resolve(project, path))) ?? attempt(() => lstatSync(resolve(project, path)));
  if (!stats) return undefined;
  if (!stats.isFile()) return { path, text: '', isCut: true };
  const text = decodeText(readRange(resolve(project, path), 0, limitBytes));
  if (text.includes('\0')) return { path, text: '', isCut: true };
  return { path, text: text.trimEnd(), isCut: stats.size > limitBytes };
}
