import { readdirSync, readlinkSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test, vi } from 'vitest';
import { agentAccess, hiddenLogins } from '../../../src/sandbox/agents.ts';
import { accessOf, resolveRules, usualRules } from '../../../src/sandbox/policy.ts';
import { prepareTools } from '../../../src/sandbox/tools.ts';
import { onPlatform, project } from '../../support/proof.ts';

const MOVED_BY =
  /^(XDG_|npm_config_cache|SSH_AUTH|GNUPG|GH_CONFIG|CARGO_|GO[A-Z]+$|GRADLE|PNPM|YARN|PIP_|UV_|KIMI_|CLAUDE|CODEX)/;

/** A home that only `variables` move anything out of, and a PATH with git and `programs`. */
function home(variables = {}, programs = []) {
  const box = project();
  for (const name of Object.keys(process.env).filter((it) => MOVED_BY.test(it))) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value.replaceAll('~', box.home));
  box.write(join(box.bin, 'git'), '#!/bin/sh\nPATH=/usr/bin:/bin exec git "$@"\n', 0o755);
  for (const name of programs) box.write(join(box.bin, name), '#!/bin/sh\n', 0o755);
  vi.stubEnv('PATH', box.bin);
  /** The paths that have this access, from the home. */
  box.having = (access, rules) =>
    Object.keys(rules)
      .filter((path) => rules[path] === access)
      .map((path) => path.replace(`${box.home}/`, '').replace(`${box.root}/`, '../'))
      .sort();
  return box;
}

const list = (text) => text.split(/\s+/).sort();
const uid = process.getuid();

test('keys, logins, our home and the sockets that act as the user are hidden', () => {
  const box = home();
  expect(box.having('hidden', usualRules(box.ralphHome))).toEqual(
    list(`.omk-ralph .ssh .gnupg .netrc .git-credentials .password-store .local/share/keyrings .aws .azure .kube .docker
      .vault-token .terraform.d/credentials.tfrc.json .pypirc .gem/credentials .bash_history .zsh_history .mozilla
      Library/Cookies .config/gh .config/glab-cli .config/hub .config/git/credentials .config/gcloud .config/op
      .config/google-chrome .config/chromium .cargo/credentials .cargo/credentials.toml .colima .orbstack
      /var/run/docker.sock /run/podman /run/containerd /run/dbus /run/systemd/private /tmp/tmux-${uid}
      ${'bus systemd keyring gcr gnupg docker.sock podman'.replace(/\S+/g, `/run/user/${uid}/$&`)}`),
  );
});

test('they are hidden where a variable has moved them', () => {
  const moved = {
    XDG_CONFIG_HOME: '/c',
    XDG_RUNTIME_DIR: '/r',
    CARGO_HOME: '/k',
    SSH_AUTH_SOCK: '/s',
    GNUPGHOME: '/g',
    GH_CONFIG_DIR: '/h',
  };
  const box = home(moved);
  expect(box.having('hidden', usualRules(box.ralphHome))).toEqual(
    expect.arrayContaining(list('/c/gh /r/bus /k/credentials /s /g /h')),
  );
});

test.for([
  ['/var/folders/a/b/T', '/var/folders/a/b'],
  ['/var/folders/a/T/b', '/var/folders/a/T/b'],
  ['/mine/var/folders/a/T', '/mine/var/folders/a/T'],
])('with TMPDIR=%s, only %s, /tmp and devices for memory and graphics can be written', ([TMPDIR, folder]) => {
  const box = home({ TMPDIR });
  const devices = readdirSync('/dev').filter((name) => /^(shm|dri|kfd|kvm)$|^nvidia/.test(name));
  expect(box.having('write', usualRules(box.ralphHome))).toEqual(
    ['/tmp', folder, ...devices.map((name) => `/dev/${name}`)].sort(),
  );
});

test('a rule holds for the real file, and the deepest and latest one counts', () => {
  const box = home();
  box.edit({ 'a/b/c': '', 'a/b/d': '', 'a/e': '', 'a/f/g': '' });
  box.link('link', 'a/b');
  const rules = {
    'a/b': 'read',
    'a/b/c': 'write',
    link: 'hidden',
    'a/e': 'write',
    'a/f': 'write',
    gone: 'hidden',
    a: 'write',
  };
  const resolved = resolveRules(
    Object.fromEntries(Object.entries(rules).map(([path, it]) => [box.path(path), it])),
  );
  expect(resolved.map(([path]) => path.slice(box.project.length))).toEqual(['/a', '/a/b', '/a/f', '/a/b/c']);
  expect(['a/e', 'a/b/c', 'a/b/d', 'ab'].map((path) => accessOf(resolved, box.path(path)))).toEqual([
    'write',
    'write',
    'hidden',
    'read',
  ]);
});

test("every agent's login is hidden from checks", () => {
  const box = home({ CODEX_HOME: '/codex' });
  expect(box.having('hidden', hiddenLogins())).toEqual(
    list(`.kimi-code/credentials .kimi-code/oauth .kimi-code/config.toml .kimi-code/config.toml.omk-ralph.bak .kimi-code/mcp.json
      .kimi/credentials .kimi/config.toml .claude/.credentials.json /codex/auth.json .gemini/oauth_creds.json
      .local/share/opencode/auth.json .local/share/goose/auth.json .local/share/amp/auth.json`),
  );
});

test.for([
  ['claude -p', '/c /c/.credentials.json .claude.json'],
  ['cd a&&"codex" exec', '.codex .codex/auth.json'],
  ['kimi; gemini', '/k /k/credentials /k/config.toml .gemini .gemini/oauth_creds.json'],
  ['qwen copilot cursor aider', '.qwen .copilot .cursor .aider'],
  ['goose', '.local/share/goose .local/share/goose/auth.json .local/state/goose'],
  ["sh 'agent.sh'", '.aider'],
  ['sh ~/mine.sh', '.qwen'],
  ['sh $HOME/mine.sh', '.qwen'],
  ['example ./binary ./large ./folder x~/mine.sh', ''],
])('`%s` may write %s', ([command, paths]) => {
  const box = home({ CLAUDE_CONFIG_DIR: '/c', KIMI_SHARE_DIR: '/k' });
  box.edit({
    'agent.sh': 'aider',
    '../home/mine.sh': 'qwen',
    binary: '\0 codex',
    large: 'codex '.repeat(11_000),
    'folder/a': '',
  });
  const { rules, env } = agentAccess(command.split(' '), box.project, box.root);
  const mayWrite = list(paths).filter((path) => path && path !== '/k/config.toml');
  expect([box.having('write', rules), env]).toEqual([mayWrite, {}]);
});

test('an agent cannot write what its later sessions start or are told', () => {
  const box = home();
  expect(box.having('read', agentAccess(['codex'], box.project, box.root).rules)).toEqual(
    list('config.toml settings.json mcp.json hooks skills CLAUDE.md AGENTS.md GEMINI.md').map(
      (it) => `.codex/${it}`,
    ),
  );
});

test('Kimi gets a home of links, in which only its state can be written', () => {
  const box = home();
  for (const name of list('config.toml session_index.jsonl workspaces.json sessions/a'))
    box.write(`../home/.kimi-code/${name}`, '');
  const standIn = box.path('../kimi');
  const { env } = agentAccess(['codex'], box.project, box.root);
  agentAccess(['kimi'], box.project, box.root);
  const access = agentAccess(['kimi'], box.project, box.root);
  const state = list('sessions logs cache file-history credentials oauth');
  expect([env, access.env]).toEqual([{}, { KIMI_CODE_HOME: standIn }]);
  expect(
    box.having('write', access.rules).filter((it) => !it.startsWith('.kimi/') && it !== '.kimi'),
  ).toEqual(['../kimi', ...state.map((name) => `.kimi-code/${name}`)]);
  expect([access.rules[`${box.home}/.kimi-code/config.toml`], readdirSync(standIn)]).toEqual([
    'read',
    [...state, 'config.toml'].sort(),
  ]);
  expect([readlinkSync(`${standIn}/oauth`), statSync(`${standIn}/oauth`).mode & 0o777]).toEqual([
    `${box.home}/.kimi-code/oauth`,
    0o700,
  ]);
});

const foldersIn = (folder) => readdirSync(folder).sort().join(' ');

test("package managers' caches can be written, and are made for the programs that are there", async () => {
  const box = home({ PIP_CACHE_DIR: 'relative' }, ['npm', 'cargo', 'pnpm']);
  box.write('gradlew', '');
  const own = box.path('../own');
  const { rules, env } = await prepareTools(box.project, own);
  expect(box.having('write', rules)).toEqual(
    list(`../own .cache .npm .yarn/berry .bun/install/cache go/pkg .m2/repository .nuget/packages .local/share/NuGet
      .local/share/uv/python .cargo/registry .cargo/git .local/share/pnpm/store .gradle .m2/wrapper .ivy2 .node-gyp
      .composer/cache .config/go/telemetry Library/Caches`),
  );
  expect([foldersIn(box.home), statSync(own).mode & 0o777]).toEqual([
    '.cache .cargo .gradle .local .npm',
    0o700,
  ]);
  expect(env).toEqual({
    TMPDIR: resolve(box.root, '..'),
    BREAKPAD_DUMP_LOCATION: own,
    TMUX_TMPDIR: own,
    SCREENDIR: own,
  });
});

test('a cache can be written where a variable, or macOS, has it', async () => {
  const names = list(
    'npm_config_cache YARN_CACHE_FOLDER PIP_CACHE_DIR UV_CACHE_DIR GOCACHE GOMODCACHE CARGO_TARGET_DIR XDG_CACHE_HOME GRADLE_USER_HOME',
  );
  const box = home({
    ...Object.fromEntries(names.map((name) => [name, `~/${name}`])),
    GOPATH: '~/g:~/h',
    CARGO_HOME: '~/c',
    XDG_DATA_HOME: '~/d',
  });
  const writable = async (own) => box.having('write', (await prepareTools(box.project, box.path(own))).rules);
  expect(await writable('1')).toEqual(expect.arrayContaining([...names, 'g/pkg', 'c/git', 'd/pnpm/store']));
  onPlatform('darwin');
  expect(await writable('2')).toContain('Library/pnpm/store');
  vi.stubEnv('PNPM_HOME', `${box.home}/p`);
  expect(await writable('3')).toContain('p/store');
});

test.for([
  ['pnpm-lock.yaml', 'echo note; echo $PWD/store/v10', 'store'],
  ['app/pnpm-lock.yaml', 'echo $PWD/store/v10', 'store'],
  ['pnpm-lock.yaml', 'echo $PWD/store/v10; exit 1', undefined],
  ['package-lock.json', 'echo $PWD/store/v10', undefined],
])("with %s and a pnpm that does `%s`, the user's own store is %s", async ([lock, script, name]) => {
  const box = home();
  box.write(lock, '');
  if (lock.includes('/')) box.commit();
  box.write(join(box.bin, 'pnpm'), `#!/bin/sh\n[ "$*" = 'store path' ] || exit 1\n${script}\n`, 0o755);
  const { rules, env } = await prepareTools(box.project, box.path('../own'));
  const store = name && `${box.home}/${name}`;
  expect([env.npm_config_store_dir, env.pnpm_config_store_dir, rules[`${box.home}/store`]]).toEqual([
    store,
    store,
    name && 'write',
  ]);
});
