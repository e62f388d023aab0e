import { mkdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { generateFormat, generateNoteTypes } from './generate.ts';
import { hookProblems, layerProblems } from './layering.ts';
import { licences } from './licences.ts';

process.chdir(resolve(import.meta.dirname, '..'));
mkdirSync('src/generated', { recursive: true });
generateFormat('state', 'StateFields');
generateFormat('settings', 'Options');
generateFormat('review', 'ReviewFields');
generateFormat('story', 'StoryFields');
generateNoteTypes();
// Node 20 compiles all of respond.cjs at each stop of a loop, so its size is time. Few stops need these.
const keptBeside: Plugin = {
  name: 'kept-beside',
  setup({ onResolve }) {
    onResolve({ filter: /^picomatch$/ }, () => ({ path: './picomatch.cjs', external: true }));
    onResolve({ filter: /^\.\.\/proof\/main\.ts$/ }, () => ({ path: './proof.cjs', external: true }));
  },
};
const [entry, responder, prover, ...others] = await Promise.all([
  bundle('src/hook/main.ts', 'hooks/ralph.cjs'),
  bundle('src/hook/respond.ts', 'hooks/respond.cjs', { minify: true, plugins: [keptBeside] }),
  bundle('src/proof/main.ts', 'hooks/proof.cjs', { plugins: [keptBeside] }),
  bundle('picomatch', 'hooks/picomatch.cjs'),
  bundle('src/notify/main.ts', 'hooks/notify.cjs'),
  bundle('src/system/executor/windows-warden.ts', 'hooks/warden.cjs'),
  bundle('src/cli/main.ts', 'dist/omk-ralph.cjs', { minifyWhitespace: true }),
]);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licences([entry, responder, prover, ...others].flat()));
const problems = [...hookProblems([...entry, ...responder, ...prover]), ...layerProblems()];
for (const problem of problems) console.error(problem);
if (problems.length > 0) process.exitCode = 1;

/** Returns the modules that went in. */
async function bundle(entryPoint: string, outfile: string, more: BuildOptions = {}): Promise<string[]> {
  const { metafile } = await build({
    ...more,
    entryPoints: [entryPoint],
    outfile,
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    // CommonJS starts sooner than ESM, and the hook starts at every stop.
    format: 'cjs',
    // The `main` of jsonc-parser is a UMD build, which cannot be bundled.
    mainFields: ['module', 'main'],
    // V8 builds a `\p{…}` literal's whole set when it loads a file, even if that code never runs.
    supported: { 'regexp-unicode-property-escapes': false },
    external: ['./respond.cjs'],
    loader: { '.md': 'text', '.css': 'text', '.py': 'text', '.pl': 'text' },
    metafile: true,
    logLevel: 'warning',
  });
  return Object.keys(metafile.outputs[outfile].inputs);
}
