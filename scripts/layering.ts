import { readdirSync, readFileSync } from 'node:fs';

/** The hook starts at every stop of every conversation, so each module in it must be chosen. */
const HOOK_MODULES = [
  /^src\/(hook|loop|store|checks)\//,
  /^src\/control\/(adopt|andon|commands|judge|status|status-text|terms)\.ts$/,
  /^src\/prompt\/(loop-notes|loop-prompts|template)\.ts$/,
  /^src\/notify\/(message|send|webhooks)\.ts$/,
  /^(hooks\/rules\.ts|prompts\/ralph\/.*|skills\/omk-ralph\/SKILL\.md)$/,
  /node_modules\/(date-fns|jsonc-parser|picomatch|write-file-atomic)\//,
];
const LOOP_IMPORTS = /^(\.\/(?!.*\.\.)|date-fns\/|(ajv|jsonc-parser)$)/;

export function hookProblems(inputs: string[]): string[] {
  return inputs
    .filter((path) => !HOOK_MODULES.some((pattern) => pattern.test(path)))
    .map((path) => `The hook takes in ${path}, which is outside its allow-list in scripts/layering.ts.`);
}

/** Reads the source, because a bundler sees no import of a type. */
export function loopProblems(): string[] {
  const files = readdirSync('src/loop', { recursive: true, encoding: 'utf8' });
  return files
    .filter((name) => name.endsWith('.ts') && !name.startsWith('generated'))
    .flatMap((name) => {
      const source = readFileSync(`src/loop/${name}`, 'utf8');
      return [...source.matchAll(/\b(?:from|import|require)\s*\(?\s*['"]([^'"\s]+)['"]/g)]
        .filter(([, path = '']) => !LOOP_IMPORTS.test(path))
        .map(([, path]) => `src/loop/${name} imports ${path}, which points outward.`);
    });
}
