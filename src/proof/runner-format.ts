import { mochaTitle, noteTapeTitle } from './runner-lines.ts';
import { add, addOnce, count, cutShort, type Rule, type Stream, summary, tally } from './runner-stream.ts';
import { type Format, RUNNERS } from './runners.ts';

/** A format's patterns are narrower than most rules, so they go first. */
const RULES: Rule[] = [
  ...RUNNERS.flatMap(({ format }) => (format ? openingRules(format) : [])),
  ...new Set(RUNNERS.flatMap(({ rules = [] }) => rules)),
];

/** Returns whether the line was a runner's. */
export function readLine(stream: Stream, line: string): boolean {
  if (stream.mocha?.title && line.startsWith(' ')) return mochaTitle(stream, line.trim());
  const { only, listed } = stream;
  const [, name] = listed?.exec(line) ?? [];
  if (name) add(stream, 'failing', withoutPosition(name));
  const rule = name ? undefined : (only ?? RULES).find(([pattern]) => pattern.test(line));
  rule?.[1](stream, ...(rule[0].exec(line) ?? []).slice(1).map((group) => group ?? ''));
  if (line.startsWith('# ')) noteTapeTitle(stream, line.slice(2));
  stream.previousLine = line;
  return Boolean(name || rule || only);
}

function openingRules(format: Format): Rule[] {
  const rules = rulesOf(format);
  return format.begins ? [[format.begins, (stream) => Object.assign(stream, { only: rules })]] : rules;
}

function rulesOf(format: Format): Rule[] {
  const { counts, list, countedByName = [] } = format;
  const end = (stream: Stream, text = '') => {
    for (const outcome of countedByName)
      count(stream.results, outcome, stream.results[outcome].length - stream.summed[outcome]);
    stream.only = undefined;
    summary(stream, text);
  };
  const rules: [RegExp | undefined, Rule[1]][] = [
    [format.summary, end],
    [
      list?.after,
      (stream, text = '') => [tally(stream, text), Object.assign(stream, { listed: list?.failing })],
    ],
    [counts, (stream, text = '') => [tally(stream, text), Object.assign(stream, { listed: undefined })]],
    [list?.before, (stream) => Object.assign(stream, { listed: undefined })],
    [format.cutShort, cutShort],
    [format.skipping, (stream, name = '') => add(stream, 'skipping', withoutPosition(name))],
    [format.passing, (stream, name = '') => add(stream, 'passing', withoutPosition(name))],
    [format.broken, (stream, name = '') => addOnce(stream, 'broken', name)],
    [format.failing, (stream, name = '') => addOnce(stream, 'failing', name)],
    [format.whole, (stream, name = '') => [addOnce(stream, 'wholes', name), summary(stream, '')]],
  ];
  return rules.filter((rule): rule is Rule => rule[0] !== undefined);
}

/** A test keeps its name when a line is added above it. */
function withoutPosition(name: string): string {
  return name.replace(/:\d+:\d+(?= ›)/, '').replaceAll(' › ', ' > ');
}
