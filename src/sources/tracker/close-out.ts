import { shortHash } from '../../base/text.ts';
import type { ItemOutcome, ItemPull } from '../../queue/source.ts';
import { readWhole } from './ticket-queue.ts';
import { type PendingUpdate, withTaken } from './tracker-file.ts';
import type { Connection } from './updates.ts';

const REMEMBERED = 1000;

/** Makes an update of each pull request that its ticket does not show as it stands. */
export async function enqueuePullUpdates({ service, file }: Connection, pulls: ItemPull[]): Promise<void> {
  for (const pull of pulls) {
    const { taken, owed, settled = [] } = file.load();
    const { id: key, url, state } = pull;
    // One that is still taken was pushed by a run that died before it could say so.
    const isUnreported = state === 'open' && taken.some((it) => it.key === key);
    const ref = refOf(url, state);
    const isOver = state !== 'open' && !settled.includes(`${ref} ${key}`);
    if (!(isUnreported || isOver) || owed.some((it) => it.key === key)) continue;

    const ticket = await readWhole(service, key);
    const wasReopened = state === 'merged' && ticket?.lastMark?.ref === refOf(url, 'closed');
    const isDue = ticket && (isUnreported || wasReopened || ticket.lastMark?.kind === 'review');
    const updates: PendingUpdate[] = [];
    if (isDue) {
      const kind = ({ open: 'review', merged: 'done', closed: 'blocked' } as const)[state];
      const { wording, blocks } = ticket;
      updates.push({
        key,
        ref,
        kind,
        wording,
        blocks,
        statuses: [ticket.state.status],
        outcome: outcomeOf(pull),
      });
    }
    file.change((stored) => ({
      taken: isDue ? withTaken(stored.taken, key) : stored.taken,
      owed: [...stored.owed, ...updates],
      settled: [...settled, ...(isOver ? [`${ref} ${key}`] : [])].slice(-REMEMBERED),
    }));
  }
}

/** The same on every machine, so that it is said once. */
function refOf(url: string, state: ItemPull['state']): string {
  return shortHash(url + state).slice(-12);
}

function outcomeOf({ url, state }: ItemPull): ItemOutcome {
  const account = {
    summary: '',
    evidence: [],
    checks: [],
    decisions: [],
    isReviewed: false,
    startedAtMs: Date.now(),
    spentMs: 0,
  };
  return state === 'closed'
    ? {
        ...account,
        kind: 'blocked',
        reason: 'Its pull request has ended, and the work has not been merged.',
        branch: null,
      }
    : { ...account, kind: 'passed', commit: null, pull: { url, state } };
}
