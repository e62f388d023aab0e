import { join } from 'node:path';
import retroTemplate from '../../../prompts/manager/retro.md';
import { readEditedJson } from '../../base/edited-json.ts';
import { decodeText, withAppended } from '../../base/encoding.ts';
import { isObject } from '../../base/fields.ts';
import { GUARDRAILS_PATH, RETRO_PATH } from '../../base/paths.ts';
import { clip, oneLine } from '../../base/text.ts';
import { isFailure } from '../../loop/history.ts';
import type { RunOptions } from '../../loop/loop.ts';
import { failureLines } from '../../loop/proof.ts';
import type { Usage } from '../../loop/usage.ts';
import { fill } from '../../prompt/template.ts';
import { withAgentSettings } from '../../run/agent-options.ts';
import type { RunHost } from '../../run/context.ts';
import { RULES_BYTES } from '../../run/material.ts';
import { loadSettings } from '../../store/settings-file.ts';
import { partOf } from '../../store/side-file.ts';
import { readIfPresent, writeAtomic } from '../../system/files.ts';
import { publishable } from '../../system/leaks.ts';
import { type LogEntry, readLog } from '../log.ts';
import { consult } from './consult.ts';

const READ_SETBACKS = 30;
const MAX_LESSONS = 5;
const LESSON_LENGTH = 300;
/** An agent or a provider that fails teaches the next worker nothing. */
const IGNORED_OUTCOMES = [
  'agent_failed',
  'review_failed',
  'max_time_reached',
  'max_tokens_reached',
  'max_cost_reached',
];

interface Lesson {
  text: string;
  /** Their numbers in the history. */
  iterations: number[];
}

export interface Retro {
  /** How many iterations there were to learn from. */
  read: number;
  /** Only those that the guardrails lack. */
  lessons: Lesson[];
  applied: boolean;
  notices: string[];
  usage: Usage | null;
}

/** Proposes guardrails from recent setbacks. Until there are new ones, the proposal stands, so what was shown is what is applied. */
export async function retro(host: RunHost, given: Partial<RunOptions>, applies: boolean): Promise<Retro> {
  const { place } = host;
  const options = withAgentSettings(place, loadSettings(place), given);
  const setbacks = readLog(place)
    .filter((entry) => isFailure(entry) && !IGNORED_OUTCOMES.includes(entry.outcome))
    .slice(-READ_SETBACKS);
  const last = setbacks.at(-1)?.at;
  if (!last) return { read: 0, lessons: [], applied: false, notices: [], usage: null };

  const path = join(place.project, GUARDRAILS_PATH);
  const proposal = partOf<{ last: string; lessons: Lesson[] }>(place, 'notes', 'retro');
  const earlier = proposal.load();
  const { lessons: proposed, usage } =
    earlier?.last === last
      ? { lessons: earlier.lessons, usage: null }
      : await consult(host, options, async ({ ask, usage }) => {
          const guardrails = clip(decodeText(readIfPresent(path)).trim(), RULES_BYTES);
          const prompt = fill(retroTemplate, {
            guardrails,
            setbacks: setbacks.map(setbackText).join('\n\n'),
          });
          const read = async (bytes: Buffer) => readLessons(bytes, setbacks);
          const lessons = await ask({ phase: 'retro', role: 'coach', path: RETRO_PATH, prompt, read });
          return { lessons, usage: usage() };
        });
  proposal.save({ last, lessons: proposed });

  const before = readIfPresent(path);
  const known = new Set(
    decodeText(before)
      .split(/[\r\n]/)
      .map(normalizeLine),
  );
  const lessons = proposed.filter(
    ({ text }) => !known.has(normalizeLine(text)) && known.add(normalizeLine(text)),
  );
  const applied = applies && lessons.length > 0;
  const after = withAppended(
    before,
    lessons.map(({ text }) => `- ${text}`),
  );
  if (applied) writeAtomic(path, after);
  const isLong = applied && after.length > RULES_BYTES;
  const notices = isLong
    ? [`A prompt holds only the first ${RULES_BYTES} bytes of ${GUARDRAILS_PATH}. Shorten it.`]
    : [];
  return { read: setbacks.length, lessons, applied, notices, usage };
}

function setbackText({ number, story, outcome, reason, review, failure }: LogEntry): string {
  return [
    `#${number}${story ? ` (${story})` : ''} ${outcome}: ${oneLine(reason, 600)}`,
    ...(review ? [`Reviewer: ${oneLine(`${review.assessment} ${review.feedback}`, 800)}`] : []),
    ...(failure ? [clip(failureLines(failure, 12).join('\n'), 1200)] : []),
  ].join('\n');
}

function readLessons(bytes: Buffer, setbacks: LogEntry[]): { answer: Lesson[] } | { faults: string[] } {
  const { fields, problem } = readEditedJson(bytes, ['lessons']);
  const { lessons } = fields;
  if (problem || !Array.isArray(lessons) || lessons.length > MAX_LESSONS)
    return { faults: [problem ?? `"lessons" must be a list of at most ${MAX_LESSONS}`] };
  const answer = lessons.map((lesson) => {
    const { text, iterations = [] } = isObject(lesson) ? lesson : { text: '' };
    return {
      text: typeof text === 'string' ? oneLine(publishable(text), Infinity).replace(/^- /, '') : '',
      iterations: [iterations].flat().map((number) => Number(String(number).replace('#', ''))),
    };
  });
  const isGiven = (number: number) => setbacks.some((entry) => entry.number === number);
  const faults = answer.flatMap(({ text, iterations }, index) => [
    ...(text && text.length <= LESSON_LENGTH
      ? []
      : [`lesson ${index + 1} needs a "text" of at most ${LESSON_LENGTH} characters`]),
    ...(iterations.length > 0 && iterations.every(isGiven)
      ? []
      : [`lesson ${index + 1} must name "iterations" from those given`]),
  ]);
  return faults.length > 0 ? { faults } : { answer };
}

/** Lines that differ only in case, spacing or punctuation are the same. */
function normalizeLine(line: string): string {
  return line.toLowerCase().replace(/[\s.,;:!`*'"-]/g, '');
}
