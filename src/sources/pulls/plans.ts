import type { Source } from '../../queue/source.ts';
import type { Item } from '../../store/ledger.ts';
import { withoutSpecNote } from '../backlog/spec.ts';
import { toMarkdown } from '../github/markdown.ts';
import type { PullBoard } from './board.ts';
import { blockquote } from './body.ts';
import type { PullPlans } from './delivery.ts';
import type { Forge } from './forge.ts';
import { digestOf, storyMarker } from './markers.ts';
import type { Pull } from './pulls.ts';
import { roundComment } from './rounds.ts';

/** In the place of a title's digest: it holds a round whose pull request had been merged, and is no item's. */
export const FOLLOW_UP = 'followup';

/** How a source's items hang together, as it last listed them. */
export interface Links {
  /** The ids that an item builds on, and all that are to share its pull request. */
  needsOf(id: string): string[];
  groupOf(id: string): string[];
  requestOf(item: Item): string;
}

/** Where each item's work begins, and the pull request or comment that it ends in. */
export function pullPlans(board: PullBoard, inner: Source, links: Links): PullPlans {
  const { pulls, rounds, openPull } = board;
  const remote = () => (board.forge() as Forge).remote;
  const openAmong = (ids: string[]) => [
    ...new Map(ids.flatMap((id) => openPull(id) ?? []).map((it) => [it.branch, it])).values(),
  ];
  /** The open pull requests that an item builds on. It joins the first. */
  const below = ({ id }: Item): Pull[] => {
    if (rounds.has(id)) return openAmong([id]);
    const needed = openAmong(links.needsOf(id));
    return needed.length > 0 ? needed : openAmong(links.groupOf(id)).slice(0, 1);
  };
  return {
    remote,
    enqueue: board.enqueue,
    sendUpdates: board.sendUpdates,
    async workBaseOf(item) {
      for (const { branch } of below(item)) await board.recheck(branch);
      const round = rounds.get(item.id);
      const [joined, ...others] = below(item);
      const openedAtMs = Date.parse(joined?.raw?.created_at ?? '');
      // It may build on what has been merged since.
      const needsBase = round
        ? round.feedback.some(({ kind }) => kind === 'conflict')
        : [...pulls.values()].some(({ raw }) => Date.parse(raw?.merged_at ?? '') >= openedAtMs);
      return {
        branch: joined?.branch,
        others: [
          ...others.map(({ branch }) => branch),
          ...(!joined || needsBase ? [joined?.base ?? remote().base] : []),
        ],
        isRound: round !== undefined,
        isRejected: (round ? [item.id] : links.needsOf(item.id)).some(
          (id) => pulls.get(id)?.state === 'closed',
        ),
      };
    },
    updateFor(item, { blocks, certainty, subject }) {
      const round = rounds.get(item.id);
      const [joined, ...others] = below(item);
      if (round && joined) return { body: roundComment(round, blocks) };
      const merged = round?.members[0];
      const { id, title } = merged ? { id: `${item.id}+${merged.raw?.number}`, title: item.title } : item;
      const task = merged
        ? round.feedback.map(({ text }) => text).join('\n')
        : withoutSpecNote(item.task).split('\n').slice(1).join('\n');
      const remark = {
        text: merged ? 'It follows a pull request that was merged meanwhile:' : '',
        link: merged?.url,
      };
      const section = [
        `### ${toMarkdown([{ text: `${item.id}: ${title}` }])}`,
        blockquote(task),
        toMarkdown([remark, ...blocks]),
        !merged && inner.tickets?.closingLine?.(id),
        storyMarker({ source: inner.id, id, digest: merged ? FOLLOW_UP : digestOf(title), certainty, title }),
      ];
      const request = merged ? '' : blockquote(links.requestOf(item));
      return {
        opens: {
          title: subject,
          absorbs: others.map(({ branch }) => branch),
          base: joined?.base ?? remote().base,
          request: request && `## Request\n\n${request}`,
        },
        body: section.filter(Boolean).join('\n\n'),
      };
    },
  };
}
