import { setTimeout as sleep } from 'node:timers/promises';
import { ensureBaseline, lacksBaseline } from '../control/baseline.ts';
import { checkClaim, decideAndCheck } from '../control/judge.ts';
import type { ClaimInReview } from '../loop/claim.ts';
import type { Findings, Question } from '../loop/decide.ts';
import type { Loop, Owner } from '../loop/loop.ts';
import { note } from '../prompt/template.ts';
import { openPlace } from '../store/origin.ts';
import { placeOf } from '../store/place.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { describeError } from '../system/describe-error.ts';
import { announceAt } from './announce.ts';
import { ALLOW, type Answer, block, type Reply, type Wait } from './answer.ts';
import { onCommandDetached, waitForCommands } from './background.ts';
import { checkpointBeforeWork, followWorker, lacksCheckpoint } from './checkpoints.ts';
import { checkTimeMs, type HookContext, ownLoop, pauseLoop, recordEdits } from './context.ts';
import { newConversation, projectOf } from './conversation.ts';
import { loadConversation, saveConversation, sweepConversations } from './conversation-file.ts';
import { saveFooter, updateFooter } from './footer.ts';
import { logIteration } from './iteration-log.ts';
import { noteKimiPid } from './kimi-pid.ts';
import { readMeter, switchMeter } from './meter.ts';
import { type BaselineTiming, baselineTiming, vetBaseline } from './on-baseline.ts';
import { onGoalNotCreated } from './on-goal-tool.ts';
import { onPrompt, onSkillTurn } from './on-prompt.ts';
import { onStop } from './on-stop.ts';
import { onLook, onTool } from './on-tool.ts';
import { onGoalTurn, onUserTurn } from './on-turn.ts';
import type { HookEvent, Payload } from './payload.ts';
import { awaitReview } from './review.ts';
import { delayOfRefusal } from './spinning.ts';
import { onAbort, onSubagentLost, onSubagentStart, onSubagentStop } from './subagents.ts';

export interface HookProcess {
  home: string;
  kimiPid?: number;
  firedAtMs: number;
  deadlineMs: number;
}

export async function handle(
  { sessionId, cwd, host, isTitled, event }: Payload,
  call: HookProcess,
): Promise<Answer> {
  const { home, firedAtMs, deadlineMs } = call;
  const owner: Owner = { id: sessionId, pid: call.kimiPid };
  const isStart = event.kind === 'session_start';
  const known = loadConversation(home, sessionId);
  const place = openPlace(isStart ? cwd : projectOf(known, cwd), home);
  let own: Loop | undefined;
  let wait: HookContext['wait'];
  let timing: BaselineTiming | undefined;
  let delayMs = 0;
  let inReview: ClaimInReview | undefined;
  const withContext = <T extends Reply>(
    tx: Transaction,
    findings: Findings,
    act: (context: HookContext) => T,
  ): T => {
    const conversation = loadConversation(home, sessionId) ?? newConversation(place.project);
    const [before, footer] = [JSON.stringify(conversation), conversation.footer?.line];
    if (isStart) conversation.namesProject = undefined;
    else conversation.namesProject ??= placeOf(cwd, home).project === place.project;
    conversation.project = place.project;
    conversation.id = sessionId;
    const context: HookContext = {
      tx,
      findings,
      deadlineMs,
      conversation,
      owner,
      host,
      isTitled,
      wait,
      inReview,
      firedAtMs,
    };
    readMeter(context);
    recordEdits(context);
    const { loop } = tx;
    const reply = act(context);
    logIteration(context, loop, reply);
    switchMeter(context);
    updateFooter(context, reply);
    own = ownLoop(context)?.loop;
    if (isStart || JSON.stringify(conversation) !== before)
      tx.alsoWrite(() => saveConversation(home, owner, conversation));
    if (conversation.footer?.line !== footer)
      tx.alsoWrite(() => saveFooter(home, sessionId, conversation.footer?.line));
    return reply;
  };
  const step = (tx: Transaction, findings: Findings) =>
    withContext(tx, findings, (context) => {
      const reply = route(context, event) ?? ALLOW;
      timing = baselineTiming(context, event, reply);
      if (event.kind === 'tool' || event.kind === 'look') delayMs = delayOfRefusal(context);
      // The announcement says what the first checkpoint and the baseline have shown.
      const isUnready =
        (timing !== 'postponed' && lacksBaseline(tx.loop)) || lacksCheckpoint(place, ownLoop(context)?.loop);
      return isUnready ? reply : announceAt(context, event, reply);
    });
  const check = async ({ about, loop }: Question): Promise<Findings> => {
    if (about === 'checks') return checkClaim(place, loop, () => checkTimeMs(loop, deadlineMs));
    // Only where a goal will bring another stop is this one let go for a prompt.
    inReview = await awaitReview(place, deadlineMs, known?.goal.kind === 'open' ? known.session : undefined);
    return { review: inReview?.review, whyUnreviewed: inReview?.whyUnreviewed };
  };
  try {
    let reply = await decideAndCheck<Answer | Wait>(place, step, check);
    while (reply.kind === 'wait') {
      wait = await waitForCommands(place, sessionId, reply);
      reply = await decideAndCheck<Answer | Wait>(place, step, check);
    }
    const answer = reply;
    await noteKimiPid(place, own);
    if (reply.kind === 'block' && delayMs > 0) await sleep(delayMs);
    const starting = timing && lacksCheckpoint(place, own) ? own : undefined;
    if (starting) await checkpointBeforeWork(place, starting);
    if (own || known?.loopId) await followWorker(place, sessionId, event, known?.loopId, own);
    if (timing && timing !== 'postponed' && lacksBaseline(own))
      await ensureBaseline(place, { timing, timeMs: checkTimeMs(own, deadlineMs) });
    else if (!starting) return answer;
    return await transact(place, (tx) =>
      withContext(tx, {}, (context) => announceAt(context, event, vetBaseline(context, event, answer))),
    );
  } catch (error) {
    // With nothing being counted, an open goal would start turns for ever, or close as complete unproven.
    const isStop = event.kind === 'stop' && known?.subagents.running === 0;
    const isClaim = event.kind === 'tool' && event.name === 'UpdateGoal' && event.input.status === 'complete';
    if (known?.goal.kind === 'open' && (isStop || isClaim)) {
      return block(note('fault', { problem: describeError(error) }));
    }
    throw error;
  }
}

function route(context: HookContext, event: HookEvent): Reply | undefined {
  switch (event.kind) {
    case 'stop':
      return onStop(context, event);
    case 'tool':
      return onTool(context, event);
    case 'look':
      return onLook(context, event);
    case 'compacted':
      // That drops what the hook has said, and may drop what the user has.
      context.conversation.toldLoopId = undefined;
      return undefined;
    case 'command_detached':
      return void onCommandDetached(context, event);
    case 'prompt':
      return onPrompt(context, event);
    case 'skill_turn':
      return onSkillTurn(context, event);
    case 'goal_turn':
      return void onGoalTurn(context, event);
    case 'user_turn':
      return void onUserTurn(context, event);
    case 'goal_not_created':
      return void onGoalNotCreated(context, event);
    case 'abort':
      return void onAbort(context, event);
    case 'subagent_start':
      return void onSubagentStart(context);
    case 'subagent_stop':
      return void onSubagentStop(context);
    case 'subagent_lost':
      return void onSubagentLost(context);
    case 'subagent_detached':
      context.conversation.subagents.hasBackground = true;
      return undefined;
    case 'session_start':
      return void onSessionStart(context, event.isResumed);
    case 'session_end':
      return void pauseLoop(context, 'its conversation was closed');
  }
}

function onSessionStart(context: HookContext, isResumed: boolean): void {
  const { tx, conversation } = context;
  tx.alsoWrite(() => sweepConversations(tx.place.home, tx.nowMs));
  if (!isResumed) return;
  // Kimi pauses the goal of a conversation that it reopens, and its subagents are gone.
  pauseLoop(context, 'its conversation was closed');
  conversation.subagents = newConversation(tx.place.project).subagents;
  conversation.lastTurnId = conversation.isPrint = conversation.background = undefined;
  if (conversation.goal.kind === 'none') conversation.mayHaveUsersGoal = true;
}
