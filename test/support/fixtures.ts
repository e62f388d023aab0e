import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createSandbox, ROOT } from './sandbox.ts';

export function sandbox(options) {
  const box = createSandbox(options);
  onTestFinished(box.dispose);
  return box;
}

export function repository() {
  const box = sandbox();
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
    .filter((name) => /^\w+\.json$/.test(name))
    .map((name) => box.read(`${box.ralphHome}/records/${name}`))
    .join();
