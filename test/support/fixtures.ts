import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { inProcess } from './in-process.ts';
import { createSandbox, ROOT } from './sandbox.ts';

/** For a test of a promise: its commands and hook events go to the compiled programs. */
export function compiledSandbox(options) {
  const box = createSandbox(options);
  onTestFinished(box.dispose);
  return box;
}

/** For a test of a rule: they run in this process. */
export const sandbox = (options) => inProcess(compiledSandbox(options));

export function repository(box = sandbox()) {
  box.git('init', '-q');
  box.write('README.md', 'A project\n');
  box.git('add', '.');
  box.git('commit', '-qm', 'Begin');
  return box;
}

export const readOurs = (path) => readFileSync(join(ROOT, path), 'utf8');
export const CONTINUE = readOurs('prompts/ralph/continue.md').split('\n')[0];
export const END = readOurs('prompts/ralph/end.md').split('\n')[0];

export const markdownIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));

/** The text of the loops' records, to wait on where no command shows what has been recorded. */
export const records = (box) =>
  readdirSync(`${box.ralphHome}/records`)
    .map((name) => `${name}/loop.json`)
    .filter((name) => box.exists(`${box.ralphHome}/records/${name}`))
    .map((name) => box.read(`${box.ralphHome}/records/${name}`))
    .join();
