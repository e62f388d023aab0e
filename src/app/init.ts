import { existsSync } from 'node:fs';
import { join } from 'node:path';
import guardrails from '../../prompts/init/guardrails.md';
import { type Fields, readEditedJson } from '../base/edited-json.ts';
import { decodeText } from '../base/encoding.ts';
import { DEFAULT_BACKLOG, GUARDRAILS_PATH, SETTINGS_PATH } from '../base/paths.ts';
import type { Options } from '../loop/options.ts';
import type { Place } from '../store/place.ts';
import { trustCommands } from '../store/trust-file.ts';
import { readIfPresent, toJson, writeAtomic } from '../system/files.ts';
import { EMPTY_BACKLOG } from './stories.ts';

const PACKAGE_MANAGERS = [
  ['pnpm-lock.yaml', 'pnpm', 'pnpm install --frozen-lockfile'],
  ['yarn.lock', 'yarn', 'yarn install'],
  ['bun.lock', 'bun', 'bun install'],
  ['package-lock.json', 'npm', 'npm ci'],
] as const;

/** Writes the files that are missing, and returns a line for each. */
export function init(place: Place): string[] {
  const { project } = place;
  const settings = detectSettings(project);
  const files = {
    [SETTINGS_PATH]: toJson(settings),
    [GUARDRAILS_PATH]: guardrails,
    [DEFAULT_BACKLOG]: EMPTY_BACKLOG,
  };
  return Object.entries(files).map(([path, text]) => {
    if (existsSync(join(project, path))) return `Kept ${path}`;
    writeAtomic(join(project, path), text);
    if (path === SETTINGS_PATH) trustCommands(place, settings);
    const checks = settings.verify?.join(', ') || 'none were found; add yours to "verify"';
    return `Wrote ${path}${path === SETTINGS_PATH ? ` (checks: ${checks})` : ''}`;
  });
}

function detectSettings(project: string): Options {
  const has = (name: string) => existsSync(join(project, name));
  const text = (name: string) => decodeText(readIfPresent(join(project, name)));
  const [, manager = 'npm', setup] = PACKAGE_MANAGERS.find(([lockFile]) => has(lockFile)) ?? [];
  const { fields } = readEditedJson(Buffer.from(text('package.json')), []);
  const scripts = (fields.scripts ?? {}) as Fields;
  const isReal = (name: string) =>
    typeof scripts[name] === 'string' && !scripts[name].includes('no test specified');
  const usesPytest =
    has('pytest.ini') ||
    has('conftest.py') ||
    /pytest/.test(text('pyproject.toml') + text('requirements.txt'));
  const verify = [
    ...['typecheck', 'lint', 'test']
      .filter(isReal)
      .map((name) => (manager === 'npm' && name === 'test' ? 'npm test' : `${manager} run ${name}`)),
    ...(has('Cargo.toml') ? ['cargo test'] : []),
    ...(has('go.mod') ? ['go test ./...'] : []),
    ...(usesPytest ? [has('uv.lock') ? 'uv run pytest' : 'pytest'] : []),
  ];
  if (verify.length === 0 && /^test:/m.test(text('Makefile'))) verify.push('make test');
  return { verify, ...(setup && { setup }) };
}
