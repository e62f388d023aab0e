import { join, resolve } from 'node:path';

export function ralphHome(): string {
  return resolve(process.env.OMK_RALPH_HOME || join(userHome(), '.omk-ralph'));
}

export function userHome(): string {
  // Loaded only here: an installed rule tells the hook its home.
  const { homedir }: typeof import('node:os') = require('node:os');
  return homedir();
}
