import { isDeepStrictEqual } from 'node:util';
import { filterAsync } from '../../base/async.ts';
import { decodeText } from '../../base/encoding.ts';
import { ResumableError } from '../../base/error.ts';
import { firstLine, listSome } from '../../base/text.ts';
import { noteCheckpointFailure } from '../../checkpoint/notices.ts';
import { checkpointEnd, checkpointStart } from '../../checkpoint/record.ts';
import { type Repository, stageFrom } from '../../git/repository.ts';
import { notIn, secretsIn } from '../../git/secret-scan.ts';
import type { Refusal } from '../../loop/claim.ts';
import { queueTask } from '../../loop/queue-view.ts';
import { QUIET_MS } from '../../run/checkpoints.ts';
import { NotDelivered } from '../../run/context.ts';
import type { Underway } from '../../store/ledger.ts';
import { withLock } from '../../store/lock.ts';
import type { ParkedItem } from '../../store/parked-file.ts';
import { isIgnored, runGit } from '../../system/git.ts';
import { waitForCheckout } from '../checkout.ts';
import { setNextBaseline } from '../checks.ts';
import type { ItemRun, QueueRun } from '../context.ts';
import { followEdits } from '../item/edits.ts';
import type { Files } from '../source.ts';
import { readFiles, writeFiles } from '../source-files.ts';
import { catchUp } from './catch-up.ts';
import { committablePaths } from './commit.ts';
import type { Checked } from './gather.ts';

/** Work that has passed cannot be delivered, and no agent can put that right. It is parked with these `details`. */
export class HeldBack extends NotDelivered {
  readonly details: Partial<ParkedItem>;
  constructor(reason: string, details: Partial<ParkedItem>) {
    super(reason);
    this.details = details;
  }
}

/** It needs no answer, and goes on in the next run. */
class InTheWay extends HeldBack {
  constructor(files: string) {
    super(`It passed, but would write over what you have not committed: ${files}. Commit or move that.`, {
      isDue: true,
      isDeferred: true,
    });
  }
}

/** Whatever the user's config says of merges, this only moves the branch and the files.  */
const FAST_FORWARD = [
  ...['-c', 'merge.autoStash=false', '-c', 'maintenance.auto=false'],
  ...['merge', '--quiet', '--ff-only', '--no-squash', '--no-verify-signatures', '--no-overwrite-ignore'],
];
const WOULD_OVERWRITE =
  /(?:would be \w+ by merge|would lose untracked files in them): (.*?) (?:Please|Aborting|error)/;

/** Puts the work of a copy on the user's branch, however often that moves meanwhile. */
export async function land(
  run: ItemRun,
  checked: Checked,
  signal: AbortSignal,
): Promise<Refusal | undefined> {
  const tip = await waitForCheckout(run, signal);
  if (tip !== checked.base) {
    const moved = await catchUp(run, checked, tip, signal);
    return 'kind' in moved ? moved : land(run, moved, signal);
  }
  const edited = await followEdits(run);
  if (edited) return edited;
  const users = run.sourceFiles.read();
  const commit = await commitWithTick(run, checked, signal);
  if (typeof commit !== 'string') return commit;
  const hasLanded = await run.inRepository(async () => {
    // The user's hooks may have taken long.
    if ((await waitForCheckout(run, signal)) !== tip || !isDeepStrictEqual(run.sourceFiles.read(), users))
      return false;
    const change = () => fastForward(run, commit, users).then(() => markLanded(run, commit, checked));
    await withCheckpoints(run, change, run.underway);
    return true;
  });
  if (hasLanded) return undefined;
  await run.workspace.reclaim(run.underway);
  return land(run, checked, signal);
}

export async function commitWithTick(run: ItemRun, checked: Checked, signal: AbortSignal) {
  const { underway, workspace } = run;
  const ownFiles = run.sourceFiles.withEnding(
    workspace.ownFiles(),
    underway.item,
    'passed',
    underway.learnings,
  );
  await refuseSecretsIn(run, ownFiles, checked.base);
  const commit = await workspace.commit(run, { ...checked, ownFiles }, signal);
  if (typeof commit !== 'string') await workspace.reclaim(underway);
  return commit;
}

/** The source's files go into the commit with the user's own edits, which no agent can put right. */
async function refuseSecretsIn(run: ItemRun, files: Files, base: string): Promise<void> {
  const { root, prefix } = run.repository as Repository;
  const inFile = (path: string) => secretsIn(prefix + path, decodeText(files[path]));
  const suspects = run.source.paths.filter((path) => inFile(path).length > 0);
  const committed = await filterAsync(suspects, async (path) => !(await isIgnored(run.place.project, path)));
  const places = (await notIn(root, base, committed.flatMap(inFile))).map(({ place }) => place);
  if (places.length > 0)
    throw new ResumableError(
      `The commit would hold a secret: ${listSome(places, 10)}.`,
      'Take it out of that file',
    );
}

export async function markLanded(run: ItemRun, commit: string, { runs }: Checked): Promise<undefined> {
  await run.workspace.keepResults(run.underway);
  await run.ledger.markPassed(run.underway, commit);
  setNextBaseline(run, commit, runs);
}

/** The work goes first and the tick last, so that a failure leaves no tick without its work. */
async function fastForward(run: ItemRun, commit: string, users: Files): Promise<void> {
  const { place, workspace, source } = run;
  const committed = readFiles(workspace.place.project, source.paths);
  const own = await committablePaths(run, committed);
  run.ledger.advance(run.underway, 'committing', commit);
  // Git leaves a file alone whose entry in the index is the new commit's already, and so keeps the user's edits.
  await stageFrom(place.project, commit, own);
  const merged = await runGit(place.project, [...FAST_FORWARD, commit]);
  if (merged.kind !== 'ok') {
    await stageFrom(place.project, 'HEAD', own);
    const files = WOULD_OVERWRITE.exec(merged.said)?.[1];
    throw files ? new InTheWay(files) : merged.error;
  }
  withLock(place, () => {
    if (isDeepStrictEqual(readFiles(place.project, Object.keys(users)), users))
      writeFiles(place.project, committed);
  });
}

/** Makes what `change` does to the user's checkout the run's work there, for `undo`. No agent may be at work in it. */
export async function withCheckpoints(
  { place, job, source }: QueueRun,
  change: () => Promise<unknown>,
  landing?: Underway,
) {
  const loop = landing && 'loopId' in landing.stage ? landing.stage.loopId : job;
  const title = landing ? firstLine(landing.item.task) : queueTask(source.name);
  const worker = { job, loop, title, owner: job, quietMs: QUIET_MS };
  // The work is in a commit, so a checkpoint that fails need not hold it up.
  await checkpointStart(place, worker, { ownFiles: source.paths }).catch(
    noteCheckpointFailure(place, worker),
  );
  await change().finally(() => checkpointEnd(place).catch(noteCheckpointFailure(place)));
}
