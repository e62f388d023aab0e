import { listSome } from '../base/text.ts';

const SHOWN_FILES = 10;

/** Uncommitted or ignored work of the user's that is gone or reverted since a loop began. */
export interface LostWork {
  /** The first hundred of those that can be brought back. */
  files: string[];
  files_count: number;
  /** Those that no checkpoint holds. */
  unkept: string[];
  /** The loop's first. */
  checkpoint: number;
}

/** What a loop or a queue's run has done to the project's files. */
export interface FileReport {
  /** The first hundred. */
  files_changed: string[];
  files_changed_count: number;
  lost_work: LostWork | null;
}

export const NO_FILES: FileReport = { files_changed: [], files_changed_count: 0, lost_work: null };

export function lostWorkText(lost: LostWork | null | undefined): string[] {
  if (!lost) return [];
  const { files, files_count, unkept, checkpoint } = lost;
  return [
    files.length > 0 &&
      `Uncommitted work of yours is gone or reverted: ${listSome(files, SHOWN_FILES, files_count)}. \`omk-ralph undo ${checkpoint} --lost\` brings it back.`,
    unkept.length > 0 &&
      `Gone, and in no checkpoint, so undo cannot bring it back: ${listSome(unkept, SHOWN_FILES)}.`,
  ].filter((line) => line !== false);
}

export function changedFilesText({ files_changed, files_changed_count }: FileReport): string[] {
  return files_changed.length > 0 ? [listSome(files_changed, SHOWN_FILES, files_changed_count)] : [];
}
