import { execFileSync } from 'node:child_process';
import type { Halt } from '../../loop/halt.ts';
import { attempt } from '../../system/files.ts';
import type { Ledger, RunStage, Underway } from '../ledger.ts';
import type { Place } from '../place.ts';

/** Version 2 worked in the checkout by default, and otherwise in git worktrees. test/release/ holds real ones. */
export interface LedgerV2 extends Omit<Ledger, 'version' | 'stage' | 'leftOut' | 'underway'> {
  version: 2;
  request: Ledger['request'] & { options: { review?: boolean } };
  /** `leftTree` is the checkout as a run left it, with its unfinished work. */
  stage: RunStage & { leftTree?: string; outcome?: { remedy?: string } };
  /** Each is a path, and after a NUL any stamp. */
  leftOut?: string[];
  underway: (Omit<Underway, 'work'> & {
    files?: string[];
    worktree?: string;
    spared?: string[];
    isPushed?: boolean;
  })[];
}

export function migrateLedgerV2(place: Place, old: LedgerV2): Ledger {
  const { leftTree, ...stage } = old.stage;
  if (stage.kind !== 'running' && stage.outcome) stage.outcome.sequel = sequelOf(stage.outcome.remedy);
  const { queue, flags, options } = old.request;
  const request =
    options.review === false ? { ...old.request, flags: { ...flags, review: false } } : old.request;
  const hadWorktrees = queue.worktree || queue.parallel > 1 || queue.pr;
  const leftOut = (old.leftOut ?? []).map((key) => key.split('\0')).sort((a, b) => a.length - b.length);
  const stamps = Object.fromEntries(leftOut.map(([path, stamp = '']) => [path, stamp]));
  const underway = old.underway.map(({ files, worktree, spared, isPushed, ...rest }): Underway => {
    const known =
      files ?? (leftTree && rest.start ? filesBetween(place, rest.start.tree, leftTree) : undefined);
    return {
      ...rest,
      stage: isPushed && 'loopId' in rest.stage ? { ...rest.stage, kind: 'pushed' } : rest.stage,
      // Before its loop, a worktree may be only half checked out.
      start: rest.stage.kind === 'preparing' ? undefined : rest.start,
      work: known ? { files: known } : { files: [], before: stamps },
      workspace: worktree ? { root: worktree, home: place.home } : undefined,
    };
  });
  const goesOnInCheckout = !hadWorktrees && stage.kind !== 'finished' && underway.length > 0;
  return {
    ...old,
    version: 3,
    request: goesOnInCheckout ? { ...request, queue: { ...queue, worktree: false } } : request,
    stage: stage.kind === 'running' && !goesOnInCheckout ? { ...stage, files: {} } : stage,
    spared: [...old.spared, ...old.underway.flatMap(({ spared = [] }) => spared)],
    leftOut: stamps,
    underway,
    spentOfBudget: old.spent,
  };
}

function filesBetween({ project }: Place, from: string, to: string): string[] | undefined {
  const args = ['diff-tree', '-r', '-z', '--name-only', from, to];
  return attempt(() =>
    execFileSync('git', args, { cwd: project, encoding: 'utf8', stdio: 'pipe' }).split('\0'),
  );
}

/** The next step was stored as a sentence. */
function sequelOf(remedy = ''): Halt['sequel'] {
  const command = /^Run `(.*)` yourself/s.exec(remedy)?.[1];
  if (command) return { kind: 'run_after', command };
  return remedy ? { kind: remedy.includes('--resume') ? 'more_is_ready' : 'none_is_ready' } : undefined;
}
