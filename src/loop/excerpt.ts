import { clip } from '../base/text.ts';

const FAILURE =
  /^\W*(not ok |FAIL|Failures?:|failures:|Failed |\d+\) |\d+ failing|=+ (FAILURES|ERRORS))|^\s*[●✖✘]|\bFAILED\b/;
const CAUSE =
  /(Error|Exception)( at |\b[^\n]{0,40}: )|^\W*(error|ERROR)\b(?!: 'test failed'|:$)|^\s+(message: |● (?!Console))|: error\b|^E {3}|\bpanic(ked at|:)|^\s+\S+_test\.go:\d+: |Failed asserting|^ +Difference:|[Ee]xpected\b/;
const PASSING = /^\s*(ok |[✓✔√] |# Subtest: )/;
const STACK_FRAME = /^[#\s]+at \S/;
const LINES_BEFORE_CAUSE = 3;
const LINE_LENGTH = 300;

/**
 * At most `most` lines of a failed command's output. They begin at the first failure's cause, as the end of
 * the output is often a runner's counters or the bottom of a stack. The last lines follow, for the summary.
 */
export function excerptOf(output: string, most: number): string[] {
  const all = output.split('\n').filter((line) => /[^#\s]/.test(line));
  const isDeepFrame = (line: string, at: number) =>
    STACK_FRAME.test(line) && STACK_FRAME.test(all[at - 1] ?? '');
  const lines =
    all.length > most ? all.filter((line, at) => !isDeepFrame(line, at) && !PASSING.test(line)) : all;
  const isCause = (line: string) => CAUSE.test(line.slice(0, LINE_LENGTH));
  // Tests that pass may log errors too, so a cause before the first failure is the second choice.
  const failure = lines.findIndex((line) => FAILURE.test(line.slice(0, LINE_LENGTH)));
  const after = lines.findIndex((line, at) => at >= failure && isCause(line));
  const cause = after === -1 ? lines.findLastIndex(isCause) : after;
  const [anchor, ending] = [cause === -1 ? failure : cause, Math.floor(most / 4)];
  const from = Math.max(0, anchor - Math.min(LINES_BEFORE_CAUSE, ending));
  if (anchor === -1 || lines.length <= most) return clipped(lines.slice(-most));
  const wanted = lines.filter((_, at) => at >= Math.min(from, lines.length - most + 1) || at === failure);
  if (wanted.length <= most) return clipped(wanted);
  return clipped([...wanted.slice(0, most - ending - 1), '…', ...wanted.slice(wanted.length - ending)]);
}

function clipped(lines: string[]): string[] {
  return lines.map((line) => clip(line, LINE_LENGTH));
}
