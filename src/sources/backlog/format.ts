import type { Fields } from '../../base/edited-json.ts';
import type { State } from './state-words.ts';
import type { StoryEdit } from './story.ts';

/** One story as a format has found it. Its `fields` are under the file's own names. */
export interface Entry {
  fields: Fields;
  state: State;
  stage?: number;
  /** What stands around it: its headings, or its phase. */
  context: string[];
  /** Its group's number, such as "2.", which tells it from another group's story with the same id. */
  idPrefix?: string;
  /** "line 3, column 5: " */
  position(): string;
}

/** A backlog file in one format. Each edit returns the new text, and changes nothing else in it. */
export interface BacklogDocument {
  entries: Entry[];
  /** How it was read, for people. */
  format: string;
  hasPriorities: boolean;
  /** Whether an id that is there twice, or a `dependsOn` that names no story, is a fault. In prose it is usual. */
  isStrict: boolean;
  overview: string;
  /** What every story must meet: commands, or sentences. */
  gates: string[];
  branchName?: string;
  notices: string[];
  /** Where it has open work that is no story, and the key that chooses that work, if one does. */
  unreadWork: { places: string[]; key?: string };
  edit(index: number, change: StoryEdit): string;
  /** Puts it after the story at `index`; by default, last. */
  add(story: StoryEdit, index?: number, isFormatted?: boolean): string;
  remove(index: number): string;
}

/** Why an entry is no story. `plan` can make stories of such a file. */
export type EntryFault = 'no_title' | 'no_object';

/** Throws an error that names the file. Without a `problem`, the file is no backlog at all. */
export type Refuse = (problem?: string, fault?: EntryFault) => never;

export type Path = (string | number)[];

/** A file of lists and objects, in any syntax. Each edit returns the new text. */
export interface ListText {
  syntax: string;
  root: unknown;
  offsetOf(path: Path): number;
  withFields(path: Path, fields: Fields): string;
  /** Puts it after the one at `path`. A project that `isFormatted` has a formatter, which must find nothing to change. */
  withMember(path: Path, story: { id: string; fields: Fields }, isFormatted: boolean): string;
  withoutMember(path: Path): string;
}
