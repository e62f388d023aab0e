import { expect, test } from 'vitest';
import { DEFAULT_DENY, deniedBy } from '../../src/agent/deny.ts';

const isDenied = async (command, branch) =>
  (await deniedBy(command, DEFAULT_DENY, async () => branch)) !== undefined;

test.for([
  'git push --force',
  'git.exe push --force',
  'git push origin topic --force-with-lease',
  'git push -uf origin topic',
  'git push origin +topic',
  'git push origin main',
  'git push origin "master"',
  'cd a && git -C b push origin HEAD:refs/heads/main; ls',
  'git push \\\n  origin main',
  'git push --all',
])('%j is refused by default', async (command) => {
  expect(await isDenied(command, 'topic')).toBe(true);
});

test.for([
  'git push origin topic',
  'git push --follow-tags origin fix/main-menu',
  'git push origin main:topic',
  'git push origin topic && git checkout main && rm -f a',
  'git commit -m "push to main"',
  'git pull origin main',
])('%j is allowed, even on main', async (command) => {
  expect(await isDenied(command, 'main')).toBe(false);
});

test.for(['git push', 'git push -u origin HEAD', 'git push origin 2>&1 | tail'])(
  '%j depends on the current branch',
  async (command) => {
    expect([await isDenied(command, 'main'), await isDenied(command, 'topic')]).toEqual([true, false]);
  },
);
