import { type RalphError, ResumableError } from '../base/error.ts';
import { attempt } from '../system/files.ts';
import { git, isIgnored } from '../system/git.ts';
import { forgetReadings } from '../system/readings.ts';
import { readFiles } from './guarded-files.ts';
import type { QueueContext } from './queue-run.ts';
import { filesAt, moveFiles } from './repository.ts';
import { branchName, readStanding, type Standing } from './standing.ts';
import type { Workspace } from './workspace.ts';

/** The user's own checkout, which is on the branch already. */
export function inCheckout({ place, branch, ledger }: QueueContext): Workspace {
  return {
    place,
    branch,
    isShared: true,
    prepare: async () => {},
    holdsWork: () => true,
    guardFiles: async () => ledger.guard(),
    branchTip: async (base) => base,
    advanceBranch: async () => true,
    async release(undo) {
      if (!undo) return;
      await moveFiles(place.project, undo.tree, undo.startTree);
      await git(place.project, ['reset', '--quiet']);
    },
  };
}

/** The error that stops a run over what someone has done in the project's checkout. */
export function stoppedBy(what: string, remedy: string): RalphError {
  return new ResumableError(`The project's checkout ${what}.`, remedy);
}

/** Why nothing can land in the project's checkout as it stands, if so. */
export function whyAway(branch: string | undefined, standing: Standing): RalphError | undefined {
  if (standing.unfinished)
    return stoppedBy(`is in the middle of ${standing.unfinished}`, 'Finish or abort that');
  return standing.branch === branch ? undefined : stoppedBy(`has left ${branchName(branch)}`, 'Switch back');
}

/** How the project's checkout stands. It must be on the run's branch, with nothing open in git. */
export async function requireCheckout({ place, source, branch, ledger }: QueueContext): Promise<Standing> {
  const standing = await readStanding(place.project, source.paths);
  const error = whyAway(branch, standing);
  if (!error) return standing;
  ledger.letGo();
  throw error;
}

/** While no agent is in the project's checkout, a change to the backlog there is the user's, and counts. */
export async function heedUser(context: QueueContext): Promise<Standing | undefined> {
  if (!context.isInGit) return undefined;
  forgetReadings();
  const standing = await requireCheckout(context);
  await adoptFiles(context, standing.tip);
  return standing;
}

/** Takes the project's files as the user's word. A tick must be in the commit `tip` too, unless git ignores its file. */
export async function adoptFiles({ place, source, ledger }: QueueContext, tip: string): Promise<void> {
  ledger.restoreMissing();
  const [path] = source.paths;
  const committed = path ? await filesAt(place.project, tip, [path]) : {};
  const isUncommitted = path && !committed[path] && !(await isIgnored(place.project, path));
  ledger.adopt(isUncommitted ? [] : attempt(() => source.list(committed).ticked));
}

/** Whether the source's files in the project can be read, as they cannot in the middle of an edit. */
export function isSourceWhole({ place, source }: QueueContext): boolean {
  const files = readFiles(place.project, source.paths);
  return Object.values(files)[0] === undefined || attempt(() => source.list(files)) !== undefined;
}
