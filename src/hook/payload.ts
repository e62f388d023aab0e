import { isAbsolute } from 'node:path';
import { CHANGING_TOOLS, LOOP_TOOLS } from '../../hooks/rules.ts';
import { isObject } from '../base/fields.ts';
import { STATE_FILE_NAME } from '../base/paths.ts';
import { attempt } from '../system/files.ts';

export type ToolInput = Record<string, unknown>;

export type HookEvent =
  | { kind: 'session_start'; isResumed: boolean }
  | { kind: 'session_end' }
  | { kind: 'prompt'; parts: string[] }
  | { kind: 'skill_turn'; skill: string; args: string; turnId?: number }
  | { kind: 'user_turn'; turnId?: number }
  | { kind: 'goal_turn'; turnId?: number }
  | { kind: 'tool'; name: string; input: ToolInput; callId: string }
  | { kind: 'goal_not_created'; callId: string; why: 'declined' | 'exists' | 'other' }
  /** Any call that changes nothing. */
  | { kind: 'look'; name: string; input: ToolInput; isAtState: boolean }
  | { kind: 'compacted' }
  | { kind: 'command_detached'; taskId: string; description: string }
  /** From 2.6.3 Kimi sends it when the turn is over, with the turn's number, and does not wait for the answer. */
  | { kind: 'stop'; endedTurnId?: number }
  | { kind: 'abort'; cause: string; why: 'user' | 'error' | 'step_cap' }
  | { kind: 'subagent_start' | 'subagent_stop' | 'subagent_detached' | 'subagent_lost' };

export type EventOf<Kind> = Extract<HookEvent, { kind: Kind }>;

export interface Payload {
  sessionId: string;
  cwd: string;
  host: 'kimi-code' | 'kimi-cli';
  /** Kimi gives every conversation a title, but for those of `kimi -p`. */
  isTitled: boolean;
  event: HookEvent;
}

/** Nothing for input that is cut off, unknown, or names no conversation. */
export function readPayload(json: string): Payload | undefined {
  const raw = asObject(attempt(() => JSON.parse(json)));
  const [sessionId, cwd, event] = [stringOrEmpty(raw.session_id), stringOrEmpty(raw.cwd), readEvent(raw)];
  if (!event || !sessionId || !isAbsolute(cwd)) return undefined;
  return {
    sessionId,
    cwd,
    host: raw.client_type ? 'kimi-code' : 'kimi-cli',
    isTitled: Boolean(raw.session_title),
    event,
  };
}

export function stringOrEmpty(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

function readEvent(raw: ToolInput): HookEvent | undefined {
  const callId = stringOrEmpty(raw.tool_call_id);
  switch (raw.hook_event_name) {
    case 'SessionStart':
      return { kind: 'session_start', isResumed: raw.source === 'resume' };
    case 'SessionEnd':
      return { kind: 'session_end' };
    case 'UserPromptSubmit': {
      const parts = Array.isArray(raw.prompt) ? raw.prompt.map((part) => asObject(part).text) : [raw.prompt];
      return { kind: 'prompt', parts: parts.map(stringOrEmpty) };
    }
    case 'TurnStarted':
      return readTurn(raw);
    case 'PreToolUse': {
      const [name, input] = [stringOrEmpty(raw.tool_name), asObject(raw.tool_input)];
      if (new RegExp(`${CHANGING_TOOLS}|${LOOP_TOOLS}`).test(name))
        return { kind: 'tool', name, input, callId };
      return { kind: 'look', name, input, isAtState: stringOrEmpty(input.path).endsWith(STATE_FILE_NAME) };
    }
    case 'PermissionResult': {
      const isDeclined =
        raw.tool_name === 'CreateGoal' && /^(cancelled|rejected)$/.test(stringOrEmpty(raw.decision));
      return isDeclined ? { kind: 'goal_not_created', callId, why: 'declined' } : undefined;
    }
    case 'PostToolUseFailure': {
      const why = /already exists/i.test(JSON.stringify(raw.error ?? '')) ? 'exists' : 'other';
      return raw.tool_name === 'CreateGoal' ? { kind: 'goal_not_created', callId, why } : undefined;
    }
    case 'PostCompact':
      return { kind: 'compacted' };
    case 'Stop':
      return { kind: 'stop', endedTurnId: typeof raw.turn_id === 'number' ? raw.turn_id : undefined };
    case 'Interrupt':
      return { kind: 'abort', cause: 'the turn was interrupted', why: 'user' };
    case 'StopFailure': {
      const cause = `Kimi reported an error (${stringOrEmpty(raw.error_message).slice(0, 200) || 'no message'})`;
      return { kind: 'abort', cause, why: /exceeded maxSteps/.test(cause) ? 'step_cap' : 'error' };
    }
    case 'SubagentStart':
      // Kimi Code tells of it by TurnStarted.
      return raw.client_type ? undefined : { kind: 'subagent_start' };
    case 'SubagentStop':
      return { kind: 'subagent_stop' };
    case 'TaskStarted':
      if (!raw.detached) return undefined;
      if (raw.kind === 'agent') return { kind: 'subagent_detached' };
      return {
        kind: 'command_detached',
        taskId: stringOrEmpty(raw.task_id),
        description: stringOrEmpty(raw.description),
      };
    case 'Notification': {
      const isLost =
        stringOrEmpty(raw.source_id).startsWith('agent-') && raw.notification_type !== 'task.completed';
      return isLost ? { kind: 'subagent_lost' } : undefined;
    }
    default:
      return undefined;
  }
}

function readTurn({ origin_kind, origin_name, turn_id, prompt }: ToolInput): HookEvent | undefined {
  const turnId = typeof turn_id === 'number' ? turn_id : undefined;
  if (origin_name === 'goal_continuation') return { kind: 'goal_turn', turnId };
  if (origin_name === 'subagent') return { kind: 'subagent_start' };
  // A swarm runs a rate-limited subagent again.
  if (origin_kind === 'retry') return { kind: 'subagent_start' };
  if (origin_kind === 'user') return { kind: 'user_turn', turnId };
  if (origin_kind !== 'skill_activation') return undefined;

  const loaded = readLoadedSkill(stringOrEmpty(prompt));
  return loaded && { kind: 'skill_turn', ...loaded, turnId };
}

/** The skill whose body Kimi has put in `text`, because the user named it. */
export function readLoadedSkill(text: string): { skill: string; args: string } | undefined {
  // Only the first tag is Kimi's own. The ARGUMENTS line below it cannot be unescaped without loss.
  const tag = /<skill-loaded ([^>]*)>/.exec(text)?.[1] ?? '';
  const attributes = new Map([...tag.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name, value]));
  if (attributes.get('trigger') !== 'user-slash') return undefined;
  const entities: Record<string, string> = { '&quot;': '"', '&lt;': '<', '&gt;': '>', '&amp;': '&' };
  const args = (attributes.get('args') ?? '').replace(/&\w+;/g, (entity) => entities[entity] ?? entity);
  const skill = skillName(attributes.get('name'));
  // Someone who comes from Claude Code may have brought skills with these names.
  const isAnothers = ['ralph-loop', 'cancel-ralph'].includes(skill) && !text.includes('The omk-ralph hook');
  return { skill: isAnothers ? `another ${skill}` : skill, args };
}

/** Later Kimis put a plugin's name before its skills' own. */
export function skillName(name: unknown): string {
  return stringOrEmpty(name).replace(/^omk-ralph:/, '');
}

function asObject(value: unknown): ToolInput {
  return isObject(value) ? value : {};
}
