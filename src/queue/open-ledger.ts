import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { storedAssurance } from '../loop/proof.ts';
import type { Emit } from '../run/events.ts';
import { keepFile } from '../store/kept-files.ts';
import type { Item, Ledger, Parked, Underway } from '../store/ledger.ts';
import { loadLedger, updateLedger } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { digestOf } from '../system/file-digests.ts';
import { attempt } from '../system/files.ts';
import { differsOnlyInLayout, guardedFiles, readFiles, runningWith, writeFiles } from './guarded-files.ts';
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
  const tickedIn = (files: Files) => attempt(() => source.list(files).ticked);
  const termsIn = (files: Files) =>
    attempt(() => source.list(files).open.map(({ item, isReady }) => [item.id, item.verify, isReady]));
  const filesAfter = (ledger: Ledger, item: Item, ending: ItemEnding): Files => {
    const before = guardedFiles(ledger);
    if (ending === 'passed' && tickedIn(before)?.includes(item.id)) return before;
    const learnings = ledger.underway.find((it) => it.item.id === item.id)?.learnings ?? [];
    return { ...before, ...source.filesAfter(before, item, ending, learnings) };
  };

  let holdsFiles = true;
  const write = (files: Files): Files => (holdsFiles ? writeFiles(place.project, files) : {});
  const conceded: string[] = [];
  /** Where a formatter has laid out anew a file that `folder` was `given`, that is the run's copy from now on. */
  const takeLayout = (folder: string, given: Files): void =>
    change((ledger) => {
      const ours = guardedFiles(ledger);
      for (const [path, bytes] of Object.entries(readFiles(folder, Object.keys(given)))) {
        if (isDeepStrictEqual(bytes, given[path]) || !differsOnlyInLayout(path, bytes, ours[path])) continue;
        // In Markdown, an indent makes a story a step of another.
        if (!isDeepStrictEqual(termsIn({ ...ours, [path]: bytes }), termsIn(ours))) continue;
        ours[path] = bytes;
        write({ [path]: bytes });
      }
      ledger.stage = runningWith(ours);
    });

  /** The files are written first: after a crash in between, a tick that the ledger lacks is taken away again. */
  const endItem = (item: Item, ending: ItemEnding, also?: (ledger: Ledger) => unknown): void =>
    change((ledger) => {
      ledger.stage = runningWith(filesAfter(ledger, item, ending));
      write(guardedFiles(ledger));
      ledger.underway = ledger.underway.filter((it) => it.item.id !== item.id);
      also?.(ledger);
    });

  return {
    read,
    change,
    files,
    list: (): Listing => source.list(files()),
    /** The source's files as they will be if `item` passes. */
    filesIfPassed: (item: Item): Files => filesAfter(read(), item, 'passed'),
    /** The project's folder shows another branch now, so its files are no longer written. */
    letGo(): void {
      holdsFiles = false;
    },
    /** Someone other than the agent has changed these, so `guard` leaves them. */
    concede(paths: string[]): void {
      conceded.push(...paths);
    },
    takeLayout,
    /** Undoes what the agent has done to the guarded files in the project, keeping a copy. A new layout may stay. */
    guard(): void {
      const guarded = (ledger: Ledger) =>
        Object.fromEntries(Object.entries(guardedFiles(ledger)).filter(([path]) => !conceded.includes(path)));
      const ours = guarded(read());
      if (!holdsFiles || isDeepStrictEqual(readFiles(place.project, Object.keys(ours)), ours)) return;
      takeLayout(place.project, ours);
      change((ledger) => {
        for (const [path, bytes] of Object.entries(write(guarded(ledger)))) {
          const copy = bytes && keepFile(place, 'logs', `undone-${basename(path)}`, bytes);
          emit({
            type: 'notice',
            text: `A change to ${path} was undone${copy ? `; it is kept in ${copy}` : ''}.`,
          });
        }
      });
    },
    /** A `git clean` takes the files that were never committed. */
    restoreMissing(): void {
      for (const [path, bytes] of Object.entries(files())) {
        if (!holdsFiles || !bytes || conceded.includes(path) || existsSync(join(place.project, path)))
          continue;
        write({ [path]: bytes });
        emit({ type: 'notice', text: `${path} had been removed, and was put back.` });
      }
    },
    /** Takes the project's files as the user's word, except for a tick that we did not give and that is not `proven` by a commit. */
    adopt(proven?: string[]): void {
      if (!holdsFiles) return;
      change((ledger) => {
        const ours = guardedFiles(ledger);
        let theirs = readFiles(place.project, Object.keys(ours));
        const edited = Object.keys(ours).filter(
          (path) => theirs[path] && !isDeepStrictEqual(theirs[path], ours[path]),
        );
        if (edited.length > 0)
          emit({ type: 'notice', text: `Going on with ${edited.join(' and ')} as changed.` });
        const ticked = tickedIn(theirs) ?? [];
        const open = attempt(() => source.list(ours).open.map(({ item }) => item)) ?? [];
        const landed = proven ? ledger.passed.filter(({ commit }) => commit) : [];
        for (const item of [...open, ...landed].filter(
          ({ id }) => ticked.includes(id) && !proven?.includes(id),
        )) {
          theirs = { ...theirs, ...source.filesAfter(theirs, item, 'regressed', []) };
          emit({
            type: 'notice',
            text: `The tick on ${item.id} was taken away, as no commit on the branch has it.`,
          });
        }
        write(theirs);
        ledger.stage = runningWith(theirs);
      });
    },
    /** Changes `underway`, and writes it down. */
    note(underway: Underway, changes: Partial<Underway> = {}): void {
      Object.assign(underway, changes);
      change((ledger) => {
        ledger.passed = ledger.passed.filter(({ id }) => id !== underway.item.id);
        ledger.parked = ledger.parked.filter(({ id }) => id !== underway.item.id);
        ledger.underway = [...ledger.underway.filter(({ item }) => item.id !== underway.item.id), underway];
      });
    },
    passed({ item, account }: Underway, commit: string | null): void {
      if (account) source.report(item, { ...account, kind: 'passed', commit });
      endItem(item, 'passed', (ledger) => {
        const { checks = [], isReviewed = false, excused } = account ?? {};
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
