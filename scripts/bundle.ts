import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';

const OPTIONS = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  // CommonJS starts sooner than ESM, and the hook starts at every stop.
  format: 'cjs',
  // The `main` of jsonc-parser is a UMD build, which cannot be bundled.
  mainFields: ['module', 'main'],
  loader: { '.md': 'text', '.css': 'text' },
  metafile: true,
  logLevel: 'warning',
} satisfies BuildOptions;

/**
 * write-file-atomic loads two modules only to name its temporary file, and listens for signals, which
 * cannot interrupt a synchronous write. Together they cost the hook a third of Node's own start.
 */
const LIGHTER: Record<string, string> = {
  'node:crypto': `const hash = { update: () => hash, digest: () => ({ readUInt32BE: () => process.pid + '.' + Math.random().toString(36).slice(2) }) };
exports.createHash = () => hash;`,
  worker_threads: 'exports.threadId = 0;',
  'signal-exit': 'exports.onExit = () => () => {};',
};
const lighterWrites: Plugin = {
  name: 'lighter-writes',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(node:crypto|worker_threads|signal-exit)$/ }, ({ path, importer }) =>
      importer.includes('write-file-atomic') ? { path, namespace: 'lighter-writes' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'lighter-writes' }, ({ path }) => ({
      contents: LIGHTER[path],
    }));
  },
};

/** jsonc-parser builds tables for its formatter as it loads, and the hook formats nothing. */
const withoutUnusedFormatter: Plugin = {
  name: 'unused-formatter',
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/string-intern/ }, ({ resolveDir }) => ({
      path: join(resolveDir, 'string-intern.js'),
      sideEffects: false,
    }));
  },
};

/** Returns the modules that went in. */
export async function bundleCli(): Promise<string[]> {
  const { metafile } = await build({
    ...OPTIONS,
    entryPoints: ['src/cli/main.ts'],
    outfile: 'dist/omk-ralph.cjs',
  });
  return Object.keys(metafile.inputs);
}

/** See src/hook/code-cache.ts for the shape of the result. Returns the modules that went in. */
export async function bundleHook(): Promise<string[]> {
  const responder = await build({
    ...OPTIONS,
    entryPoints: ['src/hook/respond.ts'],
    plugins: [lighterWrites, withoutUnusedFormatter],
    format: 'iife',
    globalName: 'responder',
    minify: true,
    legalComments: 'none',
    supported: { 'template-literal': false },
    write: false,
  });
  // One line of ASCII, which Node reads several times faster than other text.
  const source = asAscii(
    `(function(require,__filename){"use strict";${responder.outputFiles[0].text.trim()};return responder})`,
  );
  const digest = createHash('sha256').update(source).digest('hex').slice(0, 16);
  const main = await build({
    ...OPTIONS,
    entryPoints: ['src/hook/main.ts'],
    define: { RESPONDER_LENGTH: String(source.length), RESPONDER_DIGEST: JSON.stringify(digest) },
    write: false,
  });
  if (source.includes('\n')) throw new Error('The responder does not fit on one line.');
  writeFileSync('hooks/ralph.cjs', `${asAscii(main.outputFiles[0].text)}//${source}\n`);
  const outputs = [responder, main].flatMap(({ metafile }) => Object.values(metafile.outputs));
  return outputs
    .flatMap(({ inputs }) => Object.keys(inputs))
    .filter((path) => !path.startsWith('lighter-writes:'));
}

/** esbuild escapes all but regular expressions. */
function asAscii(code: string): string {
  return code.replace(/[\x80-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
