import { storedAssurance } from '../loop/proof.ts';
import { type Item, type Ledger, type Parked, setGuardedFiles, type Underway } from '../store/ledger.ts';
import { loadLedger, updateLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { digestOf } from '../system/file-digests.ts';
import type { Source } from './source.ts';
import type { SourceFiles } from './source-files.ts';

export type OpenLedger = ReturnType<typeof openLedger>;

/** The ledger of the run under way. An item's ending goes to the source first, so that a crash loses none. */
export function openLedger(place: Place, source: Source, sourceFiles: SourceFiles) {
  const change = (edit: (ledger: Ledger) => unknown): void =>
    updateLedger(place, (stored) => {
      edit(stored as Ledger);
      return stored;
    });
  const remove = (ledger: Ledger, { id }: Item): void => {
    ledger.underway = ledger.underway.filter(({ item }) => item.id !== id);
    delete ledger.reworded?.[id];
    setGuardedFiles(ledger, {});
  };

  return {
    read: () => loadLedger(place) as Ledger,
    change,
    /** Changes `underway`, and writes it down. */
    note(underway: Underway, changes: Partial<Underway> = {}): void {
      const ids = [underway.item.id, changes.item?.id];
      Object.assign(underway, changes);
      change((ledger) => {
        ledger.passed = ledger.passed.filter(({ id }) => !ids.includes(id));
        ledger.parked = ledger.parked.filter(({ id }) => !ids.includes(id));
        ledger.underway = [...ledger.underway.filter(({ item }) => !ids.includes(item.id)), underway];
      });
    },
    advance(underway: Underway, kind: 'working' | 'committing' | 'pushed', commit?: string): void {
      if ('loopId' in underway.stage) this.note(underway, { stage: { ...underway.stage, kind, commit } });
    },
    async markPassed({ item, account, learnings }: Underway, commit: string | null): Promise<void> {
      if (account) source.report(item, { ...account, kind: 'passed', commit });
      await sourceFiles.writeEnding(item, 'passed', learnings);
      const { checks = [], isReviewed = false, excused } = account ?? {};
      change((ledger) => {
        remove(ledger, item);
        ledger.passed.push({
          ...item,
          checks,
          isReviewed,
          ...storedAssurance(checks, account),
          excused,
          commit,
        });
        ledger.isAfterDue ||= commit !== null;
      });
    },
    async markParked({ item, learnings, account }: Underway, parked: Parked): Promise<void> {
      await sourceFiles.writeEnding(item, 'parked', learnings);
      change((ledger) => {
        remove(ledger, item);
        ledger.parked.push({ ...parked, digest: digestOf(item), checks: account?.checks });
      });
    },
    /** It has neither passed nor been parked, and begins afresh if it is taken again. */
    forget: ({ item }: Underway): void => change((ledger) => remove(ledger, item)),
  };
}

/** The item that an earlier run has left in the checkout. Those in copies have been saved. */
export function unsavedItem(ledger: Ledger | undefined): Underway | undefined {
  return ledger?.underway.find(({ stage }) => stage.kind !== 'saved');
}
