import { expect, test } from 'vitest';
import { hasOwnSandbox } from '../../../src/sandbox/agents.ts';
import { bubblewrap } from '../../../src/sandbox/bubblewrap.ts';
import { landlock } from '../../../src/sandbox/landlock.ts';
import { resolveRules } from '../../../src/sandbox/policy.ts';
import { findRefusal } from '../../../src/sandbox/refusal.ts';
import { seatbelt } from '../../../src/sandbox/seatbelt.ts';
import { compiledSandbox } from '../../support/fixtures.ts';

function refusalIn(output, kind = bubblewrap) {
  const box = compiledSandbox();
  box.write(`${box.home}/.aws/config`, '');
  box.write(`${box.home}/my files/a`, '');
  box.write('.git/config', '');
  box.write(`${box.home}/tool`, '', 0o755);
  const rules = resolveRules({
    [box.project]: 'write',
    [`${box.home}/.aws`]: 'hidden',
    [box.path('.git/config')]: 'read',
  });
  const found = findRefusal(
    output.replaceAll('~', box.home).replaceAll('PROJECT', box.project),
    rules,
    kind.writeError,
    box.project,
  );
  return found && `${found.access} ${found.path.replace(box.home, '~').replace(box.project, 'PROJECT')}`;
}

test.for([
  ["Error: EROFS: read-only file system, mkdir '~/my data/x'", 'write ~/my data/x'],
  ['~/tool: 1: cannot create ~/out: Read-only file system', 'write ~/out'],
  ["OSError: [Errno 30] Read-only file system: '~/db'", 'write ~/db'],
  ['open ~/state/a.db: read-only file system', 'write ~/state/a.db'],
  [
    'error: failed to create directory `~/target`\n\nCaused by:\n  Read-only file system (os error 30)',
    'write ~/target',
  ],
  ['sh: 1: cannot create ~/my files/out: Read-only file system', 'write ~/my files/out'],
  ['mkdir ~/out failed: Read-only file system', 'write ~/out'],
  ['error: could not write config file .git/config: Device or resource busy', 'write PROJECT/.git/config'],
  ['cat: ~/.aws/config: No such file or directory', 'read ~/.aws/config'],
  ['Cannot connect to the daemon at unix://~/.aws/config. Is it running?', 'read ~/.aws/config'],
])('%s is a refusal', ([output, refusal]) => expect(refusalIn(output)).toBe(refusal));

test.for([
  "ENOENT: no such file or directory, open '~/missing'",
  "ENOENT: no such file or directory, open '~/.aws/missing'",
  "EACCES: permission denied, open 'PROJECT/locked'",
  '~/tool: 1: ./check.sh: Permission denied',
  'GET http://localhost/admin: permission denied',
  'DELETE /api/users/7: permission denied',
  'WARNING: mkdir -p failed for path ~/plots: Permission denied',
  'ERROR:dbus/bus.cc Failed to connect to socket ~/.aws/config: No such file or directory',
  'at load (~/lib.js:3:1)',
])('%s is none', (output) => expect(refusalIn(output, landlock)).toBeUndefined());

test("macOS's profile gives paths as parameters, with the deeper rule last", async () => {
  const { prefix } = await seatbelt.open('sandbox-exec', []);
  const args = prefix([
    ['/a "b"', 'hidden'],
    ['/a "b"/c', 'write'],
  ]);
  expect(args.slice(0, 5)).toEqual(['sandbox-exec', '-D', 'PATH0=/a "b"', '-D', 'PATH1=/a "b"/c']);
  expect(args.at(-1)).toMatch(
    /\(deny file-write\*\).*\(deny file-read-data \(subpath \(param "PATH0.*\(allow file-write\* \(subpath \(param "PATH1/s,
  );
});

test.for([
  ['codex exec --sandbox workspace-write -', true],
  ['npx -y @zed-industries/codex-acp', true],
  ['codex exec --dangerously-bypass-approvals-and-sandbox -', false],
  ['aider --model gpt-5-codex', false],
  ['sh agent.sh codex', false],
])('whether %s has a sandbox of its own is %s', ([command, hasOne]) =>
  expect(hasOwnSandbox(command)).toBe(hasOne),
);
