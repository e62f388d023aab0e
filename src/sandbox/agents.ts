// What agents keep in the user's home. Their own processes need it, and their commands get none of it.

import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { kimiCodeHome } from '../kimi/session-files.ts';
import type { AgentKind, PathRules } from '../system/executor/sandbox.ts';
import { listIfPresent } from '../system/files.ts';
import { userHome } from '../system/folders.ts';
import { rulesOf } from './policy.ts';

const KIMIS_STATE = ['sessions', 'logs', 'cache', 'file-history', 'credentials', 'oauth'];
const KIMIS_LOGIN = ['credentials', 'oauth', 'config.toml', 'config.toml.omk-ralph.bak', 'mcp.json'];

interface AgentFolder {
  path: string;
  /** The variable that moves it. */
  variable?: string;
  /** What in it is hidden from commands, and what says which programs the agent starts. */
  login?: string[];
  config?: string[];
}

const OTHER_AGENTS: AgentFolder[] = [
  {
    path: '.kimi',
    variable: 'KIMI_SHARE_DIR',
    login: ['credentials', 'config.toml'],
    config: ['config.toml', 'mcp.json'],
  },
  {
    path: '.claude',
    variable: 'CLAUDE_CONFIG_DIR',
    login: ['.credentials.json'],
    config: ['settings.json', 'hooks'],
  },
  { path: '.codex', variable: 'CODEX_HOME', login: ['auth.json'], config: ['config.toml'] },
  { path: '.gemini', login: ['oauth_creds.json'], config: ['settings.json'] },
  ...['.claude.json', '.qwen', '.copilot', '.cursor/chats', '.aider'].map((path) => ({ path })),
  ...['opencode', 'goose', 'amp'].flatMap((name) => [
    { path: `.local/share/${name}` },
    { path: `.local/state/${name}` },
  ]),
];

export interface AgentAccess {
  /** For all that runs in the sandbox, and over those, for an agent's process. */
  rules: Record<'all' | AgentKind, PathRules>;
  /** Empty without Kimi Code. */
  env: Record<string, string>;
}

/**
 * Kimi must be able to write the top of its home, which also has its config. So it gets a home at `standIn`,
 * in which each entry is a link to the real one, and only those that hold its state can be written.
 */
export function agentAccess(standIn: string): AgentAccess {
  const home = kimiCodeHome();
  const hasKimi = existsSync(home);
  mkdirSync(standIn);
  for (const name of hasKimi ? KIMIS_STATE : [])
    mkdirSync(join(home, name), { recursive: true, mode: 0o700 });
  for (const name of listIfPresent(home).filter(
    (it) => !['session_index.jsonl', 'workspaces.json'].includes(it),
  ))
    symlinkSync(join(home, name), join(standIn, name));

  const all: PathRules = { ...rulesOf('hidden', KIMIS_LOGIN, home), [standIn]: 'read' };
  const kimi: PathRules = {
    ...rulesOf('read', KIMIS_LOGIN, home),
    ...rulesOf('write', [...KIMIS_STATE, standIn], home),
  };
  const other = { ...kimi };
  for (const { path, variable = '', login = [], config = [] } of OTHER_AGENTS) {
    const folder = process.env[variable] || join(userHome(), path);
    Object.assign(all, rulesOf('hidden', login, folder));
    Object.assign(other, rulesOf('write', ['.', ...login], folder), rulesOf('read', config, folder));
  }
  return { rules: { all, kimi, other }, env: hasKimi ? { KIMI_CODE_HOME: standIn } : {} };
}

/** Codex confines its own commands, unless it is told not to. */
export function hasOwnSandbox(command: string): boolean {
  return /\bcodex\b/.test(command) && !/danger|--yolo/.test(command);
}
