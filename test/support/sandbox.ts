import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { findProgram } from '../../src/system/folders.ts';

export const ROOT = resolve(import.meta.dirname, '../..');
export const HOOK = join(ROOT, 'hooks/ralph.cjs');
export const CLI = join(ROOT, 'dist/omk-ralph.cjs');
export const STATE = '.omk/state/ralph-state.json';

/** A throwaway home and project, with an environment built from nothing. */
export function createSandbox({ homeName = 'home', parent = tmpdir(), prefix = 'omk-ralph-' } = {}) {
  const root = realpathSync.native(mkdtempSync(join(parent, prefix)));
  const [home, project, bin] = [homeName, 'project', 'bin'].map((name) => join(root, name));
  for (const folder of [home, project, bin]) mkdirSync(folder);
  const env = { HOME: home, PATH: [bin, '/usr/bin', '/bin'].join(delimiter), LANG: 'C.UTF-8' };
  if (process.platform === 'win32') {
    const { SystemRoot, ComSpec, PATHEXT } = process.env;
    Object.assign(env, {
      USERPROFILE: home,
      SystemRoot,
      ComSpec,
      PATHEXT,
      PATH: [
        bin,
        dirname(findProgram('git')),
        `${SystemRoot}\\System32`,
        `${SystemRoot}\\System32\\WindowsPowerShell\\v1.0`,
      ].join(delimiter),
      TEMP: tmpdir(),
    });
  }
  const cleanups = [];
  const path = (name) => resolve(project, name);

  const box = {
    root,
    home,
    project,
    bin,
    env,
    ralphHome: join(home, '.omk-ralph'),
    path,
    exists: (name) => existsSync(path(name)),
    read: (name) => readFileSync(path(name), 'utf8'),
    write(name, content, mode) {
      mkdirSync(dirname(path(name)), { recursive: true });
      const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
      writeFileSync(path(name), isRaw ? content : JSON.stringify(content, null, 2), { mode });
    },
    state: () => JSON.parse(box.read(STATE)),
    editState: (fields) => box.write(STATE, { ...box.state(), ...fields }),
    git: (...args) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
        cwd: project,
        env,
        encoding: 'utf8',
        stdio: 'pipe',
      }),
    /** Starts a process that ends with the sandbox. `done` resolves to its exit code and output. */
    start(command, args, { input = '', ...options } = {}) {
      const child = spawn(command, args, { cwd: project, ...options, env: { ...env, ...options.env } });
      const output = { stdout: '', stderr: '' };
      for (const name of ['stdout', 'stderr']) {
        child[name].setEncoding('utf8').on('data', (text) => {
          output[name] += text;
        });
      }
      child.stdin.on('error', () => {}).end(input);
      const done = once(child, 'close').then(([code]) => ({ code, ...output }));
      box.onDispose(() => child.kill('SIGKILL') && done);
      return { child, done };
    },
    cli: (args, options) => box.start(process.execPath, [CLI, ...args], options).done,
    hook: (input, args = []) => box.start(process.execPath, [HOOK, ...args], { input }).done,
    status: async () => JSON.parse((await box.cli(['status', '--json'])).stdout),
    onDispose: (cleanup) => cleanups.unshift(cleanup),
    async dispose() {
      for (const cleanup of cleanups) await cleanup();
      // A hook that Kimi did not wait for may still be writing.
      await until(
        () =>
          rm(root, { recursive: true, force: true }).then(
            () => true,
            () => false,
          ),
        () => `${root} to go`,
        10_000,
      );
    },
  };
  return box;
}

export async function until(condition, describe = () => String(condition), timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for: ${describe()}`);
    await sleep(40);
  }
}

export const shellQuote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** The command of an ACP agent that evaluates `expression` for each prompt. */
export const acpCommand = (expression) =>
  [process.execPath, join(ROOT, 'test/support/acp-agent.cjs'), expression].map(shellQuote).join(' ');
