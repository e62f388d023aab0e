import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { zipSync } from 'fflate';
import { RULES } from '../hooks/rules.ts';
import { pluginRule } from '../src/install/rule-command.ts';

const ROOT = resolve(import.meta.dirname, '..');
const { values } = parseArgs({
  options: {
    out: { type: 'string', default: join(ROOT, 'build') },
  },
});
const { name, version, description, license, files } = JSON.parse(
  readFileSync(join(ROOT, 'package.json'), 'utf8'),
);
// The plugin is only for a Kimi Code that has every newer event.
const hooks = RULES.filter(({ only }) => only !== 'kimi-cli').map(pluginRule);
const manifest = { name, version, description, license, skills: './skills/', hooks };
const contents = {
  ...Object.fromEntries(
    [...files, 'LICENSE'].flatMap(filesAt).map((path) => [path, readFileSync(join(ROOT, path))]),
  ),
  'kimi.plugin.json': Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`),
};

const folder = resolve(values.out, `${name}-plugin`);
rmSync(folder, { recursive: true, force: true });
for (const [path, bytes] of Object.entries(contents)) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), bytes);
}
writeFileSync(`${folder}.zip`, zipSync(contents));
console.log(`Wrote ${folder} and its zip. In Kimi:\n  /plugins install ${folder}`);

function filesAt(path: string): string[] {
  if (statSync(join(ROOT, path)).isFile()) return [path];
  return readdirSync(join(ROOT, path)).flatMap((child) => filesAt(`${path}/${child}`));
}
