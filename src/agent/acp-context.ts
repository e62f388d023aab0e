import { basename } from 'node:path';
import type * as acp from '@agentclientprotocol/sdk';
import type { ToolCall } from '../loop/spinning.ts';
import { terminalsFor } from './acp-terminals.ts';
import type { Job } from './agent.ts';

const PULSE_MS = 500;

export type Context = ReturnType<typeof contextFor>;

/** Our side of one fresh context: what the agent reports, and what it asks leave for. `interrupt` ends its turn. */
export function contextFor(given: Job, asksAlways: boolean, interrupt: () => void) {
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
  const underWay = new Map<string, ToolCall>();
  const delegations = new Set<string>();
  // Kimi reports nothing of a subagent's reading and thinking, and Claude nothing of a command until it ends.
  const ownCommands = new Set<string>();
  const pulse = setInterval(() => delegations.size + ownCommands.size > 0 && job.onOutput(''), PULSE_MS);
  const terminals = terminalsFor({
    ...job,
    deniedBy(command) {
      // A subagent's commands show only here.
      if (delegations.size > 0) job.afterTool({ name: 'Bash', input: { command }, mayRepeat: true });
      return job.deniedBy(command);
    },
  });
  let last: 'nothing' | 'words' | 'tool' = 'nothing';
  let providerError: string | undefined;

  const noteCall = ({ toolCallId, title, kind, rawInput, status }: acp.ToolCallUpdate): void => {
    // Not every agent gives a call's input, but its title then says what it is.
    const known = underWay.get(toolCallId);
    const call = { name: known?.name ?? toolName(title, kind), input: rawInput ?? known?.input ?? title };
    underWay.set(toolCallId, call);
    job.onOutput(title ? `\n[${title}]\n` : '');
    const command = commandIn(rawInput);
    if (command) commands.set(toolCallId, command);
    if (title === 'Agent' || title === 'AgentSwarm') delegations.add(toolCallId);
    if (kind === 'execute' && !asksAlways) ownCommands.add(toolCallId);
    if (status === 'completed' || status === 'failed') {
      const ran = commands.get(toolCallId);
      if (ran && !asksAlways && !refused.has(toolCallId)) reports.push(job.onUnasked(ran));
      commands.delete(toolCallId);
      delegations.delete(toolCallId);
      ownCommands.delete(toolCallId);
      underWay.delete(toolCallId);
      job.afterTool({ ...call, mayRepeat: terminals.isBusy() });
      // Between two steps, no call is cut off half done.
      if (underWay.size === 0 && job.hasNews()) interrupt();
    }
    // Kimi first announces a call by the bare name of its tool.
    if (title && status !== 'pending') job.onAction(title);

    last = 'tool';
  };

  return {
    terminals,
    async close() {
      clearInterval(pulse);
      await Promise.allSettled(reports);
      return terminals.killAll();
    },
    /** Calls that an interrupted turn has announced never end. */
    beginTurn() {
      underWay.clear();
      ownCommands.clear();
    },
    /** Codex marks its thread as failed, gives the cause as a message, and ends the turn as usual. */
    providerError: () => providerError,
    /** Whether the last thing that the agent did was to say something. */
    hasLastWord: () => last === 'words',
    hasActed: () => last !== 'nothing',
    onUpdate(update: acp.SessionUpdate): void {
      if (Object(update._meta).codex?.threadStatus?.type === 'systemError') providerError = '';
      if (update.sessionUpdate === 'agent_message_chunk') {
        const text = update.content.type === 'text' ? update.content.text : '';
        job.onOutput(text);
        if (providerError !== undefined) providerError += text;
        last = 'words';
      } else if (update.sessionUpdate === 'tool_call') {
        job.onTool(toolName(update.title, update.kind));
        noteCall(update);
      } else if (update.sessionUpdate === 'tool_call_update') noteCall(update);
      else job.onOutput('');
    },
    async onPermission({ toolCall, options }: acp.RequestPermissionRequest) {
      job.onOutput('');
      const { toolCallId, title, kind, rawInput } = toolCall;
      const command =
        commandIn(rawInput) ?? commands.get(toolCallId) ?? (!kind || kind === 'execute' ? title : '');
      // Kimi puts the agent's questions in this form too.
      const isQuestion = title === 'AskUserQuestion';
      if (isQuestion) job.onQuestion(questionIn(toolCall, options));
      const isRefused =
        isQuestion ||
        (job.onlyFile
          ? !onlyReadsOrWrites(job.onlyFile, toolCall)
          : command && (await job.deniedBy(command)));
      if (isRefused) refused.add(toolCallId);
      const wanted = isRefused ? ['reject_once', 'reject_always'] : ['allow_once', 'allow_always'];
      const [option] = wanted.flatMap((name) => options.filter((it) => it.kind === name));
      if (!option) return { outcome: { outcome: 'cancelled' } } as const;
      return { outcome: { outcome: 'selected', optionId: option.optionId } } as const;
    },
  };
}

function questionIn({ content }: acp.ToolCallUpdate, options: acp.PermissionOption[]): string {
  const texts = (content ?? []).map((it) => Object(it).content?.text);
  const choices = options.flatMap(({ kind, name }) => (kind === 'allow_once' ? name : []));
  return `${texts.join(' ')} (${choices.join(' / ')})`;
}

function onlyReadsOrWrites(file: string, { kind, title, content, locations }: acp.ToolCallUpdate): boolean {
  if (kind === 'read' || kind === 'search') return true;
  // Kimi gives the path only at the end of its last sentence.
  const path = locations?.[0]?.path ?? Object(content?.at(-1)).content?.text;
  return (kind === 'edit' || title === 'Write') && String(path).endsWith(basename(file));
}

function toolName(title?: string | null, kind?: string | null): string {
  return title && /^[\w.-]{1,60}$/.test(title) ? title : (kind ?? 'other');
}

function commandIn(rawInput: unknown): string | undefined {
  const { command } = (rawInput ?? {}) as { command?: unknown };
  if (Array.isArray(command)) return command.join(' ');
  return typeof command === 'string' ? command : undefined;
}
