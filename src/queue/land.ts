import { timerMs } from '../base/duration.ts';
import { RalphError } from '../base/error.ts';
import { listSome, oneLine, plainText } from '../base/text.ts';
import { pinToProject } from '../control/terms.ts';
import type { Refusal } from '../loop/decide.ts';
import type { Loop } from '../loop/loop.ts';
import type { Account, Item, Underway } from '../store/ledger.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { saveTrees } from '../store/tree-file.ts';
import { git, mustGit } from '../system/git.ts';
import { collectOutput, tailOf } from '../system/output.ts';
import { runInGroup } from '../system/process-group.ts';
import {
  branchOf,
  type Checkout,
  committable,
  dirtyFiles,
  headOf,
  moveFiles,
  nestedWork,
  removeLocks,
  rewind,
  snapshot,
} from '../system/repository.ts';
import { readTree } from '../system/tree-snapshot.ts';
import { commandTimeoutMs, firstFailure } from './commands.ts';
import { writeFiles } from './guarded-files.ts';
import { findSecrets } from './secret-scan.ts';
import type { Shift } from './shift.ts';

/** An item at work, in the project itself or in a worktree. */
export interface Bench {
  place: Place;
  checkout: Checkout;
  underway: Underway;
  accountFor(loop: Loop): Account;
}

/** Commits a proven item, with its tick. In a worktree, it is first moved onto the branch as that is now. */
export async function land(shift: Shift, bench: Bench, signal: AbortSignal): Promise<Refusal | undefined> {
  const { place, checkout, underway } = bench;
  const { item, worktree } = underway;
  if (!shift.request.queue.commit || !underway.base) {
    shift.books.passed(item, null);
    return undefined;
  }
  rewind(place.project, worktree ? undefined : shift.branch, underway.base);
  const dirty = dirtyFiles(checkout);
  const nested = nestedWork(checkout, dirty);
  if (nested.length > 0) return { kind: 'not_landed', cause: 'nested', detail: listSome(nested, 10) };
  const work = snapshot(checkout, dirty);
  const secrets = await findSecrets(place.project, underway.base, work);
  if (secrets.length > 0) return { kind: 'not_landed', cause: 'secrets', detail: listSome(secrets, 10) };

  return shift.inTurn(async () => {
    signal.throwIfAborted();
    if (worktree) requireBranch(shift);
    const merged = worktree ? await catchUp(shift, bench, work, signal) : work;
    const refusal = typeof merged === 'string' ? await commit(shift, bench, merged, signal) : merged;
    if (refusal) return refusal;
    const head = headOf(place.project) ?? '';
    if (worktree) fastForward(shift, head);
    shift.books.passed(item, head);
    return undefined;
  });
}

export function trailer({ id }: Item): string {
  return `Ralph-Story: ${id}`;
}

/** Returns `tree` as it is on the branch's tip. That is what was scanned, whatever the checks leave behind. */
async function catchUp(
  shift: Shift,
  bench: Bench,
  tree: string,
  signal: AbortSignal,
): Promise<Refusal | string> {
  const { place, underway } = bench;
  const folder = place.project;
  const [base = '', tip = ''] = [underway.base, headOf(shift.place.project)];
  if (tip === base) return tree;
  const work = mustGit(folder, ['commit-tree', tree, '-p', base], {
    input: `Work on ${underway.item.id}`,
  }).trim();
  moveFiles(folder, tree, base);
  mustGit(folder, ['reset', '--quiet', '--hard', tip]);
  underway.base = underway.startTree = tip;
  shift.books.note(underway);
  startAfresh(place);

  if (git(folder, ['cherry-pick', '--no-commit', work]) === undefined) {
    const files = git(folder, ['diff', '--name-only', '--diff-filter=U'])?.trim().split('\n') ?? [];
    mustGit(folder, ['reset', '--quiet', '--hard', tip]);
    return {
      kind: 'not_landed',
      cause: 'conflict',
      detail: `${listSome(files, 10)}; \`git show ${work}\` has your attempt`,
    };
  }
  const result = mustGit(folder, ['write-tree']).trim();
  const merged = mustGit(folder, ['log', '--format=%B', `${base}..${tip}`]).split('\n');
  const others = shift.books.read().passed.filter((item) => merged.includes(trailer(item)));
  const commands = [
    ...(shift.options.verify ?? []),
    ...[underway.item, ...others].flatMap(({ verify }) => verify),
  ];
  return (await firstFailure(shift, place, commands, signal)) ?? result;
}

/** What other items have changed is neither this one's work, nor a breach of its protections. */
function startAfresh(place: Place): void {
  transact(place, (tx) => {
    if (tx.observation.kind === 'absent') return;
    const { id, options } = tx.observation.loop;
    pinToProject(tx, options);
    tx.alsoWrite(() => {
      const whole = readTree(place.project);
      const inScope = options.progress_scope?.length
        ? readTree(place.project, options.progress_scope)
        : whole;
      saveTrees(place, 'start', id, { whole, inScope });
    });
  });
}

async function commit(
  shift: Shift,
  { place, checkout, underway }: Bench,
  tree: string,
  signal: AbortSignal,
): Promise<Refusal | undefined> {
  const folder = place.project;
  const { item } = underway;
  shift.books.note({ ...underway, isCommitting: true });
  writeFiles(folder, shift.books.filesIfPassed(item));
  mustGit(folder, ['read-tree', '--reset', tree]);
  mustGit(folder, ['--literal-pathspecs', 'add', '--', ...committable(folder, checkout.ownFiles)]);

  const before = headOf(folder);
  const output = collectOutput(4096);
  const message = `${oneLine(plainText(`${item.id}: ${item.title}`), 200)}\n\n${trailer(item)}`;
  // The user's hooks may take as long as any check.
  const exit = await runInGroup(
    ['git', 'commit', '--quiet', '--allow-empty', '--cleanup=whitespace', '--message', message],
    {
      cwd: folder,
      signal: AbortSignal.any([signal, AbortSignal.timeout(timerMs(commandTimeoutMs(shift)))]),
      onOutput: output.add,
    },
  );
  if (exit.code === null) removeLocks(folder);
  if (headOf(folder) !== before) return undefined;
  shift.books.note(underway);
  writeFiles(folder, shift.books.files());
  mustGit(folder, ['reset', '--quiet']);
  return { kind: 'not_landed', cause: 'commit', detail: tailOf(plainText(output.text())) };
}

function requireBranch({ place, branch }: Shift): void {
  if (branchOf(place.project) === branch) return;
  throw new RalphError(
    'refused',
    `The project's checkout has left ${branch ?? 'its commit'}. Switch back, then \`omk-ralph run --resume\`.`,
  );
}

function fastForward(shift: Shift, commit: string): void {
  requireBranch(shift);
  const { place, source } = shift;
  const folder = place.project;
  // The source's files may be dirty here, which stops a merge unless they are already as it would leave them.
  const own = source.paths.filter(
    (path) => git(folder, ['cat-file', '-e', `${commit}:./${path}`]) !== undefined,
  );
  if (own.length > 0) mustGit(folder, ['--literal-pathspecs', 'checkout', '--quiet', commit, '--', ...own]);
  mustGit(folder, ['merge', '--quiet', '--ff-only', commit]);
}
