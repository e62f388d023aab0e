import fc from 'fast-check';
import { parse, stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { RULES } from '../../hooks/rules.ts';
import { withRules } from '../../src/install/config-text.ts';
import { configRule, nodeOf } from '../../src/install/rule-command.ts';

// smol-toml is the parser that Kimi Code uses, and not the one under test.

const rulesAt = (home) =>
  RULES.slice(0, 5).map((rule) => configRule(rule, { node: '/bin/node', home, platform: 'linux' }));
const OURS = rulesAt(`/home/Bo's "x" \\ 修`);
const THEIRS = { event: 'Stop', command: 'say done' };

test.for([
  '',
  'a = 1',
  '# top\r\na = 1 # why\r\n\r\n',
  'hooks = []\n\n[models.m]\nx = 1\n',
  'hooks = [] # none yet',
  'hooks = [{ event = "Stop", command = "say done" }]\n',
  '"hooks" = [ # mine\n  { event = "Stop", command = "say done" }, # loud\n]\n',
  '[[hooks]]\nevent = "Stop"\ncommand = "say done"\n\n[t]\nhooks = []\n# last',
  'note = """\n[[hooks]]\nhooks = []\n"""\nwhen = 2026-01-01T00:00:00Z\nbig = nan\n',
])('rules go into %j and come out again, byte for byte', (text) => {
  const installed = withRules(text, OURS);
  const before = parse(text);
  expect(parse(installed)).toEqual({
    ...before,
    hooks: expect.arrayContaining([...OURS, ...(before.hooks ?? [])]),
  });
  expect(withRules(installed, OURS)).toBe(installed);
  expect(withRules(withRules(installed, rulesAt('/moved')), [])).toBe(text);
});

test('a BOM stays first', () => {
  expect(withRules(withRules('\ufeffa = 1\n', OURS), [])).toBe('\ufeffa = 1\n');
});

test("our rules are still known after Kimi's own save has rewritten the file", () => {
  const saved = stringify({ a: 1, hooks: [OURS[0], THEIRS, ...OURS.slice(1)], z: { b: 2 } });
  expect(withRules(saved, OURS)).toBe(saved);
  expect(parse(withRules(saved, []))).toEqual({ a: 1, hooks: [THEIRS], z: { b: 2 } });
});

test('a comment that the user put among our rules outlives them', () => {
  const edited = withRules('a = 1\n', OURS).replace('timeout', '# why so long?\ntimeout');
  expect(withRules(edited, [])).toBe('a = 1\n# why so long?\n');
});

test('any jumble of TOML is refused, or edited without loss', () => {
  const line = fc.constantFrom(
    '',
    '# c',
    'a = 1',
    "b = '''",
    "'''",
    '[t]',
    '[[hooks]]',
    '[hooks]',
    '[hooks.x]',
    'event = "Stop"',
    'hooks = []',
    'hooks = [',
    '{ command = "x" },',
    ']',
    'hooks = 3',
    'hooks = [1]',
    '"',
    'hooks.a = 1',
  );
  let edited = 0;
  fc.assert(
    fc.property(fc.array(line, { maxLength: 5 }), fc.constantFrom('\n', '\r\n'), (lines, eol) => {
      const text = lines.join(eol);
      const installed = attempt(() => withRules(text, OURS));
      if (installed instanceof SyntaxError) return;
      edited++;
      expect(parse(installed).hooks).toEqual(expect.arrayContaining(OURS));
      // An empty array that spans two lines comes back on one.
      expect(withRules(installed, [])).toBe(text.replace(/hooks = \[\r?\n\]/, 'hooks = []'));
    }),
    { seed: 1, numRuns: 600 },
  );
  expect(edited).toBeGreaterThan(100);
});

test('on Windows the commands are for cmd.exe', () => {
  const target = {
    node: 'C:\\Program Files\\100%\\node.exe',
    home: "C:\\Users\\Bo's\\.omk-ralph",
    platform: 'win32',
    shell: 'C:\\Git\\bash.exe',
  };
  const [node, hooks] = ['"C:\\Program Files\\100"^%"\\node.exe"', `${target.home}\\runtime\\hooks`];
  const args = `"${hooks}\\ralph.cjs" --ralph-home "${target.home}"`;
  const run = `if not exist ${node} ("${target.shell}" "${hooks}\\with-node.sh" ${args}) else ${node} ${args}`;
  expect(configRule({ event: 'Stop' }, target).command).toBe(run);
  expect(configRule({ event: 'PreToolUse', isGuarded: true }, target).command).toBe(
    `if exist "${target.home}\\live" ${run}`,
  );
  expect(nodeOf(run)).toBe(target.node);
});

function attempt(action) {
  try {
    return action();
  } catch (error) {
    return error;
  }
}
