import { listSome } from '../base/text.ts';
import { isCode } from '../proof/test-files.ts';
import type { Ledger } from '../store/ledger.ts';
import type { ItemContext, QueueContext } from './queue-run.ts';
import { type Change, parentsOf, pathsOf, type Standing, stampsOf } from './standing.ts';

// An item's work is what changes while its agent is at work. Whatever changes at another time, as when a check
// builds something, is left out: it is neither committed nor parked.

/** What a check that rewrites it has built, and not formatted: a report, a log or an object file. */
const PRODUCT =
  /(^|\/)(\.?coverage|junit|lcov|cover|test-results)\b[^/]*(\/|$)|\.(log|out|o|a|so|dll|exe|bin|class|jar|pyc|wasm|tsbuildinfo)$/;
const isProduct = (path: string) => PRODUCT.test(path) && !isCode(path);

/** A file stays out until it is written again, and an untracked one until it has been added to git too. */
export function leftOutKeys(change: Change): string[] {
  return [stampKey(change), ...(change.kind === 'untracked' ? [change.path] : [])];
}

/** The changes that are neither spared nor left out. */
export function countedChanges(
  changes: Change[],
  ledger: Partial<Pick<Ledger, 'spared' | 'leftOut'>>,
): Change[] {
  const isSpared = within(ledger.spared ?? []);
  const leftOut = new Set(ledger.leftOut);
  return changes.filter(
    (change) => !isSpared(change.path) && !leftOutKeys(change).some((key) => leftOut.has(key)),
  );
}

/** Leaves `changes` out, and says so for each file once. */
export function leaveOut({ ledger, emit }: QueueContext, changes: Change[]): void {
  const { spared, leftOut = [] } = ledger.read();
  const [keys, said] = [new Set(leftOut), new Set(leftOut.map((key) => key.split('\0')[0]))];
  const fresh = countedChanges(changes, { spared }).filter(
    (it) => !leftOutKeys(it).every((key) => keys.has(key)),
  );
  if (fresh.length === 0) return;
  ledger.change((stored) =>
    Object.assign(stored, { leftOut: [...new Set([...keys, ...fresh.flatMap(leftOutKeys)])] }),
  );
  const unsaid = pathsOf(fresh).filter((path) => !said.has(path));
  const text = `Left out of every commit, as no part of a story's work: ${listSome(unsaid, 10)}. If a check builds them, add them to .gitignore.`;
  if (unsaid.length > 0) emit({ type: 'notice', text });
}

/** What the agent has written, when its work phase has just ended. That includes files that are left out. */
export function writtenIn({ ledger, underway }: ItemContext, { changes }: Standing): Change[] {
  const { spared, leftOut = [] } = ledger.read();
  return countedChanges(changes, {
    spared: underway.spared ?? spared,
    leftOut: leftOut.filter((key) => key.includes('\0')),
  });
}

/** The item's work among the changes. Whatever the agent has not handed in is left out from now on. */
export function workIn(context: ItemContext, { changes }: Standing): Change[] {
  const { ledger, underway, handedIn = [] } = context;
  if (underway.files) {
    const [known, leftOut] = [new Set(underway.files), new Set(ledger.read().leftOut)];
    const stamps = stampsOf(handedIn);
    // The agent has run the checks too, and now they have built the file again.
    const isRebuilt = ({ path, stamp, kind }: Change) =>
      (stamps.get(path) ?? stamp) !== stamp &&
      (leftOut.has(path) || (kind === 'untracked' && isProduct(path)));
    leaveOut(
      context,
      changes.filter((change) => !known.has(change.path) || isRebuilt(change)),
    );
  }
  const stored = ledger.read();
  return countedChanges(changes, { ...stored, spared: underway.spared ?? stored.spared });
}

/** The changes that would be work, had they not been set apart when the work began. */
export function sparedChanges({ ledger, underway }: ItemContext, { changes }: Standing): string[] {
  return pathsOf(changes).filter(within(underway.spared ?? ledger.read().spared));
}

/** The untracked files that are left out, for the agent to know. */
export function leftOutFiles({ leftOut = [] }: Ledger): string[] {
  return leftOut.filter((key) => !key.includes('\0'));
}

function stampKey({ path, stamp }: Change): string {
  return `${path}\0${stamp}`;
}

/** Whether a path is one of `entries`, or lies in one that ends in a slash. */
function within(entries: string[]): (path: string) => boolean {
  const set = new Set(entries);
  return (path) => set.has(path) || parentsOf(path).some((parent) => set.has(`${parent}/`));
}
