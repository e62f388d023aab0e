import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RalphError } from '../../../src/base/error.ts';
import { readSettings } from '../../../src/loop/options.ts';
import { completeState, newState, readStateFile } from '../../../src/loop/state.ts';

const read = (content, fallback = {}) => {
  const file = readStateFile(Buffer.from(content));
  return file.kind === 'ours' ? completeState(file, fallback) : file;
};

const SAVES = [
  ['a BOM', (text) => `\ufeff${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ['UTF-16 without a BOM', (text) => Buffer.from(text, 'utf16le')],
  ['comments', (text) => `// mine\n${text.replace('{', '{ /* note */')}`],
  ['a trailing comma', (text) => text.replace(/\n}$/, ',\n}')],
  ['camelCase keys', (text) => text.replace('max_iterations', 'maxIterations')],
  ['a number in quotes', (text) => text.replace(': 5', ': " 5"')],
];

test.for(SAVES)('the state and the settings are read the same with %s', ([, save]) => {
  const state = { ...newState('répare // le 修复'), max_iterations: 5, phase: { step: [1, null] } };
  const settings = { verify: ['test -f "é"'], max_iterations: 5 };
  expect(read(save(JSON.stringify(state, null, 2)))).toEqual({ state });
  expect(readSettings(Buffer.from(save(JSON.stringify(settings, null, 2))))).toEqual(settings);
});

test.for([
  ['', 'line 1, column 1: the file is empty'],
  ['[]', 'line 1, column 1: expected an object in { }'],
  ['{"status":"active"}', `"task" must be the user's task, as text, and is missing`],
  ['{"status":"completed","task":"x"}', 'not "completed"'],
  ['{"status":"blocked",\n "status":"active"}', 'line 2, column 2: "status" is there twice'],
  ['{"status":"active" "task":"x"}', 'line 1, column 20: comma expected'],
  ['{“status”: “blocked”}', 'straight double quotes'],
  ['{"task":"C:\\work"}', 'a backslash that is not doubled'],
  ['{"version":2,"status":"active","task":"x"}', '"version" must be 1, not 2'],
  ['{"workflow":"ral', 'a closing quote is missing'],
  [Buffer.from('{\n"task":"caf\xe9"}', 'latin1'), 'line 2, column 12: not UTF-8 text'],
  [`{"a":${'['.repeat(50_000)}`, 'nested more than 100 levels deep'],
  [JSON.stringify({ status: 'active', task: '修'.repeat(90_000) }), 'over the limit of 256 KiB'],
])('an unusable state (%#) has its cause named', ([content, problem]) => {
  expect(read(content)).toEqual({ problem: expect.stringContaining(problem) });
});

test.for([
  [
    '{\n  "verfy": ["npm test"]\n}',
    /^\.omk\/ralph\.json, line 2, column 12: "verfy" is not one of max_iterations, /,
  ],
  ['{"max_time": 90}', /"max_time" must be a duration with its unit.*, not 90\. Correct the file/],
  ['{"verify": ["npm te', /line 1, column 13: a closing quote is missing/],
])('the settings %j are refused with their place', ([text, message]) => {
  expect(() => readSettings(Buffer.from(text))).toThrow(message);
});

test('a finished state that is cut off anywhere is never read', () => {
  const text = JSON.stringify({
    status: 'done',
    reason: 'OMK_RALPH_DONE',
    workflow: 'ralph',
    evidence: ['ok'],
  });
  for (let length = 0; length < text.length; length++) {
    expect(read(text.slice(0, length), newState('x'))).toEqual({
      problem: expect.stringMatching(/^line 1, column/),
    });
  }
});

test('any bytes or fields give a value that reads back the same, or a named cause', () => {
  const key = fc.constantFrom(
    ...Object.keys(newState('x')),
    'verify',
    'max_time',
    '__proto__',
    'constructor',
    'andon',
  );
  const objects = fc.array(fc.tuple(key, fc.jsonValue({ maxDepth: 2 })), { maxLength: 3 });
  const texts = objects.map(
    (pairs) => `{${pairs.map(([name, value]) => `"${name}":${JSON.stringify(value)}`)}}`,
  );
  fc.assert(
    fc.property(fc.oneof(fc.uint8Array(), fc.json(), texts, texts), (content) => {
      const result = read(content, newState('x'));
      if (result.state)
        expect(JSON.stringify(read(JSON.stringify(result.state)))).toBe(JSON.stringify(result));
      else expect(result.problem ?? result.workflow).toMatch(/\S/);
      try {
        const settings = readSettings(Buffer.from(content));
        expect(readSettings(Buffer.from(JSON.stringify(settings)))).toEqual(settings);
      } catch (error) {
        expect(error).toBeInstanceOf(RalphError);
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});
