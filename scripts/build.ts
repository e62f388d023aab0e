import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Ajv } from 'ajv';
import standalone from 'ajv/dist/standalone/index.js';
import { bundleCli, bundleHook } from './bundle.ts';
import { hookProblems, loopProblems } from './layering.ts';
import { licences } from './licences.ts';

process.chdir(resolve(import.meta.dirname, '..'));
generateFormat('state', 'StateFields');
generateFormat('settings', 'Options');
generateFormat('review', 'ReviewFields');
generateFormat('story', 'StoryFields');
const [inHook, inCli] = await Promise.all([bundleHook(), bundleCli()]);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licences([...inHook, ...inCli]));
const problems = [...hookProblems(inHook), ...loopProblems()];
for (const problem of problems) console.error(problem);
if (problems.length > 0) process.exitCode = 1;

/** Turns a schema into a validator and a type. Compiling with ajv at run time would double the hook's cost. */
function generateFormat(name: string, type: string): void {
  const schema = JSON.parse(readFileSync(`schemas/${name}.schema.json`, 'utf8'));
  const ajv = new Ajv({ code: { source: true, esm: true } });
  const code = standalone(ajv, ajv.compile(schema));
  const properties = `export const properties = ${JSON.stringify(schema.properties)};`;
  const types = `import type { ValidateFunction } from 'ajv';
import type { FromSchema } from 'json-schema-to-ts';
export type ${type} = FromSchema<${JSON.stringify(schema)}>;
export const validate: ValidateFunction<${type}>;
export const properties: Record<string, { type?: string; pattern?: string; description: string }>;
`;
  mkdirSync('src/loop/generated', { recursive: true });
  writeFileSync(`src/loop/generated/${name}.js`, `${code}\n${properties}\n`);
  writeFileSync(`src/loop/generated/${name}.d.ts`, types);
}
