import { basename } from 'node:path';
import type { Emit } from '../run/events.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Item, Ledger, Parked, Underway } from '../store/ledger.ts';
import { loadLedger, updateLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { digestOf } from '../system/file-digests.ts';
import { guardedFiles, runningWith, writeFiles } from './guarded-files.ts';
import type { Files, ItemEnding, Listing, Source } from './source.ts';

export type OpenLedger = ReturnType<typeof openLedger>;

/** The ledger of the run under way, and the project's files that must agree with it. */
export function openLedger(place: Place, source: Source, emit: Emit) {
  const read = () => loadLedger(place) as Ledger;
  const change = (edit: (ledger: Ledger) => unknown): void =>
    updateLedger(place, (stored) => {
      edit(stored as Ledger);
      return stored;
    });
  const files = (): Files => guardedFiles(read());
  const filesAfter = (ledger: Ledger, item: Item, ending: ItemEnding): Files => {
    const before = guardedFiles(ledger);
    const learnings = ledger.underway.find((it) => it.item.id === item.id)?.learnings ?? [];
    return { ...before, ...source.filesAfter(before, item, ending, learnings) };
  };

  /** The ledger is written first: after a crash in between, the files are made to agree with it. */
  const endItem = (item: Item, ending: ItemEnding, also?: (ledger: Ledger) => unknown): void => {
    change((ledger) => {
      ledger.stage = runningWith(filesAfter(ledger, item, ending));
      ledger.underway = ledger.underway.filter((it) => it.item.id !== item.id);
      also?.(ledger);
    });
    change((ledger) => writeFiles(place.project, guardedFiles(ledger)));
  };

  return {
    read,
    change,
    files,
    list: (): Listing => source.list(files()),
    /** The source's files as they will be if `item` passes. */
    filesIfPassed: (item: Item): Files => filesAfter(read(), item, 'passed'),
    /** Undoes what anyone but us has done to the guarded files in the project, keeping a copy. */
    async guard(): Promise<void> {
      change((ledger) => {
        for (const [path, bytes] of Object.entries(writeFiles(place.project, guardedFiles(ledger)))) {
          const copy = bytes && keepFile(place, 'logs', `undone-${basename(path)}`, bytes);
          const text = `A change to ${path} was undone${copy ? `; it is kept in ${copy}` : ''}.`;
          emit({ type: 'notice', text });
        }
      });
    },
    /** Changes `underway`, and writes it down. */
    note(underway: Underway, changes: Partial<Underway> = {}): void {
      Object.assign(underway, changes);
      change((ledger) => {
        ledger.passed = ledger.passed.filter(({ id }) => id !== underway.item.id);
        ledger.underway = [...ledger.underway.filter(({ item }) => item.id !== underway.item.id), underway];
      });
    },
    passed({ item, account }: Underway, commit: string | null): void {
      if (account) source.report(item, { ...account, kind: 'passed', commit });
      endItem(item, 'passed', (ledger) => {
        const { checks = [], isReviewed = false, proof, caveats, excused } = account ?? {};
        ledger.passed.push({ ...item, checks, isReviewed, proof, caveats, excused, commit });
        ledger.isAfterDue ||= commit !== null;
      });
    },
    /** Without `parked`, the item is only put down, and may be taken up again. */
    putDown(item: Item, parked?: Parked): void {
      endItem(
        item,
        'parked',
        (ledger) => parked && ledger.parked.push({ ...parked, digest: digestOf(item) }),
      );
    },
    regressed: (item: Item) => endItem(item, 'regressed'),
  };
}
