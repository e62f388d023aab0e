import { STATE_PATH } from '../base/paths.ts';
import { oneLine } from '../base/text.ts';
import { hasChecks } from '../loop/decide.ts';
import { isAndon, isLive, type Loop, runningRun, type StopReason } from '../loop/loop.ts';
import { keepsPromise } from '../loop/promise.ts';
import { type State, UNLIMITED } from '../loop/state.ts';
import { loadSnapshot, unmatchedGlobs } from '../proof/protect.ts';
import type { Transaction } from '../store/transaction.ts';
import { contentDigest } from '../system/content-digest.ts';
import { whyNotAdopted } from './adopt.ts';
import { andonText, pulledCord } from './andon.ts';

/** What `status --json` prints. */
export interface Status {
  status: State['status'] | 'none' | 'invalid';
  project: string;
  task: string | null;
  iteration: number;
  max_iterations: number;
  stop_reason: StopReason | null;
  verified: boolean;
  /** Whether the working tree differs from the one that passed the checks. */
  tree_changed: boolean | null;
  paused: boolean;
  andon: boolean;
  owner: string | null;
  completion_promise: string | null;
  reason: string;
  evidence: string[];
  verify: string[];
  accept: string[];
  protect: string[];
  updated_at: string | null;
  notices: string[];
}

const RESUME = '`/skill:omk-ralph resume`';

export function readStatus(tx: Transaction): Status {
  const { observation, place } = tx;
  const loop = observation.kind === 'present' ? observation.loop : undefined;
  const { state, phase, options, receipt } = loop ?? {};
  const andon = pulledCord(tx);
  const verified = Boolean(receipt?.commands.length);
  const tree = verified && receipt?.tree ? tx.once('content', () => contentDigest(place.project)) : undefined;
  let status: Status['status'] = state?.status ?? 'none';
  if (loop && isUnprovenClaim(loop)) status = 'active';
  if (
    observation.kind === 'present' &&
    observation.problem &&
    (isLive(observation.loop) || tx.record?.phase.kind === 'ended')
  ) {
    status = 'invalid';
  }
  return {
    status,
    project: place.project,
    task: loop?.task ?? null,
    iteration: state?.iteration ?? 0,
    max_iterations: state?.max_iterations ?? UNLIMITED,
    stop_reason: phase?.kind === 'ended' ? phase.stopReason : null,
    verified,
    tree_changed: tree === undefined ? null : tree !== receipt?.tree,
    paused: phase?.kind === 'paused',
    andon: andon !== undefined,
    owner: phase && 'owner' in phase ? phase.owner.id : null,
    completion_promise: state?.completion_promise ?? null,
    reason: state?.reason ?? '',
    evidence: state?.evidence ?? [],
    verify: options?.verify ?? [],
    accept: options?.accept ?? [],
    protect: options?.protect ?? [],
    updated_at: state?.updated_at ?? null,
    notices: [andon && andonText(andon), ...notices(tx)].filter((notice) => typeof notice === 'string'),
  };
}

function isUnprovenClaim(loop: Loop): boolean {
  if (!isLive(loop) || loop.state.status === 'active') return false;
  return loop.run !== undefined || hasChecks(loop) || !keepsPromise(loop.state);
}

function notices(tx: Transaction): (string | false | undefined)[] {
  const { observation, place } = tx;
  if (observation.kind === 'absent') {
    const workflow = observation.foreignWorkflow;
    return [
      workflow && `${STATE_PATH} belongs to the workflow "${oneLine(workflow, 60)}", and is left alone.`,
    ];
  }
  const { loop, problem } = observation;
  const globs = isLive(loop) ? (loop.options.protect ?? []) : [];
  const unmatched = globs.length > 0 ? unmatchedGlobs(globs, loadSnapshot(place)) : [];
  return [
    problem && `${STATE_PATH}: ${problem}. Correct the file; nothing in it has been lost.`,
    whatNext(tx, loop),
    isUnprovenClaim(loop) &&
      `The agent has claimed "${loop.state.status}", and the claim has not been accepted yet.`,
    loop.ignoredLimit !== undefined &&
      `An edit of max_iterations to ${loop.ignoredLimit} was ignored: the file cannot raise a limit. \`omk-ralph resume --max-iterations N\` can.`,
    loop.state.task !== loop.task &&
      'The task in the state file differs from the one above. The agent is shown both.',
    ...unmatched.map((glob) => `--protect ${glob} matched no file at the start.`),
    loop.steering.length > 0 && `Not yet given to the agent: ${oneLine(loop.steering.join(' / '), 200)}`,
  ];
}

function whatNext(tx: Transaction, loop: Loop): string | undefined {
  const { phase, state, run } = loop;
  const goOn = run ? 'To go on: `omk-ralph run --resume`.' : `To go on, type ${RESUME} in Kimi.`;
  if (isAndon(loop)) return undefined;
  if (phase.kind === 'running') return runningRun(loop) && `A run (pid ${phase.owner.pid}) is working on it.`;
  if (phase.kind === 'paused') return `Paused: ${phase.cause}. ${goOn}`;
  if (state.status === 'blocked' || (run && phase.kind === 'waiting')) return goOn;
  if (phase.kind !== 'waiting') return undefined;
  const why = whyNotAdopted(tx);
  return why
    ? `This loop is left alone, because ${why}. To go on, type ${RESUME} in Kimi.`
    : `No conversation has this loop yet. Open Kimi in ${tx.place.project} and type ${RESUME}.`;
}
