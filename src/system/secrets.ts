import { join } from 'node:path';
import { decodeText } from '../base/encoding.ts';
import { attempt, readIfPresent } from './files.ts';
import { ralphHome } from './folders.ts';

const HIDDEN = [
  'JIRA_API_TOKEN',
  'JIRA_PAT',
  'OMK_RALPH_DISCORD_WEBHOOK',
  'OMK_RALPH_SLACK_WEBHOOK',
  'OMK_RALPH_WEBHOOK',
] as const;
const NAMES = [...HIDDEN, 'JIRA_BASE_URL', 'JIRA_EMAIL'] as const;
/** A shorter value is no real secret, and hiding it would garble ordinary text. */
const SHORTEST = 6;

/** Other tools need these too, so they are ours only in a run that uses GitHub. */
const GITHUB_NAMES = ['GH_TOKEN', 'GITHUB_TOKEN'] as const;

export type SecretName =
  (typeof NAMES | typeof GITHUB_NAMES)[number] | 'GITHUB_API_URL' | 'GITHUB_REPOSITORY';

let githubSecrets: string[] = [];

/** From now on, these are kept from other programs and from all that we write. Without any, that ends. */
export function hideGitHubSecrets(...values: string[]): void {
  githubSecrets = values.filter((value) => value.length >= SHORTEST);
}

let saved: NodeJS.Dict<string> | undefined;

/**
 * From the environment, or else from `secrets.env` in our home. The hook shares Kimi's environment
 * with the agent's shell, so only the file keeps a webhook out of that.
 */
export function secret(name: SecretName): string | undefined {
  // Errors are redacted too, so this must not raise one of its own.
  saved ??= attempt(readSaved) ?? {};
  return process.env[name]?.trim() || saved[name]?.trim() || undefined;
}

/**
 * The first of `names` that is set beside the `address` in use, or else where no address is.
 * So a token that stands with another service's address is never sent to this one.
 */
export function secretFor(address: SecretName, ...names: SecretName[]): string | undefined {
  const inUse = secret(address);
  const sourcesWith = (value?: string) =>
    [process.env, saved ?? {}].filter((it) => (it[address]?.trim() || undefined) === value);
  return [...sourcesWith(inUse), ...sourcesWith(undefined)]
    .flatMap((it) => names.map((name) => it[name]?.trim()))
    .find(Boolean);
}

/** For any program that we start, other than ourselves. */
export function childEnv(more: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const names = githubSecrets.length > 0 ? [...NAMES, ...GITHUB_NAMES] : NAMES;
  const isPublic = ([name, value]: [string, string | undefined]) =>
    !names.some((it) => it === name.toUpperCase()) && !githubSecrets.some((it) => value?.includes(it));
  return { ...Object.fromEntries(Object.entries(process.env).filter(isPublic)), ...more };
}

/** Puts the name of each secret of ours in its place. What leaves this machine needs `publishable`. */
export function redact(text: string): string {
  return ownSecrets().reduce((result, [value, name]) => result.replaceAll(value, `[${name}]`), text);
}

export type NamedSecret = [value: string, name: string];

const projectSecrets = new Map<string, string>();

/** From now on, these are never published. The agent and the checks still get them. */
export function addProjectSecrets(secrets: NamedSecret[]): void {
  for (const [value, name] of secrets) projectSecrets.set(value, name);
}

export function knownSecrets(): NamedSecret[] {
  return [...ownSecrets(), ...projectSecrets];
}

function ownSecrets(): NamedSecret[] {
  const named = HIDDEN.map((name): NamedSecret => [secret(name) ?? '', name]);
  return [...githubSecrets.map((value): NamedSecret => [value, 'GH_TOKEN']), ...named].filter(
    ([value]) => value.length >= SHORTEST,
  );
}

function readSaved(): NodeJS.Dict<string> {
  const bytes = readIfPresent(join(ralphHome(), 'secrets.env'));
  if (!bytes) return {};
  // Loaded only here: few homes have the file.
  const { parse }: typeof import('dotenv') = require('dotenv');
  return parse(decodeText(bytes));
}
