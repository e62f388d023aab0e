import { isDeepStrictEqual } from 'node:util';
import { newMutex } from '../../base/async.ts';
import type { Emit } from '../../run/events.ts';
import type { Place } from '../../store/place.ts';
import { type PendingPullUpdate, pullsFile } from '../../store/pulls-file.ts';
import { describeError } from '../../system/describe-error.ts';
import { toMarkdown } from '../github/markdown.ts';
import { persistently } from '../tracker/service-errors.ts';
import { type Feedback, readFeedback, readRounds, roundMarker } from './feedback.ts';
import { type Forge, openForge, sendPullUpdate } from './forge.ts';
import { type Pull, readMarker, readPulls } from './pulls.ts';

const MAX_ROUNDS = 3;

export type PullBoard = ReturnType<typeof pullBoard>;

/** One run's view of a source's pull requests: as they stood at its start, and those that it has added. */
export function pullBoard(place: Place, source: string, emit: Emit) {
  const tell = (text: string) => emit({ type: 'notice', text });
  const file = pullsFile(place);
  const troubles = new Set<string>();
  /** By the ids of their items. */
  const pulls = new Map<string, Pull>();
  /** What each pull request's next round is to act on. */
  const rounds = new Map<string, Feedback[]>();
  /** The branches of other sources' open pull requests. */
  const taken = new Set<string>();
  const spent: Pull[] = [];
  let forge: Forge | undefined;

  /** The nearest branch below a pull request that has not been merged. */
  function trueBase(pull: Pull, all: Pull[], depth = 0): string {
    const below = all.find(({ branch, state }) => branch === pull.base && state === 'merged');
    return below && depth < all.length ? trueBase(below, all, depth + 1) : pull.base;
  }
  const retargets: Pull[] = [];
  const isLive = ({ state, isAbsorbed }: Pull) => state === 'open' && !isAbsorbed;

  function noteOpened({ branch, opens, body }: PendingPullUpdate, url?: string): void {
    const marker = readMarker(body);
    if (opens && marker?.source === source)
      pulls.set(opens.id, {
        ...marker,
        ...opens,
        branch,
        state: 'open',
        url: url ?? `the branch ${branch}`,
        isOwed: !url,
      });
  }

  async function complainOf(what: string, action: () => Promise<unknown>): Promise<void> {
    await action().catch((error: unknown) => {
      const text = `${what}, which the next run tries again: ${describeError(error)}`;
      troubles.add(text);
      tell(text);
    });
  }

  // An update whose commit is not on the remote is dropped, so none is sent while its push is under way.
  const inTurn = newMutex();
  const sendUpdates = () => inTurn(sendAll);
  const tried = new Set<string>();
  async function sendAll(): Promise<void> {
    for (const update of file.load().owed) {
      if (tried.has(update.body + update.commit) || !forge) continue;
      tried.add(update.body + update.commit);
      const [open, { branch, opens }] = [forge, update];
      await complainOf(`${branch} still lacks its ${opens ? 'pull request' : 'comment'}`, async () => {
        const pull = await sendPullUpdate(open, place, update).catch((error: unknown) => {
          noteOpened(update);
          throw error;
        });
        if (pull) noteOpened(update, pull.html_url);
        if (pull) tell(`${opens ? 'In review' : 'Commented on'}: ${pull.html_url}`);
      });
    }
    const inReview = [...pulls.values()]
      .filter(({ state }) => state === 'open')
      .map(({ id, url, title }) => ({ source, id, url, title: title.replace(/^\S+: /, '') }));
    if (
      isDeepStrictEqual(
        file.load().inReview.filter((it) => it.source === source),
        inReview,
      )
    )
      return;
    file.change((stored) => ({
      inReview: [...stored.inReview.filter((it) => it.source !== source), ...inReview],
    }));
  }

  return {
    pulls,
    rounds,
    taken,
    troubles,
    sendUpdates,
    enqueue: <T>(update: PendingPullUpdate, push: () => Promise<T>) =>
      inTurn(() => {
        file.change(({ owed }) => ({ owed: [...owed, update] }));
        return push();
      }),
    forge: () => forge,
    openPull: (id: string) => (pulls.get(id)?.state === 'open' ? pulls.get(id) : undefined),
    /** Asks the forge, and changes nothing there. */
    async read(base: string | undefined, signal?: AbortSignal): Promise<void> {
      const opened = await openForge(place, base, tell, signal);
      const { api, remote } = opened;
      const all = await readPulls(api);
      for (const pull of all) {
        if (pull.source === source) pulls.set(pull.id, pull);
        else if (pull.state === 'open') taken.add(pull.branch);
      }
      const live = [...pulls.values()].filter(isLive);
      for (const pull of live.filter((it) => trueBase(it, all) !== it.base)) {
        pull.base = trueBase(pull, all);
        retargets.push(pull);
      }
      const otherBases = live
        .map(({ base }) => base)
        .filter((it) => it !== remote.base && !it.startsWith('ralph/'));
      if (otherBases.length > 0) await remote.fetch(...otherBases);

      const isOwed = ({ key }: Feedback) => file.load().owed.some(({ body }) => body.includes(key));
      for (const pull of live) {
        const feedback = await readFeedback(api, remote, place.project, pull);
        const past = feedback.length > 0 ? await readRounds(api, pull.number ?? 0) : [];
        const fresh = feedback.filter((it) => !past.flat().includes(it.key) && !isOwed(it));
        const hasSaidSo = past.some((keys) => keys.length === 0);
        if (fresh.length > 0 && past.length < MAX_ROUNDS) rounds.set(pull.id, fresh);
        else if (fresh.length > 0 && !hasSaidSo) spent.push(pull);
      }
      forge = opened;
    },
    /** Makes the changes that `read` has found to be due. */
    async tidy(): Promise<void> {
      const { api } = forge as Forge;
      for (const { number, base, url } of retargets.splice(0))
        await complainOf(`${url} could not be moved onto ${base}`, () =>
          persistently(undefined, () => api.write('PATCH', `/pulls/${number}`, { base })),
        );
      const text = `There is new feedback, but this has had its ${MAX_ROUNDS} rounds. It needs a person.`;
      for (const { branch, url } of spent.splice(0)) {
        tell(`${url}: ${text}`);
        const body = `${toMarkdown([{ text }])}\n\n${roundMarker([])}`;
        file.change(({ owed }) => ({ owed: [...owed, { branch, body }] }));
      }
      await sendUpdates();
    },
  };
}
