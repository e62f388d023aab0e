import { SETTINGS_PATH } from '../../base/paths.ts';
import { readLearnings } from '../../loop/learnings.ts';
import { assuranceOf } from '../../loop/proof.ts';
import { note } from '../../prompt/template.ts';
import type { KnownRuns } from '../../proof/baseline.ts';
import { failureKeys } from '../../proof/test-results.ts';
import type { Assignment } from '../../run/context.ts';
import { readLoop, transact } from '../../store/transaction.ts';
import { closeWorkPhase, openWorkPhase } from '../changes.ts';
import type { ItemRun } from '../context.ts';
import { findParked } from '../parking/parked-items.ts';
import { restoreSavedWork } from '../parking/saved-work.ts';
import type { AccountFor } from './account.ts';
import { followEdits } from './edits.ts';

/** What the queue does around each step of an item's loop. */
export function assignmentFor(run: ItemRun, knownRuns: KnownRuns, accountFor: AccountFor): Assignment {
  const { ledger, source, underway, workspace, delivery } = run;
  const { id, title } = underway.item;
  const ownChecks = () => underway.item.verify.filter((command) => !underway.item.shared?.includes(command));
  const history = historyNotes(run);
  let [lastReport, isFirstPhase] = ['', true];
  const assignment: Assignment = {
    id,
    title,
    job: run.job,
    maxAttempts: run.request.queue.maxAttempts,
    ownFiles: source.paths,
    ownChecks,
    knownRuns,
    budget: run.budget,
    notes: () => [
      ...source.notes(run.sourceFiles.read(), underway.item),
      ...workspace.notes,
      ...history,
      ...(underway.resumes?.notes ?? []),
      ...formatterNote(run),
    ],
    forReview: async () => (await delivery.forReview?.(run)) ?? { notes: [] },
    async afterBaseline(signal) {
      const baseline = (await Promise.all(knownRuns.values())).filter(
        (it) => !ownChecks().includes(it.command),
      );
      await workspace.vetBaseline(baseline, underway.start?.base, signal);
      if (underway.workspace)
        ledger.note(underway, { workspace: { ...underway.workspace, workBeganAtMs: Date.now() } });
      const isWhole = await restoreSavedWork(run);
      // A claim that was waiting to be judged when the last run stopped needs no further work phase.
      const claim = isWhole && underway.carried?.claim;
      if (claim)
        await transact(
          workspace.place,
          ({ loop, publish }) => loop && publish({ ...loop, state: { ...loop.state, ...claim } }),
        );
      if (underway.carried) ledger.note(underway, { carried: undefined });
    },
    async beforeWork() {
      await openWorkPhase(run, isFirstPhase);
      isFirstPhase = false;
    },
    async afterWork(loop) {
      await workspace.reclaim(underway);
      await closeWorkPhase(run);
      assignment.objection = (await followEdits(run)) ?? (await delivery.objection?.(run));
      const report = JSON.stringify(loop.state.learnings ?? []);
      const { kept, dropped } = readLearnings(report === lastReport ? [] : loop.state.learnings);
      lastReport = report;
      for (const text of dropped)
        run.emit({
          type: 'notice',
          story: id,
          text: `A learning says too little, and was dropped: "${text}"`,
        });
      const fresh = kept.filter(({ text }) => !underway.learnings.some((old) => old.text === text));
      ledger.note(underway, { account: accountFor(loop), learnings: [...underway.learnings, ...fresh] });
    },
    async deliver(loop, checks, signal, review) {
      await workspace.reclaim(underway);
      const edited = await followEdits(run);
      if (edited) return edited;
      const { runs = [], receipt } = checks ?? {};
      const excused = Object.fromEntries(
        runs.filter((it) => it.failure).map((it) => [it.command, failureKeys(it.tests)]),
      );
      // The delivery writes it down.
      underway.account = {
        ...accountFor(loop),
        ...assuranceOf({ ...loop, review: review ?? loop.review }, receipt),
        excused,
        assessment: review?.assessment,
      };
      return delivery.deliver(run, runs, signal);
    },
  };
  return assignment;
}

/** Why the item was parked or reopened, if it was. */
function historyNotes(run: ItemRun): string[] {
  const parked = findParked(run, run.underway.item);
  if (!parked || parked.isUnfinished) return [];
  if (!parked.isReopened) return [note('parked-before', { reason: parked.reason })];
  const work = parked.landed
    ? `\`git show ${parked.landed}\` has that work.`
    : 'That work is in this folder.';
  return [note('reopened', { work, reason: parked.reason, output: parked.failure?.output_tail ?? '' })];
}

function formatterNote({ source, workspace }: ItemRun): string[] {
  const output = readLoop(workspace.place).loop?.lastFailure?.summary ?? '';
  const named = [...source.paths, SETTINGS_PATH, '.omk/'].find((path) => output.includes(path));
  return named ? [note('formatter', { files: named })] : [];
}
