import { EXIT } from '../../base/error.ts';
import { BLOCKED_PATH } from '../../base/paths.ts';
import { listSome } from '../../base/text.ts';
import { idsByResult, jointAssurance } from '../../loop/proof.ts';
import { usageOf } from '../../loop/usage.ts';
import { packageManager } from '../../proof/detect.ts';
import { isAllReviewed, isProven } from '../../store/ledger.ts';
import { messagesFile } from '../../store/side-file.ts';
import type { QueueRun } from '../context.ts';
import { updateParked } from '../parking/parked-items.ts';
import type { Listing } from '../source.ts';
import { IGNORED_FILES_PATH } from '../workspace/installs.ts';
import type { Finish } from './finish.ts';

/** Also writes down what needs the user. */
export function summariseRun(run: QueueRun, ending: Partial<Finish>, listing: Listing) {
  const { place, ledger, source, emit } = run;
  const { halt, regressed = [], hasAfterFailed } = ending;
  const stored = ledger.read();
  const open = listing.open.map(({ item }) => item.id);
  const passed = stored.passed.filter(({ id }) => !open.includes(id));
  const tickets = [...stored.parked, ...stored.underway.map(({ item }) => item)].map(({ id }) => ({
    id,
    title: '',
  }));
  const needs = updateParked(
    run,
    source.tickets ? tickets : listing.open.map(({ item }) => item),
    listing.ticked,
  );
  const parked = needs.flatMap(({ id, reason, branch, failure, isReopened }) =>
    isReopened ? [] : { id, reason, branch, failure },
  );
  for (const text of messagesFile(place).load() ?? [])
    emit({ type: 'notice', text: `No worker has been given this yet. It waits for the next run: ${text}` });

  const assurance = jointAssurance(passed);
  const isDone = halt?.stopReason === 'task_complete';
  const isOpen = open.length > 0 || halt?.isAndon || listing.trouble;
  return {
    usage: usageOf(stored.spent),
    cost: stored.cost ?? null,
    verified: isDone && isProven(stored),
    proof: isDone ? assurance.proof : null,
    shown_by: isDone ? assurance.shown_by : null,
    results: idsByResult(passed),
    caveats: assurance.caveats,
    reviewed: isDone && isAllReviewed(passed),
    blocked_note: needs.length > 0 ? BLOCKED_PATH : null,
    exit_code: !halt ? EXIT.interrupted : hasAfterFailed ? EXIT.error : isOpen ? EXIT.blocked : EXIT.done,
    left_behind: leftBehindNotes(run),
    stories: { passed: passed.map(({ id }) => id), parked, regressed, open },
  };
}

/** How to get what the stories have made and no commit holds. */
function leftBehindNotes({ place, options, ledger }: QueueRun): string[] {
  const made = Object.entries(ledger.read().leftBehind ?? {});
  const pathsOf = (kind: string) => made.flatMap(([path, it]) => (it === kind ? path : []));
  const [folders, files] = [pathsOf('folder'), pathsOf('file')];
  const hasNodeModules = folders.some((path) => path.endsWith('node_modules/'));
  const install =
    options.setup ?? (hasNodeModules ? (packageManager(place.project)?.[2] ?? 'npm install') : undefined);
  const step = install ? `run \`${install}\` there` : 'install or build there as you usually do';
  return [
    folders.length > 0 &&
      `Your checkout lacks what the stories put in ${listSome(folders, 5)}, which git ignores. To have it, ${step}.`,
    files.length > 0 &&
      `The stories also wrote ${listSome(files, 5)}, which git ignores. Take what you need from ${IGNORED_FILES_PATH}/.`,
  ].filter((text) => text !== false);
}
