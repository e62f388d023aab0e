import { existsSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { addSpent, type Spent } from '../loop/usage.ts';
import { attempt, listIfPresent, modifiedAtMs, readRange } from '../system/files.ts';
import { userHome } from '../system/folders.ts';

// Kimi Code's own files, which are no public interface: what cannot be read is taken as not there.
// They grow without end, so a whole one is read only when a part of it gives no answer.

/** Holds the system prompt, and what Kimi notes around it. */
const HEAD_BYTES = 256 * 1024;
/** Holds the index's newest sessions, or the end of a turn. */
const TAIL_BYTES = 64 * 1024;

/** How far each agent's log has been read, in bytes. */
export type Offsets = Record<string, number>;

export interface BackgroundCommand {
  taskId: string;
  description: string;
  /** It has outlasted the hook's longest wait, as a server does. */
  isEndless?: boolean;
}

export interface SubagentActivity {
  isInTurn: boolean;
  lastAtMs: number;
}

export interface TurnError {
  code?: string;
  message?: string;
  details?: { statusCode?: number };
}

export function kimiCodeHome(): string {
  return resolve(process.env.KIMI_CODE_HOME || join(userHome(), '.kimi-code'));
}

/** The session's folder, which the functions below take. */
export function findSession(sessionId: string): string | undefined {
  const [index, sessions] = [join(kimiCodeHome(), 'session_index.jsonl'), join(kimiCodeHome(), 'sessions')];
  const mark = `"sessionId":${JSON.stringify(sessionId)}`;
  const listed = (from: number) => linesWith<{ sessionDir?: string }>(readRange(index, from), mark).at(-1);
  // A sandboxed Kimi has an index of its own.
  const unlisted = () =>
    listIfPresent(sessions)
      .map((name) => join(sessions, name, basename(sessionId)))
      .find(existsSync);
  return attempt(() => (listed(-TAIL_BYTES) ?? listed(0))?.sessionDir) ?? attempt(unlisted);
}

/** No hook's payload says so. */
export function isEditorSession(session: string): boolean {
  return environmentOf(session).startsWith('acp:');
}

/** The user's name for the machine or container in which the agent's tools run, if that is not the hook's. */
export function remoteOf(session: string): string | undefined {
  const environment = environmentOf(session);
  return /^(local$|acp:)/.test(environment) ? undefined : environment;
}

/** It is set when a session is made. Releases after 2.1.0 have renamed the field. */
function environmentOf(session: string): string {
  type Line = { runtimeId?: string; environmentId?: string };
  const head = attempt(() => readRange(logOf(session), 0, HEAD_BYTES)) ?? Buffer.alloc(0);
  const last = linesWith<Line>(head, '.set_binding"').findLast((it) => it.environmentId ?? it.runtimeId);
  return String(last?.environmentId ?? last?.runtimeId ?? 'local');
}

/** What we look for in a session that has had a turn, and do not find. */
export function whatIsMissing(sessionId: string): string | undefined {
  const log = readWholeLog(sessionId);
  if (!log) return "the session's log";
  const hasReply = linesWith<{ reason?: string }>(log, '"type":"turn.ended"').some(
    (it) => it.reason === 'completed',
  );
  const types = ['turn.prompt', 'turn.ended', ...(hasReply ? ['step.begin', 'usage.record'] : [])];
  return types.find((type) => !log.includes(`"type":"${type}"`));
}

export function isCommandRunning(session: string, { taskId }: BackgroundCommand): boolean {
  type Line = { info?: { taskId?: string; status?: string } };
  const last = (from: number) =>
    linesWith<Line>(readRange(logOf(session), from), '"type":"task.').findLast(
      ({ info }) => info?.taskId === taskId,
    );
  return attempt(() => last(-TAIL_BYTES) ?? last(0))?.info?.status === 'running';
}

/** The ends of the logs, of subagents too. */
export function logEnds(session: string): Offsets {
  const agents = attempt(() => listIfPresent(join(session, 'agents'))) ?? [];
  return Object.fromEntries(
    agents.map((agent) => [agent, attempt(() => statSync(logOf(session, agent)).size) ?? 0]),
  );
}

/** What has been spent since `offsets`, which this moves on. */
export function readSpent(session: string, offsets: Offsets): Spent | undefined {
  let spent: Spent | undefined;
  for (const [agent, size] of Object.entries(logEnds(session))) {
    const from = offsets[agent] ?? 0;
    const bytes = size > from ? attempt(() => readRange(logOf(session, agent), from, size)) : undefined;
    // The last line may be only half written.
    const whole = bytes?.subarray(0, bytes.lastIndexOf('\n') + 1) ?? Buffer.alloc(0);
    offsets[agent] = Math.min(from, size) + whole.length;
    type Line = { model?: string; usage?: Record<string, number | undefined> };
    for (const { model = 'unknown', usage } of linesWith<Line>(whole, '"type":"usage.record"')) {
      const { inputOther, inputCacheCreation = 0, inputCacheRead: cached = 0, output = 0 } = usage ?? {};
      // Kimi notes zeros for a provider that reports nothing.
      if (inputOther === undefined || inputOther + inputCacheCreation + cached + output === 0) continue;
      spent = addSpent(spent, { [model]: { input: inputOther + inputCacheCreation, cached, output } });
    }
  }
  return spent;
}

/** How the main agent's turn number `count` ended. Nothing while Kimi has not written that down. */
export function turnEnding(session: string, count: number): { error?: TurnError } | undefined {
  const last = lastEnding(session, 'main');
  return last && last.turnId + 1 >= count ? last : undefined;
}

/** The agent whose turn of this number has ended last. Each numbers its own from 0. */
export function whoseTurn(session: string, turnId: number): string | undefined {
  const endings = Object.keys(logEnds(session)).flatMap((agent) => {
    const ending = lastEnding(session, agent);
    return ending?.turnId === turnId ? { agent, time: ending.time } : [];
  });
  return endings.sort((one, other) => other.time - one.time)[0]?.agent;
}

function lastEnding(session: string, agent: string) {
  const tail = attempt(() => readRange(logOf(session, agent), -TAIL_BYTES)) ?? Buffer.alloc(0);
  return linesWith<{ turnId: number; time: number; error?: TurnError }>(tail, '"type":"turn.ended"').at(-1);
}

/** Of the subagents whose logs have changed since `sinceMs`. Nothing if there are none, or a log is not understood. */
export function subagentActivity(session: string, sinceMs: number): SubagentActivity | undefined {
  return attempt(() => {
    const logs = listIfPresent(join(session, 'agents'))
      .filter((agent) => agent !== 'main')
      .map((agent) => logOf(session, agent))
      .filter((log) => modifiedAtMs(log) >= sinceMs && isSubagentLog(log));
    const marks = logs.map((log) => lastTurnMark(log, -TAIL_BYTES) ?? lastTurnMark(log, 0));
    if (marks.length === 0 || marks.includes(undefined)) return undefined;
    return {
      isInTurn: marks.some((mark) => mark !== 'turn.ended'),
      lastAtMs: Math.max(...logs.map(modifiedAtMs)),
    };
  });
}

/** A `/btw` question has an agent and a log too. */
function isSubagentLog(log: string): boolean {
  const origin = '"origin":{"kind":"system_trigger","name":"subagent"}';
  return readRange(log, 0, HEAD_BYTES).includes(origin) || readRange(log, 0).includes(origin);
}

/** Each step is a mark too, so that the end of the file has one in a long turn. */
function lastTurnMark(log: string, from: number): string | undefined {
  const marks = String(readRange(log, from)).matchAll(/"type":"(turn\.prompt|step\.begin|turn\.ended)"/g);
  return [...marks].at(-1)?.[1];
}

/** The main agent's. Nothing if the session or its log is not found. */
export function readWholeLog(sessionId: string): Buffer | undefined {
  const session = findSession(sessionId);
  return session ? attempt(() => readRange(logOf(session), 0)) : undefined;
}

function logOf(session: string, agent = 'main'): string {
  return join(session, 'agents', agent, 'wire.jsonl');
}

/** The JSON lines that hold `mark`. Its quotes cannot stand unescaped in anyone's text. */
export function linesWith<Line>(bytes: Buffer, mark: string): Line[] {
  const lines: Line[] = [];
  for (let at = bytes.indexOf(mark); at !== -1; at = bytes.indexOf(mark, at + 1)) {
    const end = bytes.indexOf('\n', at);
    const text = bytes.toString('utf8', bytes.lastIndexOf('\n', at) + 1, end === -1 ? undefined : end);
    const line = attempt<Line>(() => JSON.parse(text));
    if (line) lines.push(line);
  }
  return lines;
}
