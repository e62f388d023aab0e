// A story is known by its id and its text: a corrected title is the same story, and a new story under an old id is not.

export interface StoryText {
  id: string;
  title: string;
  /** Its first paragraph is the id and the title. */
  task?: string;
  /** The ids of other stories that read much like it, and so are never taken for it. */
  lookalikes?: string[];
}

/** How many of the shorter text's words the other must have. */
const ALIKE = { titles: 0.75, details: 0.3 };
const COMPARED_WORDS = 200;

/** The story that `known` has become. A corrected title may have changed an id that is made from it. */
export function findSameStory<Story extends StoryText>(
  known: StoryText,
  stories: Story[],
): Story | undefined {
  const namesake = stories.find(({ id }) => id === known.id);
  if (namesake && readsAlike(known, namesake)) return namesake;
  // Without a list of lookalikes, any of these may be another story.
  const others = known.lookalikes ? lookalikesOf(known, stories) : [];
  const [renamed, ...more] = others.filter((id) => !known.lookalikes?.includes(id));
  return more.length === 0 ? stories.find(({ id }) => id === renamed) : undefined;
}

export function lookalikesOf(story: StoryText, stories: StoryText[]): string[] {
  const isAsLong = (other: StoryText) =>
    Math.abs(wordsOf(other.title).length - wordsOf(story.title).length) <= 1;
  return stories.flatMap((it) => (it.id !== story.id && isAsLong(it) && readsAlike(story, it) ? it.id : []));
}

/** What is not known of either does not count against it. */
export function readsAlike(one: Omit<StoryText, 'id'>, other: Omit<StoryText, 'id'>): boolean {
  const details = ({ task = '' }) => task.split('\n\n').slice(1).join(' ');
  return (
    shareOfWords(one.title, other.title) >= ALIKE.titles &&
    shareOfWords(details(one), details(other)) >= ALIKE.details
  );
}

function shareOfWords(one: string, other: string): number {
  const [few = [], many = []] = [wordsOf(one), wordsOf(other)].sort((a, b) => a.length - b.length);
  const shared = few.filter((word) => many.some((it) => it === word || isTypo(it, word)));
  return few.length === 0 ? 1 : shared.length / few.length;
}

function wordsOf(text: string): string[] {
  return [...new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu))].slice(0, COMPARED_WORDS);
}

/** One letter is wrong, added or missing, or two are swapped. */
function isTypo(one: string, other: string): boolean {
  if (Math.min(one.length, other.length) < 3 || /\d/.test(one + other)) return false;
  let [a, b] = [one, other];
  while (a && a[0] === b[0]) [a, b] = [a.slice(1), b.slice(1)];
  while (a && a.at(-1) === b.at(-1)) [a, b] = [a.slice(0, -1), b.slice(0, -1)];
  return (a.length <= 1 && b.length <= 1) || (a.length === 2 && b === `${a[1]}${a[0]}`);
}
