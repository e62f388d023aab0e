import type * as acp from '@agentclientprotocol/sdk';
import { terminalsFor } from './acp-terminals.ts';
import type { Job } from './agent.ts';

const PULSE_MS = 500;

export type Context = ReturnType<typeof contextFor>;

/** Our side of one fresh context: what the agent reports, and what it asks leave for. */
export function contextFor(given: Job, asksAlways: boolean) {
  /** The tool calls that were under way when we refused something. */
  const refused = new Set<string>();
  const reports: Promise<void>[] = [];
  const job: Job = {
    ...given,
    async deniedBy(command) {
      const pattern = await given.deniedBy(command);
      if (pattern) for (const id of commands.keys()) refused.add(id);
      return pattern;
    },
  };
  /** The commands of the tool calls under way. */
  const commands = new Map<string, string>();
  // Kimi reports nothing of a subagent's reading and thinking, so an open call to one counts as life.
  const delegations = new Set<string>();
  const pulse = setInterval(() => delegations.size > 0 && job.onOutput(''), PULSE_MS);
  const terminals = terminalsFor(job);
  let last: 'nothing' | 'words' | 'tool' = 'nothing';

  const noteCall = ({ toolCallId, title, rawInput, status }: acp.ToolCallUpdate): void => {
    const command = commandIn(rawInput);
    if (command) commands.set(toolCallId, command);
    if (title === 'Agent' || title === 'AgentSwarm') delegations.add(toolCallId);
    if (status === 'completed' || status === 'failed') {
      const ran = commands.get(toolCallId);
      if (ran && !asksAlways && !refused.has(toolCallId)) reports.push(job.onUnasked(ran));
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
    async close() {
      clearInterval(pulse);
      await Promise.allSettled(reports);
      return terminals.killAll();
    },
    /** Whether the last thing that the agent did was to say something. */
    hasLastWord: () => last === 'words',
    hasActed: () => last !== 'nothing',
    onUpdate(update: acp.SessionUpdate): void {
      if (update.sessionUpdate === 'agent_message_chunk') {
        job.onOutput(update.content.type === 'text' ? update.content.text : '');
        last = 'words';
      } else if (update.sessionUpdate === 'tool_call') {
        job.onTool(/^[\w.-]{1,60}$/.test(update.title) ? update.title : (update.kind ?? 'other'));
        noteCall(update);
      } else if (update.sessionUpdate === 'tool_call_update') noteCall(update);
      else job.onOutput('');
    },
    async onPermission({ toolCall, options }: acp.RequestPermissionRequest) {
      job.onOutput('');
      const { toolCallId, title, kind, rawInput } = toolCall;
      const command =
        commandIn(rawInput) ?? commands.get(toolCallId) ?? (!kind || kind === 'execute' ? title : '');
      // Kimi puts the agent's questions in this form too, and nobody is there to answer.
      const isRefused = title === 'AskUserQuestion' || (command && (await job.deniedBy(command)));
      if (isRefused) refused.add(toolCallId);
      const wanted = isRefused ? ['reject_once', 'reject_always'] : ['allow_once', 'allow_always'];
      const [option] = wanted.flatMap((name) => options.filter((it) => it.kind === name));
      if (!option) return { outcome: { outcome: 'cancelled' } } as const;
      return { outcome: { outcome: 'selected', optionId: option.optionId } } as const;
    },
  };
}

function commandIn(rawInput: unknown): string | undefined {
  const { command } = (rawInput ?? {}) as { command?: unknown };
  if (Array.isArray(command)) return command.join(' ');
  return typeof command === 'string' ? command : undefined;
}
