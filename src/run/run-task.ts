import { join } from 'node:path';
import { chooseTeam, tryLogins } from '../agent/team.ts';
import { BLOCKED_PATH } from '../base/paths.ts';
import { plainText } from '../base/text.ts';
import { readFileReport } from '../checkpoint/work.ts';
import { checkAndonAtStart } from '../control/andon.ts';
import { readWhatNext } from '../control/project-view.ts';
import { haltOf, isShipped, summaryOf, wantsReview } from '../loop/loop.ts';
import { assuranceOf } from '../loop/proof.ts';
import { costOf, usageOf } from '../loop/usage.ts';
import { blockedNote } from '../prompt/run-prompts.ts';
import { stopFile } from '../store/place.ts';
import { readLoop, transact } from '../store/transaction.ts';
import { removeFile, writeAtomic } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import { beginLoop, type RunRequest } from './begin.ts';
import { refuseUnheldBudget } from './budget.ts';
import { driveLoop } from './drive.ts';
import { endedEvent, type RunEnded, startedEvent } from './events.ts';
import type { SandboxedHost } from './sandboxed.ts';

/** Runs one task, or resumes the project's loop. */
export async function runTask(host: SandboxedHost, request: RunRequest): Promise<RunEnded> {
  const { place, emit, interrupt } = host;
  const startedAtMs = Date.now();
  await checkAndonAtStart(place, request.task === undefined);
  const begin = (isDryRun: boolean) => transact(place, (tx) => beginLoop(tx, request), { isDryRun });
  // A missing agent or login must show before the last loop is replaced.
  const planned = await begin(true);
  const team = (await chooseTeam(host.chooseAgent, planned.run.options, wantsReview(planned)))();
  refuseUnheldBudget(planned.options, team);
  const drive = async () => {
    await tryLogins(team, place, interrupt);
    const begun = await begin(false);
    emit(startedEvent(host, begun.task, team.worker.agent, request.task === undefined));
    if (begun.replaced && request.task !== undefined) emit({ type: 'notice', text: begun.replaced });
    return driveLoop(begun, { place, team, emit }, interrupt);
  };
  const { loop, last } = await drive().finally(team.close);
  removeFile(stopFile(place));
  const hasBlocker = last && loop.state.stop_reason === 'task_blocked' && loop.state.blocker_reason;
  if (hasBlocker)
    writeAtomic(join(place.project, BLOCKED_PATH), `${redact(plainText(blockedNote(loop, last.review)))}\n`);
  // A cancel is seen before the agent's last tokens are.
  const { record } = readLoop(place);
  const { spent } = record?.id === loop.id ? record : loop;
  const assurance = assuranceOf(loop);
  return {
    ...endedEvent(haltOf(loop), startedAtMs),
    messages: loop.messages,
    iterations: loop.state.iteration,
    usage: usageOf(spent),
    cost: costOf(spent, loop.options.prices),
    verified: assurance.proof !== 'evidence',
    ...(loop.state.stop_reason === 'task_complete' && { ...assurance, summary: summaryOf(loop) }),
    ...(await readFileReport(place)),
    failure: loop.lastFailure,
    reviewed: isShipped(loop),
    blocked_note: hasBlocker ? BLOCKED_PATH : null,
    what_next: (await transact(place, readWhatNext)) ?? null,
  };
}
