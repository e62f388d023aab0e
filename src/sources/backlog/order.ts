import type { Story } from './story.ts';

/** The open stories by stage, priority and place in the file, each with the open stories that it waits for. */
export function openStories({ stories }: { stories: Story[] }): (Story & { waitsFor: string[] })[] {
  const undone = stories.filter(({ passes }) => !passes);
  const ids = new Set(undone.map(({ id }) => id));
  const rank = ({ priority }: Story) => priority ?? Number.MAX_SAFE_INTEGER;
  const open = undone
    .filter(({ isDropped }) => !isDropped)
    .sort((a, b) => (a.stage ?? 0) - (b.stage ?? 0) || rank(a) - rank(b));
  let earlier: string[] = [];
  let current: string[] = [];
  return open.map((story, index) => {
    if (story.stage !== open[index - 1]?.stage && current.length > 0) [earlier, current] = [current, []];
    // One that is held may well be done, and so stops only those that name it.
    if (!story.held) current.push(story.id);
    const named = story.dependsOn?.filter((id) => ids.has(id)) ?? [];
    return { ...story, waitsFor: named.length > 0 ? [...new Set([...named, ...earlier])] : earlier };
  });
}

/** Ids round a cycle, the first again at the end. Without recursion: a chain may be 10,000 long. */
export function findCycle(stories: Story[]): string[] | undefined {
  const needs = new Map(stories.map(({ id, dependsOn = [] }) => [id, [...dependsOn]]));
  for (const { id } of stories) {
    const path = [id];
    const onPath = new Set(path);
    for (let last = path.at(-1); last !== undefined; last = path.at(-1)) {
      const next = needs.get(last)?.pop();
      if (next === undefined) onPath.delete(path.pop() ?? '');
      else if (onPath.has(next)) return [...path.slice(path.indexOf(next)), next];
      else {
        path.push(next);
        onPath.add(next);
      }
    }
  }
  return undefined;
}
