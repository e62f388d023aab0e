import { spawn } from 'node:child_process';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { endTrees, type WardenJob } from './windows.ts';

// Stands between us and one command. Descriptor 3 brings the job, and closes when we die, however that happens.

const lifeline = createInterface({ input: new Socket({ fd: 3, readable: true }) });
lifeline.on('error', () => lifeline.close());
lifeline.once('line', (line) => {
  const { file, args, options, mergesOutput, bash, mark }: WardenJob = JSON.parse(line);
  const env = { ...process.env, [mark]: '1' };
  const child = spawn(file, args, {
    ...options,
    env,
    stdio: [0, 1, mergesOutput ? 1 : 2],
    windowsHide: true,
  });
  child.on('exit', (code) => process.exit(code ?? 1));
  child.on('error', ({ message }) => {
    console.error(message);
    // As a shell does.
    process.exit(127);
  });
  lifeline.on('close', () => {
    endTrees(bash, [child], [mark]);
    process.exit(1);
  });
});
