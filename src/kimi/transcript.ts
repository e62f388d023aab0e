import { clip, oneLine } from '../base/text.ts';
import { linesWith, readWholeLog } from './session-files.ts';

const ARGUMENTS_LENGTH = 300;
const RESULT_LENGTH = 1500;

interface Line {
  time: number;
  event?: {
    type: string;
    part?: { text?: string };
    name?: string;
    args?: Record<string, unknown>;
    result?: { output?: unknown };
  };
}

/** What the main agent said and did between two moments. Nothing if Kimi has no such session. */
export function kimiTranscript(sessionId: string, fromMs: number, toMs: number): string | undefined {
  const log = readWholeLog(sessionId);
  if (!log) return undefined;
  const lines = linesWith<Line>(log, '"type":"context.append_loop_event"');
  return (
    lines.flatMap((line) => (line.time >= fromMs && line.time <= toMs && describe(line)) || []).join('\n') ||
    undefined
  );
}

function describe({ event }: Line): string | undefined {
  const { type, part, name, args = {}, result } = event ?? {};
  if (type === 'content.part') return part?.text;
  if (type === 'tool.call')
    return `[${name}] ${oneLine(String(args.command ?? args.path ?? JSON.stringify(args)), ARGUMENTS_LENGTH)}`;
  const output = type === 'tool.result' && typeof result?.output === 'string' ? result.output.trimEnd() : '';
  return output && clip(output, RESULT_LENGTH).replace(/^/gm, '  | ');
}
