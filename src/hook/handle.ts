import { transactWithChecks } from '../control/judge.ts';
import type { Owner } from '../loop/loop.ts';
import { note } from '../prompt/template.ts';
import { describeError } from '../store/fault.ts';
import { placeOf } from '../store/place.ts';
import { newConversation } from './conversation.ts';
import { loadConversation, saveConversation, sweepConversations } from './conversation-file.ts';
import { logIteration } from './iteration-log.ts';
import { onGoalNotCreated } from './on-goal-tool.ts';
import { onPrompt, onSkillTurn } from './on-prompt.ts';
import { onStop } from './on-stop.ts';
import { onTool } from './on-tool.ts';
import { onGoalTurn, onUserTurn } from './on-turn.ts';
import type { HookEvent, Payload } from './payload.ts';
import { ALLOW, type Answer, block, catchUp, pauseLoop, type Reply, type Scene } from './scene.ts';
import { onAbort, onSubagentLost, onSubagentStart, onSubagentStop } from './subagents.ts';

export interface Launch {
  home: string;
  kimiPid?: number;
  firedAtMs: number;
  deadlineMs: number;
}

export async function handle({ sessionId, cwd, host, event }: Payload, launch: Launch): Promise<Answer> {
  const { home, firedAtMs } = launch;
  const owner: Owner = { id: sessionId, pid: launch.kimiPid };
  const isStart = event.kind === 'session_start';
  const known = loadConversation(home, sessionId);
  // Under `kimi acp`, only SessionStart's cwd is the project.
  const place = placeOf(isStart ? cwd : (known?.project ?? cwd), home);
  try {
    return await transactWithChecks<Answer>(place, launch.deadlineMs, (desk, trial) => {
      const conversation = loadConversation(home, sessionId) ?? newConversation(place.project);
      const before = JSON.stringify(conversation);
      const scene: Scene = { desk, trial, conversation, owner, host, firedAtMs };
      catchUp(scene);
      const loop = desk.sight.kind === 'present' ? desk.sight.loop : undefined;
      const reply = route(scene, event) ?? ALLOW;
      logIteration(scene, loop, reply);
      if (isStart || JSON.stringify(conversation) !== before) {
        desk.alsoWrite(() => saveConversation(home, owner, conversation));
      }
      return reply;
    });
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

function route(scene: Scene, event: HookEvent): Reply | undefined {
  switch (event.kind) {
    case 'stop':
      return onStop(scene);
    case 'tool':
      return onTool(scene, event);
    case 'prompt':
      return onPrompt(scene, event);
    case 'skill_turn':
      return onSkillTurn(scene, event);
    case 'goal_turn':
      return void onGoalTurn(scene, event);
    case 'user_turn':
      return void onUserTurn(scene, event);
    case 'goal_not_created':
      return void onGoalNotCreated(scene, event);
    case 'abort':
      return void onAbort(scene, event);
    case 'subagent_start':
      return void onSubagentStart(scene);
    case 'subagent_stop':
      return void onSubagentStop(scene);
    case 'subagent_lost':
      return void onSubagentLost(scene);
    case 'subagent_detached':
      scene.conversation.subagents.hasBackground = true;
      return undefined;
    case 'session_start':
      return void onSessionStart(scene, event.isResumed);
    case 'session_end':
      return void pauseLoop(scene, 'its conversation was closed');
  }
}

function onSessionStart(scene: Scene, isResumed: boolean): void {
  const { desk, conversation } = scene;
  conversation.project = desk.place.project;
  desk.alsoWrite(() => sweepConversations(desk.place.home, desk.nowMs));
  if (!isResumed) return;
  // Kimi pauses the goal of a conversation that it reopens, and its subagents are gone.
  pauseLoop(scene, 'its conversation was closed');
  conversation.subagents = newConversation(desk.place.project).subagents;
  conversation.lastTurnId = undefined;
  if (conversation.goal.kind === 'none') conversation.mayHaveUsersGoal = true;
}
