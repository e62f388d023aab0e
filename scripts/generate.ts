import { readFileSync, writeFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import standalone from 'ajv/dist/standalone/index.js';

/** Turns a schema into a validator and a type. Compiling with ajv at run time would double the hook's cost. */
export function generateFormat(name: string, type: string): void {
  const schema = JSON.parse(readFileSync(`schemas/${name}.schema.json`, 'utf8'));
  const ajv = new Ajv({ messages: false, allowUnionTypes: true, code: { source: true, esm: true } });
  const code = standalone(ajv, ajv.compile(schema));
  const properties = `export const properties = ${JSON.stringify(schema.properties)};`;
  const types = `import type { ValidateFunction } from 'ajv';
import type { FromSchema } from 'json-schema-to-ts';
export type ${type} = FromSchema<${JSON.stringify(schema)}>;
export const validate: ValidateFunction<${type}>;
export const properties: Record<string, { type?: string; pattern?: string; description: string }>;
`;
  writeFileSync(`src/generated/${name}.js`, `${code}\n${properties}\n`);
  writeFileSync(`src/generated/${name}.d.ts`, types);
}

/** Lists each note with the values that it takes, so that the compiler checks every use. */
export function generateNoteTypes(): void {
  const sections = readFileSync('prompts/ralph/notes.md', 'utf8').split('\n## ').slice(1);
  const members = sections.map((section) => {
    const names = [...new Set(section.match(/(?<=\{\{)\w+(?=\}\})/g))].map((name) => `'${name}'`);
    const values = names.length > 0 ? `values: Record<${names.join(' | ')}, string | number>` : '';
    return `  '${section.split('\n')[0]}': [${values}];\n`;
  });
  writeFileSync('src/generated/notes.d.ts', `export interface NoteArguments {\n${members.join('')}}\n`);
}
