import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { shellWord } from '../base/text.ts';
import { afterAwake } from './awake.ts';
import { attempt, readIfPresent } from './files.ts';
import { type GitCommand, type GitEnding, startingGitBy } from './git.ts';
import { childEnv } from './secrets.ts';

// Node starts a program by copying its own process, which costs more than most git commands do.
// A run that asks git thousands of questions has a small shell start them instead.

type Shell = ReturnType<typeof openShell>;

/** While `action` runs, git is started by shells that are kept waiting for it, one for each command at a time. */
export async function withGitShells<T>(action: () => Promise<T>): Promise<T> {
  if (process.platform === 'win32') return action();
  const idle: Shell[] = [];
  const start = async (command: GitCommand) => {
    const shell = idle.pop() ?? openShell();
    return shell.run(command).finally(() => shell.isOpen() && idle.push(shell));
  };
  return startingGitBy(start, action).finally(() => idle.map((shell) => shell.close()));
}

function openShell() {
  const scratch = mkdtempSync(join(tmpdir(), 'omk-ralph-git-'));
  const [inputFile, errorFile] = [join(scratch, 'input'), join(scratch, 'errors')];
  /** Follows a command's output, with its exit code. */
  const mark = randomUUID();
  const ending = new RegExp(`${mark} (\\d+)\\n$`);
  // In a group of its own, so that Ctrl-C does not cut git off in the middle of a write.
  const child = spawn('/bin/sh', { env: childEnv(), stdio: ['pipe', 'pipe', 'ignore'], detached: true });
  child.stdin.on('error', () => {}).write(`trap ${shellWord(`rm -rf ${shellWord(scratch)}`)} EXIT\n`);
  let isOpen = true;
  let onOutput = (_chunk: Buffer) => {};
  let onEnd = () => {};
  const end = () => {
    isOpen = false;
    rmSync(scratch, { recursive: true, force: true });
    onEnd();
  };
  child.on('error', end).on('exit', end);
  child.stdout.on('data', (chunk) => onOutput(chunk));
  const kill = () => attempt(() => child.pid && process.kill(-child.pid, 'SIGKILL'));

  const run = ({ folder, args, env, input, signal, timeoutMs }: GitCommand) =>
    new Promise<GitEnding>((resolve) => {
      const chunks: Buffer[] = [];
      const timer = afterAwake(timeoutMs, kill);
      const finish = (result: GitEnding) => {
        timer.clear();
        signal?.removeEventListener('abort', kill);
        resolve(result);
      };
      onEnd = () => finish({ code: 'killed', stdout: Buffer.alloc(0), stderr: '' });
      onOutput = (chunk) => {
        chunks.push(chunk);
        const [last, code] =
          ending.exec(Buffer.concat(chunks.slice(-2)).subarray(-64).toString('latin1')) ?? [];
        if (!last) return;
        const stderr = code === '0' ? '' : String(readIfPresent(errorFile) ?? '');
        finish({
          code: code === '127' ? 'missing' : Number(code),
          stdout: Buffer.concat(chunks).subarray(0, -last.length),
          stderr,
        });
      };
      signal?.addEventListener('abort', kill);
      if (!isOpen || signal?.aborted) return onEnd();
      // Over a long night, something may have cleared the folder for temporary files.
      mkdirSync(scratch, { recursive: true, mode: 0o700 });
      if (input) writeFileSync(inputFile, input);
      const settings = Object.entries(env).map(([name, value]) => `${name}=${shellWord(value)}`);
      const command = [
        ...settings,
        'git',
        ...args.map(shellWord),
        '<',
        input ? shellWord(inputFile) : '/dev/null',
      ];
      const line = `{ cd ${shellWord(folder)} || (exit 127) && ${command.join(' ')}; } 2>${shellWord(errorFile)}`;
      child.stdin.write(`${line}; echo ${mark} $?\n`);
    });

  return { run, isOpen: () => isOpen, close: () => child.stdin.end() };
}
