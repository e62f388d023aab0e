import { plainText, plural } from '../../base/text.ts';
import { bullets, note } from '../../prompt/template.ts';
import type { SourceWithDelivery } from '../../queue/context.ts';
import type { Files, Listing, Source } from '../../queue/source.ts';
import { readFiles, writeFiles } from '../../queue/source-files.ts';
import type { Emit } from '../../run/events.ts';
import type { Item } from '../../store/ledger.ts';
import { type ParkedItem, parkedIn } from '../../store/parked-file.ts';
import type { Place } from '../../store/place.ts';
import { pullsFile } from '../../store/pulls-file.ts';
import { attempt } from '../../system/files.ts';
import { redact } from '../../system/secrets.ts';

import { pullBoard } from './board.ts';
import { asPullRequest } from './delivery.ts';
import { assertMayOpenPulls, type Forge } from './forge.ts';
import { groupsOf } from './groups.ts';
import { digestOf } from './markers.ts';
import { FOLLOW_UP, type Links, pullPlans } from './plans.ts';
import { isPullOf } from './pulls.ts';
import { roundComment, roundItem } from './rounds.ts';
import { statusText } from './status.ts';

/** More items would fill a pull request's body with their markers alone. */
const MAX_MEMBERS = 100;

/** A source whose items go to pull requests: those in review are left out, and those with feedback come again. */
export function withPullRequests(place: Place, inner: Source, emit: Emit): SourceWithDelivery {
  const board = pullBoard(place, inner.id, emit);
  const { pulls, rounds, openPull } = board;
  const ownFiles = () => readFiles(place.project, inner.paths);
  /** A tracker keeps the end of a pull request in its ticket. In a file, an id may have been used again. */
  const endedPull = (item: Item) => {
    const pull = inner.tickets || openPull(item.id) ? undefined : pulls.get(item.id);
    // A story whose pull request was closed is done again once its title has changed.
    return pull && (pull.state === 'merged' ? isPullOf(pull, item) : pull.digest === digestOf(item.title))
      ? pull
      : undefined;
  };
  const isIdReused = (item: Item) => {
    const pull = inner.tickets ? undefined : openPull(item.id);
    return pull !== undefined && !isPullOf(pull, item);
  };
  const updatePulls = () =>
    inner.tickets?.updatePulls([...pulls.values()].filter(({ digest }) => digest !== FOLLOW_UP));
  /** The current text of the tickets that have a round of feedback. */
  const tickets = new Map<string, Item | undefined>();
  /** As last listed: the files, by item those that it builds on, their groups, and the items that are yet to be done. */
  let lastFiles: Files = {};
  const needs = new Map<string, string[]>();
  let groups = groupsOf(needs);
  let toDo: Item[] = [];
  const links: Links = {
    needsOf: (id) => needs.get(id) ?? [],
    groupOf: (id) => groups.get(id) ?? [id],
    requestOf: (item) => inner.requestOf?.(lastFiles, item) ?? '',
  };
  const finishedRounds = new Set<string>();
  let isTidied = false;
  let accessCheck: Promise<void> | undefined;

  async function read(signal?: AbortSignal): Promise<void> {
    if (board.forge()) return;
    await board.read(inner.list(ownFiles()).branch, signal);
    updatePulls();
    for (const { id, digest } of [...rounds.values()].flatMap(({ members }) => members))
      if (digest !== FOLLOW_UP) tickets.set(id, await inner.tickets?.read(id, signal));
  }

  /** Before the run has taken the files over, so the ticks count as the user's own. */
  function tickMerged(): void {
    const [path = ''] = inner.paths;
    for (const { item } of inner.list(ownFiles()).open) {
      if (endedPull(item)?.state !== 'merged') continue;
      writeFiles(place.project, { [path]: inner.filesAfter(ownFiles(), item, 'passed', [])[path] });
      emit({ type: 'notice', text: `${item.id} has been merged, and is ticked in ${path}.` });
    }
  }

  /** Why only a person can have a story go on, if so. */
  function whyNeedsPerson(item: Item, parked: ParkedItem[]): string | undefined {
    const { id } = item;
    const ended = endedPull(item);
    if (ended) {
      const fate = ended.isStranded ? 'merged into a branch that leads nowhere' : 'closed without a merge';
      return `${ended.url} was ${fate}. \`omk-ralph story edit ${id} --reopen\` has it done again`;
    }
    if (isIdReused(item))
      return `${openPull(id)?.branch} has the pull request of another story. Give this one another id`;
    if (!inner.tickets && parked.some((it) => it.id === id && it.needsPerson && !it.isDue))
      return `its push was refused. Once that is put right, \`omk-ralph story retry ${id}\` pushes its work`;
    const joined = links.needsOf(id).flatMap((it) => openPull(it) ?? []);
    const full = joined.find(({ branch }) => board.membersOf(branch).length >= MAX_MEMBERS);
    return full && `${full.url} is full, with ${MAX_MEMBERS} stories. Merge that`;
  }

  function list(files: Files): Listing {
    const listing = inner.list(files);
    const notices = [...(listing.notices ?? [])];
    const unmerged = listing.open.filter(({ item }) => endedPull(item)?.state !== 'merged');
    const isDone = (item: Item) => openPull(item.id) && !isIdReused(item);
    const undone = unmerged.filter(({ item }) => !isDone(item));
    // A ticket is listed only until it has passed.
    if (!inner.tickets) needs.clear();
    for (const { item, waitsFor = [] } of unmerged) needs.set(item.id, waitsFor);
    [lastFiles, groups, toDo] = [files, groupsOf(needs), undone.map(({ item }) => item)];

    const unmet = new Set(toDo.map(({ id }) => id));
    const isMet = (id: string) => !unmet.has(id) && pulls.has(id) && pulls.get(id)?.state !== 'closed';
    const parked = parkedIn(place, inner.name);
    const fresh = undone.map(({ item, isReady, waitsFor }) => {
      const why = whyNeedsPerson(item, parked);
      if (why) notices.push(`${item.id} is left for a person: ${why}.`);
      return { item, isReady: !why && (isReady || Boolean(waitsFor?.every(isMet))) };
    });
    const originals = inner.tickets
      ? tickets
      : new Map(listing.open.flatMap(({ item }) => (isIdReused(item) ? [] : [[item.id, item] as const])));
    const again = [...rounds]
      .filter(([id]) => !finishedRounds.has(id))
      .map(([, round]) => ({ item: roundItem(round, originals), isReady: true }));
    const open = [...again, ...fresh];
    const inReview = board.firstMembers().length;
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
    delivery: asPullRequest(place.project, pullPlans(board, inner, links)),
    list,
    notes(files, item) {
      const { earlier = [] } = rounds.get(item.id) ?? {};
      const recalled =
        earlier.length > 0 ? [note('pull-earlier', { items: redact(plainText(bullets(earlier))) })] : [];
      return [...inner.notes(files, item), note('pull-rules'), ...recalled];
    },
    refresh: (signal) => read(signal).then(() => inner.refresh(signal)),
    async take(item, signal) {
      if (rounds.has(item.id)) return true;
      accessCheck ??= assertMayOpenPulls(board.forge() as Forge);
      await accessCheck;
      return inner.take(item, signal);
    },
    filesAfter(files, item, ending, learnings) {
      const after = inner.filesAfter(files, item, ending, learnings);
      // The tick waits for the merge.
      const { [inner.paths[0] ?? '']: _tick, ...rest } = after;
      return ending === 'passed' ? rest : after;
    },
    report(item, outcome) {
      const round = rounds.get(item.id);
      if (!round) {
        const { url = '', isUnopened = !url } = openPull(item.id) ?? {};
        const pull = { url, state: 'open' as const, isUnopened };
        return inner.report(item, outcome.kind === 'passed' ? { ...outcome, pull } : outcome);
      }
      if (outcome.kind === 'passed') return void finishedRounds.add(item.id);
      const blocks = [
        { text: 'It could not be finished, and needs a person:' },
        { text: outcome.reason },
        { text: 'Answer in a comment here.' },
      ];
      const update = { branch: round.members[0].branch, body: roundComment(round, blocks, true) };
      pullsFile(place).change(({ owed }) => ({ owed: [...owed, update] }));
    },
    async flush(signal) {
      await read(signal);
      if (isTidied) await board.sendUpdates();
      else {
        await board.tidy();
        updatePulls();
        tickMerged();
      }
      isTidied = true;
      attempt(() => list(ownFiles()));
      const parked = parkedIn(place, inner.name);
      await board.showStatus((ids, old) => {
        const group = new Set([...new Set(ids.map(links.groupOf))].flat());
        const rest = toDo.filter(({ id }) => group.has(id) && !openPull(id));
        return statusText(rest, parked, inner.tickets && { old, isSettled: (id) => pulls.has(id) });
      });
      await inner.flush(signal);
    },
  };
}
