import type { Source } from '../../queue/source.ts';
import type { Item } from '../../store/ledger.ts';
import { toMarkdown } from '../github/markdown.ts';
import type { PullBoard } from './board.ts';
import type { PullPlans } from './delivery.ts';
import type { Forge } from './forge.ts';
import { markerFor } from './pulls.ts';
import { branchFor } from './remote.ts';
import { roundComment } from './rounds.ts';

/** Where each item's work begins, and the pull request or comment that it ends in. `needs` are the ids that an item builds on. */
export function pullPlans(board: PullBoard, inner: Source, needs: Map<string, string[]>): PullPlans {
  const { pulls, rounds, openPull } = board;
  const remote = () => (board.forge() as Forge).remote;
  /** Those of the pull requests that an item builds on, or else the base. */
  const stackOf = ({ id }: Item) => {
    const below = (needs.get(id) ?? []).flatMap((it) => openPull(it) ?? []);
    const tops = below.filter(({ branch }) => !below.some(({ base }) => base === branch));
    return tops.length > 0 ? tops.map((it) => (it.isAbsorbed ? it.base : it.branch)) : [remote().base];
  };
  return {
    remote,
    enqueue: board.enqueue,
    sendUpdates: board.sendUpdates,
    branchesBelow(item) {
      const pull = pulls.get(item.id);
      // A branch without a pull request may be that of a run which died on another machine.
      if (!rounds.has(item.id)) return [...(pull ? [] : [branchFor(item.id)]), ...stackOf(item)];
      const hasConflict = rounds.get(item.id)?.some(({ kind }) => kind === 'conflict');
      return [branchFor(item.id), ...(hasConflict && pull ? [pull.base] : [])];
    },
    updateFor(item, account, title) {
      const feedback = rounds.get(item.id);
      if (feedback) return roundComment(item.id, feedback, account);
      const [first = '', ...more] = stackOf(item);
      const remarks = [
        more.length > 0 &&
          `It also holds the work of ${[first, ...more].join(' and ')}, so merge those first.`,
        pulls.get(item.id)?.state === 'closed' &&
          'It keeps the commits of an earlier pull request, and none of their changes.',
      ];
      const blocks = [...account, ...remarks.map((text) => ({ text: text || '' }))];
      const lines = [toMarkdown(blocks), inner.tickets?.closingLine?.(item.id), markerFor(inner.id, item)];
      // Against one of several, the others' work would come along with that one's merge.
      const opens = { id: item.id, title, base: more.length > 0 ? remote().base : first };
      return { branch: branchFor(item.id), opens, body: lines.filter(Boolean).join('\n\n') };
    },
  };
}
