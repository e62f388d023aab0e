import { plural } from '../../base/text.ts';
import { note } from '../../prompt/template.ts';
import type { SourceWithDelivery } from '../../queue/context.ts';
import type { Files, Listing, Source } from '../../queue/source.ts';
import { readFiles, writeFiles } from '../../queue/source-files.ts';
import type { Emit } from '../../run/events.ts';
import type { Item } from '../../store/ledger.ts';
import type { Place } from '../../store/place.ts';
import { pullsFile } from '../../store/pulls-file.ts';
import { pullBoard } from './board.ts';
import { asPullRequest } from './delivery.ts';
import { pullPlans } from './plans.ts';
import { digestOf, isPullOf, type Pull } from './pulls.ts';
import { branchFor } from './remote.ts';
import { roundComment, roundItem } from './rounds.ts';

/** A source whose items go to pull requests: those in review are left out, and those with feedback come again. */
export function withPullRequests(place: Place, inner: Source, emit: Emit): SourceWithDelivery {
  const board = pullBoard(place, inner.id, emit);
  const { pulls, rounds, openPull } = board;
  const ownFiles = () => readFiles(place.project, inner.paths);
  /** A tracker keeps the end of a pull request in its ticket. In a file, an id may have been used again. */
  const endedPull = (item: Item) => {
    const pull = inner.tickets || openPull(item.id) ? undefined : pulls.get(item.id);
    // Another title has one that was closed done again.
    return pull && (pull.state === 'merged' ? isPullOf(pull, item) : pull.digest === digestOf(item.title))
      ? pull
      : undefined;
  };
  const isAnothers = (item: Item) => {
    const pull = inner.tickets ? undefined : openPull(item.id);
    return pull !== undefined && !isPullOf(pull, item);
  };
  /** Of the rounds, the tickets as they read now. */
  const tickets = new Map<string, Item | undefined>();
  /** By item, as last listed, those that it builds on. */
  const needs = new Map<string, string[]>();
  const finishedRounds = new Set<string>();
  let isTidied = false;

  async function read(signal?: AbortSignal): Promise<void> {
    if (board.forge()) return;
    await board.read(inner.list(ownFiles()).branch, signal);
    inner.tickets?.heedPulls([...pulls.values()]);
    for (const id of rounds.keys()) tickets.set(id, await inner.tickets?.read(id, signal));
  }

  /** Before the run has taken the files over, so the ticks count as the user's own. */
  function tickMerged(): void {
    for (const { item } of inner
      .list(ownFiles())
      .open.filter((it) => endedPull(it.item)?.state === 'merged')) {
      const [path = ''] = inner.paths;
      writeFiles(place.project, { [path]: inner.filesAfter(ownFiles(), item, 'passed', [])[path] });
      emit({ type: 'notice', text: `${item.id} has been merged, and is ticked in ${path}.` });
    }
  }

  function list(files: Files): Listing {
    const listing = inner.list(files);
    const notices = [...(listing.notices ?? [])];
    const isMet = (id: string) =>
      (openPull(id) && !listing.open.some(({ item }) => item.id === id && isAnothers(item))) ||
      listing.open.some(({ item }) => item.id === id && endedPull(item)?.state === 'merged');
    const fresh = listing.open.flatMap(({ item, isReady, waitsFor }) => {
      const ended = endedPull(item);
      if ((openPull(item.id) && !isAnothers(item)) || ended?.state === 'merged') return [];
      const fate = ended?.isAbsorbed
        ? `merged into ${ended.base}, which leads nowhere`
        : 'closed without a merge';
      const why = ended
        ? `${ended.url} was ${fate}. To have the story done again, give it another title`
        : (board.taken.has(branchFor(item.id)) || isAnothers(item)) &&
          `${branchFor(item.id)} has the pull request of another ${isAnothers(item) ? 'story. Give this one another id' : 'queue'}`;
      if (why) notices.push(`${item.id} is left for a person: ${why}.`);
      needs.set(item.id, waitsFor ?? []);
      return { item, isReady: !why && (isReady || Boolean(waitsFor?.every(isMet))) };
    });
    const again = [...rounds]
      .filter(([id]) => !finishedRounds.has(id))
      .map(([id, feedback]) => {
        const item = inner.tickets
          ? tickets.get(id)
          : listing.open.find((it) => it.item.id === id && !isAnothers(it.item))?.item;
        return { item: roundItem(pulls.get(id) as Pull, feedback, item), isReady: true };
      });
    const open = [...again, ...fresh];
    const inReview = [...pulls.keys()].filter(openPull).length;
    const waiting =
      inReview > 0 ? `Nothing is open, and ${plural(inReview, 'pull request')} in review.` : listing.whyEmpty;
    const trouble = [listing.trouble ?? [], ...board.troubles].flat().join(' ') || undefined;
    return {
      open,
      notices,
      trouble,
      ticked: listing.ticked,
      whyEmpty: open.length === 0 ? waiting : undefined,
    };
  }

  return {
    ...inner,
    delivery: asPullRequest(place.project, pullPlans(board, inner, needs)),
    list,
    notes: (files, item) => [...inner.notes(files, item), note('pull-rules')],
    refresh: (signal) => read(signal).then(() => inner.refresh(signal)),
    take: async (item, signal) => rounds.has(item.id) || inner.take(item, signal),
    filesAfter(files, item, ending, learnings) {
      const after = inner.filesAfter(files, item, ending, learnings);
      // The tick waits for the merge.
      const { [inner.paths[0] ?? '']: _tick, ...rest } = after;
      return ending === 'passed' ? rest : after;
    },
    report(item, outcome) {
      const feedback = rounds.get(item.id);
      if (!feedback) {
        const pull = openPull(item.id) ?? { url: '', state: 'open' as const, isOwed: true };
        return inner.report(item, outcome.kind === 'passed' ? { ...outcome, pull } : outcome);
      }
      if (outcome.kind === 'passed') return void finishedRounds.add(item.id);
      const update = roundComment(item.id, feedback, [
        { text: 'It could not be finished, and needs a person:' },
        { text: outcome.reason },
      ]);
      pullsFile(place).change(({ owed }) => ({ owed: [...owed, update] }));
    },
    async flush(signal) {
      await read(signal);
      if (isTidied) await board.sendUpdates();
      else {
        await board.tidy();
        inner.tickets?.heedPulls([...pulls.values()]);
        tickMerged();
      }
      isTidied = true;
      await inner.flush(signal);
    },
  };
}
