import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RalphError } from '../../../src/base/error.ts';
import { commandWord, parseInvocation, strayOption, withoutOptions } from '../../../src/loop/invocation.ts';

test.for([
  ['tidy up --max-iterations=2', 'tidy up', { max_iterations: 2 }],
  ['--max-iterations 0 tidy up', 'tidy up', { max_iterations: -1 }],
  ['--max-iterations -1 tidy', 'tidy', { max_iterations: -1 }],
  [
    `--verify "npm test" fix Bo's bug\n--verify='tsc -p .'`,
    "fix Bo's bug",
    { verify: ['npm test', 'tsc -p .'] },
  ],
  [`x --accept 'Bo's file opens'`, 'x', { accept: ["Bo's file opens"] }],
  ['x --verify "grep \\"a b\\" C:\\dir"', 'x', { verify: ['grep "a b" C:\\dir'] }],
  ['x --completion-promise “ALL DONE”', 'x', { completion_promise: 'ALL DONE' }],
  ['x --verify "run --max-time 5m"', 'x', { verify: ['run --max-time 5m'] }],
  ['make --max-iterations 3 the default', 'make --max-iterations 3 the default', {}],
  ['explain --verify in docs --max-time 1h', 'explain --verify in docs', { max_time: '1h' }],
  ['--force push --dry-run', '--force push --dry-run', {}],
  ['--verify-all things', '--verify-all things', {}],
  ['--no-baseline tidy --allow-old-failures=false', 'tidy', { no_baseline: true, allow_old_failures: false }],
  ['x --accept ‘it opens’  --accept=b ', 'x', { accept: ['it opens', 'b'] }],
  ['x --accept "no --verify a"', 'x', { accept: ['no --verify a'] }],
  ['--accept "no --verify" x', 'x', { accept: ['no --verify'] }],
  ['x--max-time 1h', 'x--max-time 1h', {}],
  ['--help', '', {}],
  ['"quoted task"', '"quoted task"', {}],
  ['status page is broken', 'status page is broken', {}],
])('%j is the task %j', ([text, task, options]) => {
  expect(parseInvocation(text)).toEqual({ command: 'start', task, options });
});

test('a command word with nothing else but options is a command', () => {
  expect(parseInvocation(' Cancel ')).toEqual({ command: 'cancel', options: {} });
  expect(parseInvocation('status')).toEqual({ command: 'status', options: {} });
  expect(parseInvocation('resume --max-iterations 9')).toEqual({
    command: 'resume',
    options: { max_iterations: 9 },
  });
});

test('the parts around a skill that is named mid-sentence are joined, each with its own options', () => {
  expect(parseInvocation(['please --max-time 1h ', '', ' --verify true fix it'])).toEqual({
    command: 'start',
    task: 'please fix it',
    options: { max_time: '1h', verify: ['true'] },
  });
  expect(parseInvocation(['now', 'please', 'cancel', '']).command).toBe('cancel');
  expect(parseInvocation('')).toEqual({ command: 'start', task: '', options: {} });
});

test.for([
  ['" explain --max-time 1h "', 'explain --max-time 1h', {}],
  ['--verify true “fix it”  --max-time 1h', 'fix it', { verify: ['true'], max_time: '1h' }],
  ['fix it --max-time 1h', 'fix it', { max_time: '1h' }],
  ['"say "hi" to\nBo" --max-time 1h', 'say "hi" to\nBo', { max_time: '1h' }],
  ['"a" or "b"', '"a" or "b"', {}],
  ['"say "hi" to Bo" twice', '"say "hi" to Bo" twice', {}],
  ['now "say "hi" to Bo"', 'now "say "hi" to Bo"', {}],
  ['"fix it', '"fix it', {}],
])('where a task may be in quotes, %j is the task %j', ([text, task, options]) => {
  expect(parseInvocation(text, { unquotes: true })).toEqual({ command: 'start', task, options });
});

test.for([
  [' Status', { word: 'status', rest: '', isAlone: true }],
  ['cancel!', { word: 'cancel', rest: '', isAlone: true }],
  [
    'resume,  --max-time 1h\n--verify true',
    { word: 'resume', rest: '--max-time 1h\n--verify true', isAlone: true },
  ],
  ['resume the upload', { word: 'resume', rest: 'the upload', isAlone: false }],
  ['cancellation fails', undefined],
  ['fix the status', undefined],
])('%j begins with the command %j', ([text, command]) => {
  expect(commandWord(text)).toEqual(command);
});

test('the options at the ends of a text can be dropped, valid or not', () => {
  expect(withoutOptions(' --max-time soon fix it --verify')).toBe('fix it');
});

test.for([
  ['x --max-iterations', '--max-iterations needs a value'],
  ['--verify --max-time 1h x', '--verify needs a value'],
  ['x --verify "npm test', '--verify has a value with no closing quote'],
  ['x --max-iterations 2.5', 'not "2.5"'],
  ['x --max-iterations -4', 'not -4'],
  ['x --max-time 90', '--max-time must be a duration with its unit, such as 45s, 90m or 1h30m, not "90".'],
  ['x --max-time 0m', 'not "0m"'],
  ['x --completion-promise " "', '--completion-promise must be'],
  ['x --verify ""', '--verify must be shell commands'],
])('%j is refused', ([text, message]) => {
  expect(() => parseInvocation(text)).toThrow(message);
});

test('any task between options comes out as it went in', () => {
  const task = fc.string({ unit: 'binary' }).map((text) => `do ${text} it`);
  const value = fc.string({ unit: 'grapheme-ascii' }).map((text) => `v${text.replaceAll('"', '')}v`);
  fc.assert(
    fc.property(task, value, (task, value) => {
      expect(parseInvocation(`--accept "${value}" ${task} --max-iterations=3`)).toEqual({
        command: 'start',
        task,
        options: { accept: [value], max_iterations: 3 },
      });
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('any jumble of options gives a piece of the text as its task, or a usage error', () => {
  const piece = fc.constantFrom(
    '--verify',
    '--max-time',
    '--max-iterations=',
    '"',
    "'",
    ' ',
    ' ',
    '\n',
    '\\',
    '3',
    'x',
    '=',
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 14, size: 'max' }), (pieces) => {
      const text = pieces.join('');
      try {
        expect(text).toContain(parseInvocation(text).task);
      } catch (error) {
        expect(error).toBeInstanceOf(RalphError);
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.for([
  ['fix it --verify npm test', '--verify'],
  ['--max-iteration 5 fix it', '--max-iteration'],
  ['fix it --verfy "npm test"', '--verfy'],
  ['fix it --verfiy=true', '--verfiy'],
  ['fix it --acccept x', '--acccept'],
  ['fix it --max-turns 5', '--max-turns'],
  ['add --verbose and --version', undefined],
  ['document `a` --protect `b`', '--protect'],
  ['document `run --verify x`', undefined],
  ['document the --force flag', undefined],
  ['see no--verify', undefined],
])('in the task %j, the stray option is %j', ([task, option]) => {
  expect(strayOption(task)).toBe(option);
});
