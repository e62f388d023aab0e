// What every command in a sandbox may touch, beside its place of work. A relative path is from the user's home.

import { existsSync, mkdirSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Access, PathRules } from '../system/executor/sandbox.ts';
import { attempt, listIfPresent } from '../system/files.ts';
import { isWithin, userHome } from '../system/folders.ts';
import { realPath } from '../system/spelling.ts';
import type { Rule } from './kind.ts';

const KEYS_AND_LOGINS = [
  ...['.ssh', '.gnupg', '.netrc', '.git-credentials', '.password-store', '.local/share/keyrings'],
  ...['.aws', '.azure', '.kube', '.docker', '.vault-token', '.terraform.d/credentials.tfrc.json'],
  ...['.pypirc', '.gem/credentials', '.bash_history', '.zsh_history', '.mozilla', 'Library/Cookies'],
];
const IN_CONFIG_FOLDER = [
  'gh',
  'glab-cli',
  'hub',
  'git/credentials',
  'gcloud',
  'op',
  'google-chrome',
  'chromium',
];

/** Whoever can reach one of these can act as the user, outside any sandbox. */
const SOCKETS = [
  '/var/run/docker.sock',
  '/run/podman',
  '/run/containerd',
  '/run/dbus',
  '/run/systemd/private',
  `/tmp/tmux-${process.getuid?.()}`,
  '.colima',
  '.orbstack',
];
const IN_RUNTIME_FOLDER = ['bus', 'systemd', 'keyring', 'gcr', 'gnupg', 'docker.sock', 'podman'];

const DEVICES = /^(shm|dri|kfd|kvm|nvidia.*)$/;

const realHome = () => attempt(() => realPath(userHome())) ?? userHome();

export function rulesOf(access: Access, paths: (string | undefined)[], from = realHome()): PathRules {
  return Object.fromEntries(paths.flatMap((path) => (path ? [[resolve(from, path), access]] : [])));
}

/** `home` is ours. */
export function usualRules(home: string): PathRules {
  const { XDG_CONFIG_HOME, XDG_RUNTIME_DIR, SSH_AUTH_SOCK, GNUPGHOME, GH_CONFIG_DIR, CARGO_HOME } =
    process.env;
  // macOS has the user's caches beside their temporary folder.
  const temporary = ['/tmp', tmpdir().replace(/^(\/var\/folders\/.*)\/T$/, '$1')];
  return {
    ...rulesOf('write', temporary),
    ...rulesOf(
      'write',
      listIfPresent('/dev').filter((name) => DEVICES.test(name)),
      '/dev',
    ),
    ...rulesOf('hidden', [...KEYS_AND_LOGINS, ...SOCKETS, SSH_AUTH_SOCK, GNUPGHOME, GH_CONFIG_DIR, home]),
    ...rulesOf('hidden', IN_CONFIG_FOLDER, XDG_CONFIG_HOME || join(realHome(), '.config')),
    ...rulesOf('hidden', IN_RUNTIME_FOLDER, XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`),
    ...rulesOf('hidden', ['credentials', 'credentials.toml'], CARGO_HOME || join(realHome(), '.cargo')),
  };
}

/** A rule holds only for what exists. */
export function makeFolders(rules: PathRules): void {
  for (const path of Object.keys(rules)) attempt(() => mkdirSync(path, { recursive: true }));
}

/** The rules as the files stand now. Of two for one file, the later counts. */
export function resolveRules(rules: PathRules): Rule[] {
  const real = Object.entries(rules).flatMap(([path, access]): Rule[] =>
    existsSync(path) ? [[realPath(path), access]] : [],
  );
  const sorted = [...new Map(real)].sort(([one], [other]) => one.length - other.length);
  // A file with a mount of its own cannot be replaced by renaming.
  return sorted.filter(
    ([path, access], index) =>
      statSync(path, { throwIfNoEntry: false })?.isDirectory() ||
      accessOf(sorted.slice(0, index), path) !== access,
  );
}

export function accessOf(rules: Rule[], realPath: string): Access {
  return rules.findLast(([path]) => isWithin(path, realPath))?.[1] ?? 'read';
}
