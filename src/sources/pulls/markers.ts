import { unescape as decoded } from 'node:querystring';
import { oneLine, shortHash } from '../../base/text.ts';
import { publishable } from '../../system/leaks.ts';

// Hidden lines in a pull request and its comments. They are all the memory that other machines have.

export const STORY_MARKER = /<!-- omk-ralph (\S+) (\S+) (\w+)(?: (\d) (\S*))? -->/g;
const ROUND_MARKER = /(?:^|\n)<!-- omk-ralph round ([\w ]*)-->\s*$/;

/** Ends the part of a body that tells of one item. */
export interface StoryMarker {
  /** The id of the item's source. */
  source: string;
  id: string;
  /** Of the item's title. */
  digest: string;
  /** How sure its result is, from 0 to 2. */
  certainty: number;
  title?: string;
}

export function digestOf(title: string): string {
  return shortHash(title).slice(-8);
}

export function storyMarker({ source, id, digest, certainty, title = '' }: StoryMarker): string {
  const word = (text: string) => encodeURIComponent(Buffer.from(text).toString()).replaceAll('-', '%2D');
  return `<!-- omk-ralph ${word(source)} ${word(id)} ${digest} ${certainty} ${word(oneLine(publishable(title), 100))} -->`;
}

export function readStoryMarkers(body: string | null): StoryMarker[] {
  return [...(body ?? '').matchAll(STORY_MARKER)].map(
    ([, source = '', id = '', digest = '', certainty, title]) => ({
      source: decoded(source),
      id: decoded(id),
      digest,
      certainty: Number(certainty ?? 0),
      title: title && decoded(title),
    }),
  );
}

/** Ends our comment on a round, with the keys of what that acted on. Without keys, it says that a person is needed. */
export function roundMarker(keys: string[]): string {
  return `<!-- omk-ralph round ${keys.map((key) => `${key} `).join('')}-->`;
}

/** Nothing for a comment that is not ours. One that quotes ours does not end so. */
export function readRoundMarker(body: string | null): string[] | undefined {
  return ROUND_MARKER.exec(body ?? '')?.[1]
    ?.split(' ')
    .filter(Boolean);
}
