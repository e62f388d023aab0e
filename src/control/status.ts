import { durationText } from '../base/duration.ts';
import { noticesOf } from '../checkpoint/notices.ts';
import { readFileReport } from '../checkpoint/work.ts';
import { lostWorkText } from '../loop/lost-work.ts';
import { nextStepText } from '../loop/next-step.ts';
import { UNLIMITED } from '../loop/state.ts';
import { contentDigest, GLANCE_MS } from '../snapshot/digest.ts';
import { sandboxFile } from '../store/side-file.ts';
import type { Transaction } from '../store/transaction.ts';
import { presentWait } from '../store/wait-file.ts';
import { andonText } from './andon.ts';
import { loopStatus } from './loop-status.ts';
import { type ProjectView, readProjectView } from './project-view.ts';
import { queueStatus } from './queue-status.ts';
import type { Status } from './status-fields.ts';

export function readStatus(tx: Transaction): Status {
  return statusOf(tx, readProjectView(tx));
}

export function statusOf(tx: Transaction, { work, andon, nextStep }: ProjectView): Status {
  const { place } = tx;
  const shown = work.kind === 'queue' ? queueStatus(place, work) : loopStatus(tx, work);
  const { provenTree, notices, ...fields } = shown;
  const waiting = shown.owner && !shown.paused ? presentWait(place, tx.nowMs) : undefined;
  const tree = provenTree && tx.waitFor('content', () => contentDigest(place));
  const files = tx.waitFor('files', () => readFileReport(place, AbortSignal.timeout(GLANCE_MS)));
  const belongsToRun = work.kind === 'queue' || (work.kind === 'present' && work.loop.run);
  const sandboxing = belongsToRun ? sandboxFile(place).load() : undefined;
  const next = nextStep && nextStepText(nextStep);
  return {
    status: 'none',
    project: place.project,
    task: null,
    messages: [],
    iteration: 0,
    max_iterations: UNLIMITED,
    stop_reason: null,
    verified: false,
    proof: null,
    shown_by: null,
    caveats: [],
    reviewed: false,
    criteria: [],
    last_failure: null,
    usage: null,
    cost: null,
    waiting: waiting ? { cause: waiting.cause, next_try_at: new Date(waiting.untilMs).toISOString() } : null,
    tree_changed: tree ? tree !== provenTree : null,
    sandbox: sandboxing?.name ?? null,
    sandbox_notice: sandboxing?.notice ?? null,
    paused: false,
    andon: andon !== undefined,
    owner: null,
    completion_promise: null,
    reason: '',
    evidence: [],
    verify: [],
    accept: [],
    protect: [],
    updated_at: null,
    ...files,
    ...fields,
    notices: [
      andon && andonText(andon),
      waiting &&
        `Waiting for the provider: ${waiting.cause.replace(/\.$/, '')}. The next try is in ${durationText(Math.max(1000, waiting.untilMs - tx.nowMs))}.`,
      ...lostWorkText(files.lost_work),
      ...notices,
      ...(shown.status === 'active' ? noticesOf(place, tx.loop?.id) : []),
      (shown.status === 'active' || shown.status === 'blocked') && next,
    ].filter((notice) => typeof notice === 'string'),
    what_next: next ?? null,
  };
}

/** For where `what_next` has a place of its own. */
export function otherNotices({ notices, what_next }: Status): string[] {
  return notices.filter((notice) => notice !== what_next);
}
