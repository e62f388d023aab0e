import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SPECS_PATH } from '../../base/paths.ts';
import { shellWord } from '../../base/text.ts';
import { note } from '../../prompt/template.ts';
import type { Backlog } from '../../sources/backlog/backlog.ts';
import { specOf, specText } from '../../sources/backlog/spec.ts';
import type { Story, StoryEdit } from '../../sources/backlog/story.ts';
import type { Place } from '../../store/place.ts';
import { writeAtomic } from '../../system/files.ts';
import { publishable } from '../../system/leaks.ts';
import { changeBacklog, loadBacklogOrEmpty } from '../backlog-file.ts';
import { forgetStory, indexOfStory, nextId, refuseIfAtWork, withoutStory, withStory } from '../stories.ts';
import type { Plan } from './plan-file.ts';

type NewStory = StoryEdit & { id: string };

/** Adds a plan's stories to the backlog, in the place of the one to `split` if there is one, and writes its spec. */
export function adoptPlan(
  place: Place,
  path: string,
  plan: Plan,
  { request, split }: { request: string; split?: string },
) {
  // The backlog may have changed while the planner worked.
  const backlog = loadBacklogOrEmpty(place, path);
  const indexIn = ({ stories }: Backlog, id: string) => indexOfStory(path, stories, id);
  const old = split === undefined ? undefined : backlog.stories[indexIn(backlog, split)];
  if (old) refuseIfAtWork(place, old.id);
  const spec = freeSpecPath(place, old ? `split ${old.id}` : request);
  // The parts of a split story belong to that story's plan.
  const plansSpec = old ? specOf(old.description) : spec;
  const origin = [old && note('story-split', { spec }), plansSpec && note('story-spec', { spec: plansSpec })];
  const fresh = withFreeIds(plan.stories, backlog).map((story) => editOf(story, origin));
  const stories = old ? withInheritedTerms(old, fresh) : fresh;

  const ids = stories.map(({ id }) => id);
  const additions = stories.map(
    (story, count) => (now: Backlog) => withStory(place, now, story, old && indexIn(now, old.id) + count),
  );
  const handovers = backlog.stories
    .filter(({ dependsOn }) => old && dependsOn?.includes(old.id))
    .map(
      ({ id, dependsOn = [] }) =>
        (now: Backlog) =>
          now.withChange(indexIn(now, id), {
            dependsOn: dependsOn.flatMap((it) => (it === old?.id ? ids.slice(-1) : it)),
          }),
    );
  const removal = old ? [(now: Backlog) => withoutStory(path, now, indexIn(now, old.id))] : [];
  changeBacklog(place, path, ...additions, ...handovers, ...removal);
  writeAtomic(join(place.project, spec), publishable(specText(request, plan, stories)));
  return {
    spec,
    stories,
    notices: old ? [`These replace ${old.id}.${forgetStory(place, path, old.id)}`] : [],
  };
}

export function withFreeIds(stories: Story[], backlog: Backlog): Story[] {
  const old = backlog.stories.map(({ id }) => id);
  const taken = [...old, ...stories.map(({ id }) => id)];
  const renamed = new Map<string, string>();
  for (const { id } of stories.filter((story) => old.includes(story.id)))
    renamed.set(id, nextId([...taken, ...renamed.values()]));
  const idOf = (id: string) => renamed.get(id) ?? id;
  return stories.map((story) => ({ ...story, id: idOf(story.id), dependsOn: story.dependsOn?.map(idOf) }));
}

function editOf(story: Story, origin: (string | undefined)[]): NewStory {
  const { id, title, acceptanceCriteria, dependsOn, targetFiles, validationCommand, noTestWrites } = story;
  const told = [story.description, story.notes, ...(story.steps ?? []), ...(story.context ?? [])];
  return {
    id,
    title: publishable(title),
    description: publishable([...told, ...origin].filter(Boolean).join('\n')),
    acceptanceCriteria: acceptanceCriteria?.map(publishable),
    dependsOn: dependsOn?.length ? dependsOn : undefined,
    targetFiles,
    validationCommand,
    noTestWrites,
  };
}

/** A split loosens nothing: each part waits for what the story waited for, and the last must meet all its terms. */
function withInheritedTerms(old: Story, parts: NewStory[]): NewStory[] {
  const union = (...lists: (string[] | undefined)[]) => [...new Set(lists.flatMap((list) => list ?? []))];
  return parts.map((part, index) => {
    const isLast = index === parts.length - 1;
    const earlier = isLast ? parts.slice(0, index).map(({ id }) => id) : [];
    const dependsOn = union(old.dependsOn, part.dependsOn, earlier);
    const commands = union([part.validationCommand ?? '', old.validationCommand ?? '']).filter(Boolean);
    return {
      ...part,
      priority: old.priority,
      dependsOn: dependsOn.length > 0 ? dependsOn : undefined,
      noTestWrites: old.noTestWrites || part.noTestWrites,
      ...(isLast && {
        acceptanceCriteria: union(part.acceptanceCriteria, old.acceptanceCriteria),
        validationCommand: commands.length > 1 ? commands.map(enclosed).join(' && ') : commands[0],
      }),
    };
  });
}

/** A comment would swallow a closing bracket. */
function enclosed(command: string): string {
  return command.includes('#') ? `sh -c ${shellWord(command)}` : `(${command})`;
}

function freeSpecPath({ project }: Place, request: string): string {
  const stem = (request.toLowerCase().match(/[a-z\d]+/g) ?? ['plan']).slice(0, 5).join('-').slice(0, 50);
  for (let count = 1; ; count++) {
    const path = `${SPECS_PATH}/${stem}${count > 1 ? `-${count}` : ''}.md`;
    if (!existsSync(join(project, path))) return path;
  }
}
