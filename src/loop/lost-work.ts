import { listSome } from '../base/text.ts';

const SHOWN_FILES = 10;

/** Uncommitted or ignored work of the user's that is gone or reverted since a loop began. */
export interface LostWork {
  /** The first hundred of those that can be brought back. */
  files: string[];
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
  const { files, unkept, checkpoint } = lost;
  return [
    files.length > 0 &&
      `Uncommitted work of yours is gone or reverted: ${listSome(files, SHOWN_FILES)}. \`omk-ralph undo ${checkpoint} --lost\` brings it back.`,
    unkept.length > 0 &&
      `Gone, and in no checkpoint, so undo cannot bring it back: ${listSome(unkept, SHOWN_FILES)}.`,
  ].filter((line) => line !== false);
}

export function changedFilesText({ files_changed, files_changed_count }: FileReport): string[] {
  const more = files_changed_count - SHOWN_FILES;
  const text = files_changed.slice(0, SHOWN_FILES).join(', ') + (more > 0 ? ` and ${more} more` : '');
  return text ? [text] : [];
}
