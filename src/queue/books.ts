import { basename } from 'node:path';
import type { Learning } from '../loop/learnings.ts';
import type { Emit } from '../run/events.ts';
import { keepFile } from '../store/kept-files.ts';
import {
  type Item,
  type Ledger,
  loadLedger,
  type Parked,
  type Underway,
  updateLedger,
} from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { pack, unpack, writeFiles } from './guarded-files.ts';
import type { Files, Source } from './source.ts';

export type Books = ReturnType<typeof keepBooks>;
type ItemEnding = Parameters<Source['ended']>[2];

/** The ledger of the run under way, and the project's files that must agree with it. */
export function keepBooks(place: Place, source: Source, emit: Emit) {
  const read = () => loadLedger(place) as Ledger;
  const change = (edit: (ledger: Ledger) => void): void =>
    updateLedger(place, (stored) => {
      const ledger = stored as Ledger;
      edit(ledger);
      return ledger;
    });
  const files = (): Files => unpack(read().files);
  const filesAfter = (ledger: Ledger, item: Item, ending: ItemEnding): Files => {
    const before = unpack(ledger.files);
    return { ...before, ...source.ended(before, item, ending, learningsOf(ledger, item)) };
  };

  /** The ledger is written first: after a crash in between, the files are made to agree with it. */
  const end = (item: Item, ending: ItemEnding, note: (ledger: Ledger) => void): void => {
    change((ledger) => {
      ledger.files = pack(filesAfter(ledger, item, ending));
      ledger.underway = ledger.underway.filter((it) => it.item.id !== item.id);
      note(ledger);
    });
    change((ledger) => writeFiles(place.project, unpack(ledger.files)));
  };

  return {
    read,
    change,
    files,
    /** The source's files as they will be if `item` passes. */
    filesIfPassed: (item: Item): Files => filesAfter(read(), item, 'passed'),
    /** Undoes what anyone but us has done to the guarded files in the project, keeping a copy. */
    guard(): void {
      change((ledger) => {
        for (const [path, bytes] of Object.entries(writeFiles(place.project, unpack(ledger.files)))) {
          const copy = bytes && keepFile(place, 'logs', `undone-${basename(path)}`, bytes);
          emit({
            type: 'notice',
            text: `A change to ${path} was undone${copy ? `; it is kept in ${copy}` : ''}.`,
          });
        }
      });
    },
    note(underway: Underway): void {
      change((ledger) => {
        ledger.passed = ledger.passed.filter(({ id }) => id !== underway.item.id);
        ledger.underway = [...ledger.underway.filter(({ item }) => item.id !== underway.item.id), underway];
      });
    },
    passed(item: Item, commit: string | null): void {
      const account = read().underway.find((it) => it.item.id === item.id)?.account;
      if (account) source.remote?.owe(item, { ...account, kind: 'passed', commit });
      end(item, 'passed', (ledger) => {
        ledger.passed.push(item);
        ledger.isAfterDue ||= commit !== null;
      });
    },
    /** Without `parked`, the item is only put down, and may be taken up again. */
    putDown: (item: Item, parked?: Parked) =>
      end(item, 'parked', (ledger) => parked && ledger.parked.push(parked)),
    regressed: (item: Item) => end(item, 'regressed', () => {}),
  };
}

function learningsOf({ underway }: Ledger, { id }: Item): Learning[] {
  return underway.find(({ item }) => item.id === id)?.learnings ?? [];
}
