import { isDeepStrictEqual } from 'node:util';
import { newMutex } from '../../base/async.ts';
import { oneLine } from '../../base/text.ts';
import type { Emit } from '../../run/events.ts';
import type { Place } from '../../store/place.ts';
import { type PendingPullUpdate, pullsFile } from '../../store/pulls-file.ts';
import { describeError } from '../../system/describe-error.ts';
import { toMarkdown } from '../github/markdown.ts';
import { withServiceRetries } from '../tracker/service-errors.ts';
import { readBody, withStatus } from './body.ts';
import { feedbackOf, readComments, readFeedback } from './feedback.ts';
import { type Forge, openForge, sendPullUpdate } from './forge.ts';
import { readRoundMarker, readStoryMarkers, roundMarker } from './markers.ts';
import { type Pull, pullsIn, type RawPull, readPulls, stateOf } from './pulls.ts';
import type { PushFailure } from './remote.ts';
import { dueFeedback, type Round } from './rounds.ts';

const EARLIER_COMMENTS = 5;

export type PullBoard = ReturnType<typeof pullBoard>;

/** One run's view of a source's pull requests: as they stood at its start, and what it has added. */
export function pullBoard(place: Place, source: string, emit: Emit) {
  const tell = (text: string) => emit({ type: 'notice', text });
  const file = pullsFile(place);
  const troubles = new Set<string>();
  /** By the ids of their items. */
  const pulls = new Map<string, Pull>();
  const rounds = new Map<string, Round>();
  /** The updates that `read` has found, and `tidy` sends. */
  const due: PendingPullUpdate[] = [];
  /** By the id of a reopened story, the address of the pull request that no longer counts for it. */
  const reopenedUrls = new Map<string, string | undefined>();
  /** Until the next run has ticked them, these count as in review. */
  const mergedMeanwhile = new Set<Pull>();
  let forge: Forge | undefined;

  const membersOf = (branch: string) =>
    [...pulls.values()].filter((it) => it.state === 'open' && it.branch === branch);
  /** The first item of each open pull request. */
  const firstMembers = () => {
    const open = [...pulls.values()].filter(({ state }) => state === 'open');
    return [...new Map(open.reverse().map((it) => [it.branch, it])).values()];
  };

  function addPulls(found: Pull[]): void {
    for (const pull of found) if (pull.source === source) pulls.set(pull.id, pull);
  }

  /** A pull request that is yet to be opened counts as open, so that its items are not done again. */
  function addPendingPull({ branch, opens, body }: PendingPullUpdate): void {
    if (!opens) return;
    for (const marker of readStoryMarkers(body).filter((it) => it.source === source))
      pulls.set(marker.id, {
        ...marker,
        title: marker.title ?? opens.title.replace(/^\S+: /, ''),
        branch,
        base: opens.base,
        state: 'open',
        url: `the branch ${branch}`,
        isUnopened: true,
      });
  }

  /** Reports an error and goes on, so that one pull request holds up no other. */
  async function reportingErrors(what: string, action: () => Promise<unknown>): Promise<void> {
    await action().catch((error: unknown) => {
      const text = `${what}, which the next run tries again: ${describeError(error)}`;
      if (!troubles.has(text)) tell(text);
      troubles.add(text);
    });
  }

  // An update whose commit is not on the remote is dropped, so none is sent while its push is under way.
  const withPushLock = newMutex();
  const sendUpdates = () => withPushLock(sendAll);
  const tried = new Set<string>();
  async function sendAll(): Promise<void> {
    for (const update of file.load().owed) {
      if (tried.has(update.body + update.commit) || !forge) continue;
      tried.add(update.body + update.commit);
      const [open, { branch, opens }] = [forge, update];
      await reportingErrors(`${branch} still lacks its ${opens ? 'pull request' : 'comment'}`, async () => {
        const pull = await sendPullUpdate(open, place, update).catch((error: unknown) => {
          addPendingPull(update);
          throw error;
        });
        if (!pull) return;
        addPulls(pullsIn(pull));
        tell(`${opens ? 'In review' : 'Commented on'}: ${pull.html_url}`);
      });
    }
    const inReview = [...pulls.values()]
      .filter((it) => it.state === 'open' || mergedMeanwhile.has(it))
      .map(({ id, url, title }) => ({ source, id, url, title }));
    const stored = file.load().inReview.filter((it) => it.source === source);
    if (!isDeepStrictEqual(stored, inReview))
      file.change((now) => ({
        inReview: [...now.inReview.filter((it) => it.source !== source), ...inReview],
      }));
  }

  async function findRound(opened: Forge, pull: Pull): Promise<void> {
    const members = membersOf(pull.branch) as Round['members'];
    const { owed, answers = [] } = file.load();
    const { rounds: posted, lastAnswer, others } = await readComments(opened.api, pull.raw as RawPull);
    const unposted = owed.filter((it) => it.branch === pull.branch).map((it) => readRoundMarker(it.body));
    const past = [...posted, ...unposted.filter((it) => it !== undefined)];
    const all = await readFeedback(opened, place.project, pull, others);
    for (const { id, text, at } of answers.filter((it) => it.url === pull.url))
      all.push(feedbackOf('review', at, `the user's word on ${id}`, [text]));
    const { feedback, giveUp } = dueFeedback(all, past);
    const acted = all.filter((it) => it.kind === 'review' && it.text && !feedback.includes(it));
    const earlier = [
      ...acted.slice(-EARLIER_COMMENTS).map(({ name, text }) => `${name}: ${text}`),
      ...(lastAnswer ? [`our last comment: ${lastAnswer}`] : []),
    ];
    if (feedback.length > 0)
      rounds.set(pull.id, { members, feedback, earlier: earlier.map((it) => oneLine(it, 1500)) });
    if (!giveUp) return;
    tell(`${pull.url}: ${giveUp}`);
    due.push({ branch: pull.branch, body: `${toMarkdown([{ text: giveUp }])}\n\n${roundMarker([])}` });
  }

  return {
    pulls,
    rounds,
    troubles,
    membersOf,
    firstMembers,
    sendUpdates,
    enqueue: (update: PendingPullUpdate, push: () => Promise<PushFailure | undefined>) =>
      withPushLock(async () => {
        file.change(({ owed }) => ({ owed: [...owed, update] }));
        const failure = await push();
        // A push that was cut off may have got there all the same.
        if (failure && failure.by !== 'network')
          file.change(({ owed }) => ({ owed: owed.filter(({ commit }) => commit !== update.commit) }));
        return failure;
      }),
    forge: () => forge,
    openPull: (id: string) => (pulls.get(id)?.state === 'open' ? pulls.get(id) : undefined),
    /** Asks the forge, and changes nothing there. */
    async read(base: string | undefined, signal?: AbortSignal): Promise<void> {
      const opened = await openForge(place, base, tell, signal);
      const { api, remote } = opened;
      addPulls(await readPulls(api));
      const bases = firstMembers().flatMap((it) => (it.base === remote.base ? [] : it.base));
      if (bases.length > 0) await remote.fetch(...bases);
      for (const { id, url } of file.load().reopened?.filter((it) => it.source === source) ?? []) {
        const pull = pulls.get(id);
        if (pull && pull.state !== 'open' && (url ?? pull.url) === pull.url) pulls.delete(id);
        reopenedUrls.set(id, pulls.has(id) ? undefined : pull?.url);
      }
      for (const { id, isStranded, branch, base, raw } of pulls.values())
        if (isStranded && raw && readStoryMarkers(raw.body)[0]?.id === id && (await remote.tipOf(branch)))
          due.push({ branch, opens: { base, title: raw.title }, body: raw.body ?? '' });
      for (const pull of firstMembers())
        await reportingErrors(`${pull.url} could not be read`, () => findRound(opened, pull));
      for (const update of due) addPendingPull(update);
      forge = opened;
    },
    /** Makes the changes that `read` has found to be due. */
    async tidy(): Promise<void> {
      const { api } = forge as Forge;
      for (const { raw, base, url } of firstMembers())
        if (raw && raw.base.ref !== base)
          await reportingErrors(`${url} could not be moved onto ${base}`, () =>
            withServiceRetries(undefined, () => api.write('PATCH', `/pulls/${raw.number}`, { base })),
          );
      const { answers = [] } = file.load();
      const isOver = (url: string) => [...pulls.values()].some((it) => it.url === url && it.state !== 'open');
      for (const { id, text } of answers.filter(({ url, isTaken, text }) => isOver(url) && !isTaken && text))
        tell(`The pull request of ${id} has ended, so this reached no worker: ${text}`);
      if (due.length + reopenedUrls.size + answers.length > 0)
        file.change(({ owed, answers = [], reopened = [] }) => ({
          owed: [...owed, ...due],
          answers: answers.flatMap((it) => (isOver(it.url) ? [] : { ...it, isTaken: true })),
          reopened: reopened.flatMap((it) => {
            if (it.source !== source || !reopenedUrls.has(it.id)) return it;
            return reopenedUrls.get(it.id) ? { ...it, url: reopenedUrls.get(it.id) } : [];
          }),
        }));
      await sendUpdates();
    },
    /** Looks whether the pull request on `branch` has been merged or closed since the run began. */
    async recheck(branch: string): Promise<void> {
      const number = membersOf(branch).find(({ raw }) => raw)?.raw?.number;
      const raw = number && (await forge?.api.read<RawPull>(`/pulls/${number}`));
      if (!raw) return;
      for (const pull of membersOf(branch)) {
        Object.assign(pull, { raw, state: stateOf(raw) });
        if (pull.state === 'merged') mergedMeanwhile.add(pull);
      }
    },
    /** Writes `statusOf` its items into the body of each open pull request. */
    showStatus: (statusOf: (ids: string[], old: string) => string) =>
      withPushLock(async () => {
        const { api } = forge as Forge;
        for (const { raw, branch, url } of firstMembers()) {
          const status = statusOf(
            membersOf(branch).map(({ id }) => id),
            readBody(raw?.body ?? '').status,
          );
          if (!raw || withStatus(raw.body ?? '', status) === raw.body || tried.has(url + status)) continue;
          await reportingErrors(`${url} could not be brought up to date`, async () => {
            tried.add(url + status);
            // A person may have edited it meanwhile.
            const body = withStatus((await api.read<RawPull>(`/pulls/${raw.number}`)).body ?? '', status);
            await withServiceRetries(undefined, () => api.write('PATCH', `/pulls/${raw.number}`, { body }));
            tried.delete(url + status);
            for (const pull of membersOf(branch)) pull.raw = { ...raw, body };
          });
        }
      }),
  };
}
