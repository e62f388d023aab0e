import type {
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { type Terminals, terminalsFor } from './acp-terminals.ts';
import type { Job } from './agent.ts';

const PULSE_MS = 500;

/** Our side of one fresh context: what the agent reports, and what it asks leave for. */
export interface Context {
  terminals: Terminals;
  onUpdate(update: SessionUpdate): void;
  onPermission(request: RequestPermissionRequest): Promise<RequestPermissionResponse>;
  /** Whether the last thing that the agent did was to say something. */
  hasLastWord(): boolean;
  hasActed(): boolean;
  close(): Promise<void>;
}

export function contextFor(job: Job): Context {
  /** The commands of the tool calls under way. */
  const commands = new Map<string, string>();
  // Kimi reports nothing of a subagent's reading and thinking, so an open call to one counts as life.
  const delegations = new Set<string>();
  const pulse = setInterval(() => delegations.size > 0 && job.onOutput(''), PULSE_MS);
  const terminals = terminalsFor(job);
  let last: 'nothing' | 'words' | 'tool' = 'nothing';

  const noteCall = ({ toolCallId, title, rawInput, status }: ToolCallUpdate): void => {
    const command = commandIn(rawInput);
    if (command) commands.set(toolCallId, command);
    if (title === 'Agent' || title === 'AgentSwarm') delegations.add(toolCallId);
    if (status === 'completed' || status === 'failed') {
      commands.delete(toolCallId);
      delegations.delete(toolCallId);
    }
    // Kimi first announces a call by the bare name of its tool.
    if (title && status !== 'pending') job.onAction(title);
    job.onOutput(title ? `\n[${title}]\n` : '');
    last = 'tool';
  };

  return {
    terminals,
    close() {
      clearInterval(pulse);
      return terminals.killAll();
    },
    hasLastWord: () => last === 'words',
    hasActed: () => last !== 'nothing',
    onUpdate(update) {
      if (update.sessionUpdate === 'agent_message_chunk') {
        job.onOutput(update.content.type === 'text' ? update.content.text : '');
        last = 'words';
      } else if (update.sessionUpdate === 'tool_call') {
        job.onTool(/^[\w.-]{1,60}$/.test(update.title) ? update.title : (update.kind ?? 'other'));
        noteCall(update);
      } else if (update.sessionUpdate === 'tool_call_update') noteCall(update);
      else job.onOutput('');
    },
    async onPermission({ toolCall, options }) {
      job.onOutput('');
      const { toolCallId, title, kind, rawInput } = toolCall;
      const command =
        commandIn(rawInput) ?? commands.get(toolCallId) ?? (!kind || kind === 'execute' ? title : '');
      // Kimi puts the agent's questions in this form too, and nobody is there to answer.
      const isRefused = title === 'AskUserQuestion' || (command && (await job.deniedBy(command)));
      const wanted = isRefused ? ['reject_once', 'reject_always'] : ['allow_once', 'allow_always'];
      const [option] = wanted.flatMap((name) => options.filter((it) => it.kind === name));
      return {
        outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' },
      };
    },
  };
}

function commandIn(rawInput: unknown): string | undefined {
  const { command } = (rawInput ?? {}) as { command?: unknown };
  if (Array.isArray(command)) return command.join(' ');
  return typeof command === 'string' ? command : undefined;
}
