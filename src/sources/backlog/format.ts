import type { Fields } from '../../base/edited-json.ts';
import type { Story, StoryEdit } from './story.ts';

/** One story as a format has found it. Its `fields` are under the file's own names. */
export interface Entry {
  fields: Fields;
  state: Pick<Story, 'passes' | 'held' | 'isDropped'>;
  stage?: number;
  /** What stands around it: its headings, or its phase. */
  context: string[];
  /** Its id need only be unique among its neighbours, and this tells it from the others. */
  idPrefix?: string;
  /** "line 3, column 5: " */
  position(): string;
}

/** A backlog file in one format. Each edit returns the new text, and changes nothing else in it. */
export interface Sheet {
  entries: Entry[];
  /** How it was read, for people. */
  format: string;
  hasPriorities: boolean;
  overview: string;
  /** What every story must meet: commands, or sentences. */
  gates: string[];
  branchName?: string;
  notices: string[];
  edit(index: number, change: StoryEdit): string;
  /** Puts it after the story at `index`; by default, last. */
  add(story: StoryEdit, index?: number, isFormatted?: boolean): string;
  remove(index: number): string;
}

/** Throws an error that names the file. */
export type Refuse = (problem: string) => never;
