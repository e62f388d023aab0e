import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';

/** A folder of src/ imports only those before it. src/README.md says what each is for. */
export const LAYERS = [
  'generated',
  'base',
  'loop',
  'system',
  'store',
  'git',
  'snapshot',
  'copy',
  'checkpoint',
  'proof',
  'prompt',
  'kimi',
  'sandbox',
  'notify',
  'control',
  'hook',
  'agent',
  'run',
  'queue',
  'sources/backlog',
  'sources/tracker',
  'sources/jira',
  'sources/github',
  'sources/pulls',
  'app',
  'ui',
  'install',
  'mcp',
  'cli',
];
/** These touch no file, clock or process, so they import nothing of Node's. */
const PURE_LAYERS = ['base', 'loop'];
/** The hook starts at every stop of every conversation, so each package in it must be chosen. */
const HOOK_PACKAGES = [
  'date-fns',
  'dotenv',
  'imurmurhash',
  'jsonc-parser',
  'signal-exit',
  'write-file-atomic',
];

/** Reads the source, because a bundler sees no import of a type. */
export function layerProblems(): string[] {
  const files = readdirSync('src', { recursive: true, encoding: 'utf8' })
    .map((name) => `src/${name.replaceAll('\\', '/')}`)
    .filter((file) => file.endsWith('.ts') && !file.endsWith('.d.ts'));
  const imports = new Map(files.map((file) => [file, importsOf(file)]));
  const problems = [...imports].flatMap(([file, paths]) =>
    rankOf(file) === -1
      ? `${file} is in no layer. Add its folder to scripts/layering.ts.`
      : paths.flatMap((path) => importProblem(file, path) ?? []),
  );
  return [...problems, ...circles(imports)];
}

function importsOf(file: string): string[] {
  const found = readFileSync(file, 'utf8').matchAll(/\b(?:from|import|require)\s*\(?\s*['"]([^'"\s]+)['"]/g);
  return [...found].map(([, path]) => path);
}

function circles(imports: Map<string, string[]>): string[] {
  const visited = new Set<string>();
  const visit = (file: string, trail: string[]): string[] => {
    if (trail.includes(file))
      return [
        `These files import each other in a circle: ${[...trail.slice(trail.indexOf(file)), file].join(' → ')}.`,
      ];
    if (visited.has(file)) return [];
    visited.add(file);
    const paths = new Set(imports.get(file)?.filter((path) => path.startsWith('.')));
    return [...paths].flatMap((path) => visit(posix.join(posix.dirname(file), path), [...trail, file]));
  };
  return [...imports.keys()].flatMap((file) => visit(file, []));
}

export function hookProblems(inputs: string[]): string[] {
  const packages = new Set(
    inputs.flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []),
  );
  return [...packages]
    .filter((name) => !HOOK_PACKAGES.includes(name))
    .map((name) => `The hook takes in ${name}, which is outside its allow-list in scripts/layering.ts.`);
}

function importProblem(file: string, path: string): string | undefined {
  const layer = LAYERS[rankOf(file)];
  if (path.startsWith('node:') && PURE_LAYERS.includes(layer))
    return `${file} imports ${path}, but ${layer}/ is pure.`;
  const rank = path.startsWith('.') ? rankOf(posix.join(posix.dirname(file), path)) : -1;
  return rank > rankOf(file)
    ? `${file} imports ${path}, but ${LAYERS[rank]}/ stands on ${layer}/.`
    : undefined;
}

function rankOf(file: string): number {
  return LAYERS.findIndex((layer) => file.startsWith(`src/${layer}/`));
}
