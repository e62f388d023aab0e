// What agents keep in the user's home. An agent's process needs its own, and no check gets any of it.

import { existsSync, mkdirSync, statSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { kimiCodeHome } from '../kimi/session-files.ts';
import type { PathRules } from '../system/executor/sandbox.ts';
import { attempt, listIfPresent, readRange } from '../system/files.ts';
import { userHome } from '../system/folders.ts';
import type { Env } from '../system/git.ts';
import { rulesOf } from './policy.ts';

const KIMIS_STATE = ['sessions', 'logs', 'cache', 'file-history', 'credentials', 'oauth'];
const KIMIS_LOGIN = ['credentials', 'oauth', 'config.toml', 'config.toml.omk-ralph.bak', 'mcp.json'];
/** Kimi replaces these by renaming, and they would list folders that are soon gone. */
const KIMIS_INDEXES = ['session_index.jsonl', 'workspaces.json'];
const SCRIPT_BYTES = 64 * 1024;

interface AgentFolder {
  name: string;
  /** From the user's home, unless the `variable` moves it. */
  path: string;
  variable?: string;
  login?: string[];
}

const OTHER_AGENTS: AgentFolder[] = [
  { name: 'kimi', path: '.kimi', variable: 'KIMI_SHARE_DIR', login: ['credentials', 'config.toml'] },
  { name: 'claude', path: '.claude', variable: 'CLAUDE_CONFIG_DIR', login: ['.credentials.json'] },
  { name: 'claude', path: '.claude.json' },
  { name: 'codex', path: '.codex', variable: 'CODEX_HOME', login: ['auth.json'] },
  { name: 'gemini', path: '.gemini', login: ['oauth_creds.json'] },
  ...['qwen', 'copilot', 'cursor', 'aider'].map((name) => ({ name, path: `.${name}` })),
  ...['opencode', 'goose', 'amp'].flatMap((name) => [
    { name, path: `.local/share/${name}`, login: ['auth.json'] },
    { name, path: `.local/state/${name}` },
  ]),
];
/** In any of those folders, these say what the agent starts or is told in later sessions. */
const CONFIG = [
  'config.toml',
  'settings.json',
  'mcp.json',
  'hooks',
  'skills',
  'CLAUDE.md',
  'AGENTS.md',
  'GEMINI.md',
];

const folderOf = ({ path, variable = '' }: AgentFolder) => process.env[variable] || join(userHome(), path);

export function hiddenLogins(): PathRules {
  const others = OTHER_AGENTS.map((agent) => rulesOf('hidden', agent.login ?? [], folderOf(agent)));
  return Object.assign(rulesOf('hidden', KIMIS_LOGIN, kimiCodeHome()), ...others);
}

/** For the agents that a command names, itself or in a script of the `project`'s or the user's. */
export function agentAccess(
  argv: string[],
  project: string,
  scratch: string,
): { rules: PathRules; env: Env } {
  const words = argv.join(' ').split(/[\s"';&|]+/);
  const scripts = words.map((word) => resolve(project, word.replace(/^(~|\$HOME)/, userHome)));
  const text = [...words, ...scripts.map(scriptAt)].join(' ');
  const isNamed = (name: string) => new RegExp(`\\b${name}\\b`).test(text);
  const kimi = isNamed('kimi') ? kimisAccess(join(scratch, 'kimi')) : { rules: {}, env: {} };
  const others = OTHER_AGENTS.filter(({ name }) => isNamed(name)).map((agent) => ({
    ...rulesOf('write', ['.', ...(agent.login ?? [])], folderOf(agent)),
    ...rulesOf('read', CONFIG, folderOf(agent)),
  }));
  return { ...kimi, rules: Object.assign(kimi.rules, ...others) };
}

function scriptAt(path: string): string {
  const head = attempt(() => statSync(path).isFile() && readRange(path, 0, SCRIPT_BYTES));
  return head && !head.includes(0) && head.length < SCRIPT_BYTES ? head.toString() : '';
}

/**
 * Kimi must be able to write the top of its home, which also has its config. So it gets a home at `standIn`,
 * in which each entry is a link to the real one, and only those that hold its state can be written.
 */
function kimisAccess(standIn: string): { rules: PathRules; env: Env } {
  const home = kimiCodeHome();
  if (!existsSync(home)) return { rules: {}, env: {} };
  for (const name of KIMIS_STATE) mkdirSync(join(home, name), { recursive: true, mode: 0o700 });
  if (!existsSync(standIn)) {
    mkdirSync(standIn);
    for (const name of listIfPresent(home).filter((it) => !KIMIS_INDEXES.includes(it)))
      symlinkSync(join(home, name), join(standIn, name));
  }
  const rules = {
    ...rulesOf('read', KIMIS_LOGIN, home),
    ...rulesOf('write', [...KIMIS_STATE, standIn], home),
  };
  return { rules, env: { KIMI_CODE_HOME: standIn } };
}

/** Whether the program is Codex, which confines its own commands unless it is told not to. */
export function hasOwnSandbox(command: string): boolean {
  const isCodex = /^\s*(npx\s+(-\S+\s+)*)?["']?(\S*\/)?codex(-acp)?(@\S+)?["']?(\s|$)/.test(command);
  return isCodex && !/danger|--yolo/.test(command);
}
