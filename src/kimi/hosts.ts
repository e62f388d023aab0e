import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { RalphError } from '../base/error.ts';
import { errorCode } from '../system/files.ts';
import { packagePath } from '../system/folders.ts';
import { childEnv } from '../system/secrets.ts';
import { programFiles } from '../system/spelling.ts';
import { kimiCodeHome } from './session-files.ts';

/** One kind of Kimi on this machine. */
export interface Host {
  name: 'Kimi Code' | 'kimi-cli';
  configFile: string;
  skillsFolder: string;
  /** Unknown where only its folder was found. */
  version?: string;
  program?: string;
}

export const NO_KIMI =
  'No Kimi was found: no `kimi` on the PATH answers `--version`. Install Kimi Code (`npm install -g @moonshot-ai/kimi-code`, on Node 22.19 or later), then run `omk-ralph install`.';

const ANSWER_S = 30;

export function possibleHosts(): [code: Host, python: Host] {
  const codeHome = kimiCodeHome();
  const pythonHome = resolve(process.env.KIMI_SHARE_DIR || join(homedir(), '.kimi'));
  return [
    { name: 'Kimi Code', configFile: join(codeHome, 'config.toml'), skillsFolder: join(codeHome, 'skills') },
    // Its skills stay here even when KIMI_SHARE_DIR is set.
    {
      name: 'kimi-cli',
      configFile: join(pythonHome, 'config.toml'),
      skillsFolder: join(homedir(), '.kimi', 'skills'),
    },
  ];
}

/** The Kimis that answer `--version`. If none does, those that have a config, as an editor's own Kimi leaves. */
export function findHosts(): Host[] {
  const [code, python] = possibleHosts();
  let slow: string | undefined;
  for (const program of programs(join(code.configFile, '..', 'bin'))) {
    const { stdout, hasTimedOut } = ask(program, '--version');
    if (hasTimedOut) slow ??= program;
    const [, isPython, version] = /^(kimi, version )?v?(\d+\.\d+(?:\.\d+)?)/m.exec(stdout) ?? [];
    const host = isPython ? python : code;
    if (version && !host.version) Object.assign(host, { version, program });
  }
  const answering = [code, python].filter(({ version }) => version);
  if (slow && answering.length === 0)
    throw new RalphError(
      `\`${slow} --version\` timed out after ${ANSWER_S} s. Run it yourself to see why, and try again.`,
    );
  return answering.length > 0 ? answering : [code, python].filter(({ configFile }) => existsSync(configFile));
}

export function isAtLeast({ version }: Host, wanted: string): boolean {
  return version !== undefined && version.localeCompare(wanted, 'en', { numeric: true }) >= 0;
}

export function hostTitle({ name, version }: Host): string {
  return `${name} ${version ?? '(version unknown)'}`;
}

function programs(nativeFolder: string): string[] {
  // npm puts our own test copy of Kimi on the PATH of whatever it runs here.
  const testCopy = process.env.npm_command && packagePath('node_modules', '.bin');
  const folders = new Set([...(process.env.PATH ?? '').split(delimiter), nativeFolder]);
  const names = ['kimi', 'kimi-cli', 'kimi-legacy'].flatMap(programFiles);
  return [...folders]
    .filter((folder) => folder && folder !== testCopy)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .filter(existsSync);
}

export function ask(program: string, word: string) {
  const options = { env: childEnv(), encoding: 'utf8', timeout: ANSWER_S * 1000, windowsHide: true } as const;
  const { status, stdout, stderr, error } = /\.(cmd|bat)$/.test(program)
    ? spawnSync(`"${program}" ${word}`, { ...options, shell: true })
    : spawnSync(program, [word], options);
  return {
    isOk: status === 0,
    stdout: stdout ?? '',
    stderr: stderr ?? '',
    hasTimedOut: error && errorCode(error) === 'ETIMEDOUT',
  };
}
