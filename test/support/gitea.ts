import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, copyFileSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { until } from './sandbox.ts';

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'omk-ralph', 'gitea');
const PASSWORD = 'only-for-tests';
/** Gitea refuses to run as root. */
const NOBODY = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

/** Returns `{ program }` or `{ missing }`. */
export function findGitea() {
  const program = process.env.OMK_TEST_GITEA ?? join(CACHE, 'bin', 'gitea');
  if (existsSync(program)) return { program };
  const create = ['create', '-q', '-y', '-p', CACHE, '--no-deps', '--override-channels', '-c', 'conda-forge'];
  const { error, stderr } = spawnSync('micromamba', [...create, 'gitea=1.25'], { encoding: 'utf8' });
  if (existsSync(program)) return { program };
  const why = error ? 'micromamba is not installed' : `micromamba failed: ${stderr}`;
  return { missing: `${why}. Set OMK_TEST_GITEA to a Gitea program.` };
}

/** A real Gitea on loopback. `as(name)` calls its API as "owner", "bot" or "stranger". */
export async function startGitea(program) {
  const folder = mkdtempSync(join(tmpdir(), 'omk-ralph-gitea-'));
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const url = `http://127.0.0.1:${port}`;
  const [gitea, config] = [join(folder, 'gitea'), join(folder, 'app.ini')];
  copyFileSync(program, gitea);
  writeFileSync(
    config,
    `[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = ${url}/\nDISABLE_SSH = true\nOFFLINE_MODE = true
[database]\nDB_TYPE = sqlite3\nPATH = ${folder}/gitea.db\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000
[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2$1$16
[indexer]\nISSUE_INDEXER_TYPE = db\n[cron.update_checker]\nENABLED = false\n[actions]\nENABLED = false\n[log]\nLEVEL = Error\n`,
  );
  if (NOBODY.uid) for (const path of [folder, config]) chownSync(path, NOBODY.uid, NOBODY.gid);
  const options = { ...NOBODY, cwd: folder, env: { HOME: folder, PATH: '/usr/bin:/bin', USER: 'nobody' } };
  const args = (...words) => ['--work-path', folder, '--config', config, ...words];
  execFileSync(gitea, args('migrate'), options);
  const account = ['--username', 'owner', '--password', PASSWORD, '--email', 'owner@example.com', '--admin'];
  execFileSync(gitea, args('admin', 'user', 'create', ...account), options);
  const server = spawn(gitea, args('web'), { ...options, stdio: 'ignore' });
  await until(() =>
    fetch(`${url}/api/healthz`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );

  const as = (name) => async (method, path, body) => {
    const headers = {
      authorization: `Basic ${btoa(`${name}:${PASSWORD}`)}`,
      'content-type': 'application/json',
    };
    const response = await fetch(`${url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text && JSON.parse(text);
  };
  const tokens = {};
  for (const username of ['bot', 'stranger']) {
    const user = {
      username,
      password: PASSWORD,
      email: `${username}@example.com`,
      must_change_password: false,
    };
    await as('owner')('POST', 'admin/users', user);
    const scopes = ['write:repository', 'write:issue', 'read:user'];
    tokens[username] = (
      await as(username)('POST', `users/${username}/tokens`, { name: 'test', scopes })
    ).sha1;
  }
  return {
    url,
    as,
    tokens,
    ownersUrl: url.replace('//', `//owner:${PASSWORD}@`),
    async stop() {
      server.kill('SIGKILL');
      await once(server, 'close');
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
