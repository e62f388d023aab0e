import { spawn, spawnSync } from 'node:child_process';
import type { Platform } from './process.ts';

export const windows: Platform = {
  spawn(command, options) {
    if (typeof command === 'string') return spawn(command, { ...options, shell: true });
    const [program = '', ...args] = command;
    const isScript = /\.(cmd|bat)$/i.test(program);
    return spawn(isScript ? `"${program}"` : program, args, { ...options, shell: isScript });
  },
  // Windows has no gentler way than `kill`.
  askToEnd() {},
  kill: ({ pid, exitCode }) => exitCode === null && spawnSync('taskkill', ['/pid', String(pid), '/t', '/f']),
};
