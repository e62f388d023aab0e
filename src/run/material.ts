import { lstatSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { GUARDRAILS_PATH } from '../base/paths.ts';
import { clip, listSome } from '../base/text.ts';
import type { RunOptions } from '../loop/loop.ts';
import { type Excerpt, fileNote, type Reading } from '../prompt/run-prompts.ts';
import { note } from '../prompt/template.ts';
import { attempt, readRange } from '../system/files.ts';
import { git } from '../system/git.ts';
import type { Tree, TreeState } from '../system/tree-snapshot.ts';

export const RULES_BYTES = 8000;
const SOURCES_BYTES = 24_000;
const FILE_DIFF_LENGTH = 12_000;
const DIFF_LENGTH = 60_000;
const DIFFED_FILES = 150;

/** Read for each prompt, so that the user's edits reach the next one. */
export function readMaterial(project: string, { sources, agentCommand }: RunOptions): Reading {
  // Kimi reads AGENTS.md itself.
  const rules = [GUARDRAILS_PATH, ...(agentCommand ? ['AGENTS.md'] : [])];
  const shareBytes = Math.floor(SOURCES_BYTES / sources.length);
  return {
    sources: sources.map((path) => excerpt(project, path, shareBytes) ?? { path, text: '', isCut: true }),
    rules: rules.flatMap((path) => excerpt(project, path, RULES_BYTES) ?? []),
  };
}

/** What has changed in `files` since `start`, committed or not, within a fixed size. */
export async function diffSince(project: string, start: Tree, files: string[] | undefined): Promise<string> {
  if (!start || !files) return note('diff-unknown');
  const parts: string[] = [];
  let length = 0;
  for (const file of files) {
    if (length > DIFF_LENGTH || parts.length === DIFFED_FILES) break;
    const part = await diffOfFile(project, start, file);
    parts.push(part);
    length += part.length;
  }
  const rest = files.slice(parts.length);
  if (rest.length > 0) parts.push(note('diff-rest', { files: listSome(rest, 50) }));
  return parts.join('\n');
}

async function diffOfFile(project: string, { commit, files }: TreeState, file: string): Promise<string> {
  const flags = ['--no-color', '--no-ext-diff', '--relative', '--submodule=diff'];
  const diff =
    commit && (await git(project, ['--literal-pathspecs', 'diff', ...flags, commit, '--', file])).trimEnd();
  if (diff) {
    const cut =
      diff.length > FILE_DIFF_LENGTH ? `${clip(diff, FILE_DIFF_LENGTH)}\n${note('file-cut')}` : diff;
    return Object.hasOwn(files, file) ? `${cut}\n${note('diff-dirty')}` : cut;
  }
  // Git does not know the file, so there is nothing to compare it with.
  const gone = { path: file, text: note('file-gone'), isCut: false };
  return fileNote(excerpt(project, file, FILE_DIFF_LENGTH) ?? gone);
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
