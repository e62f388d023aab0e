import childProcess from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';

// For the source that runs in this process. The compiled programs start git themselves, and wait for the disk.

const { execFile } = childProcess;
const { writeFileSync } = fs;
const callbacks = [];
let starter = null;

function startStarter() {
  const options = {
    serialization: 'advanced',
    execArgv: ['--max-semi-space-size=1'],
    env: {},
    stdio: 'ignore',
  };
  const child = childProcess.fork(join(import.meta.dirname, 'git-starter.cjs'), options);
  return child.on('message', ({ id, result }) => callbacks[id](...result));
}

function execGit(file, args, { signal, ...options }, callback) {
  starter ??= startStarter();
  const kill = () => starter.send({ id });
  const id =
    callbacks.push((...result) => {
      signal?.removeEventListener('abort', kill);
      callbacks[id] = undefined;
      callback(...result);
    }) - 1;
  signal?.addEventListener('abort', kill);
  const end = (input) => starter.send({ id, call: [file, args, options], input });
  return { stdin: { on: () => ({ end }) } };
}

// Test files share a process, and each of them loads this.
if (!globalThis.isSetUp) {
  globalThis.isSetUp = true;
  childProcess.execFile = (...call) =>
    (call[0] === 'git' && !call[2].signal?.aborted ? execGit : execFile)(...call);
  fs.writeFileSync = (path, data, options) =>
    writeFileSync(path, data, options?.flush ? { ...options, flush: false } : options);
  syncBuiltinESMExports();
}
