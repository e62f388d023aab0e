import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { childEnv } from '../system/secrets.ts';
import type { Rule, SandboxKind } from './kind.ts';

/** Root would keep every capability, and could undo the mounts. These only let it use files, other users and low ports as before. */
const ROOTS_CAPABILITIES = [
  'DAC_OVERRIDE',
  'CHOWN',
  'FOWNER',
  'SETUID',
  'SETGID',
  'KILL',
  'NET_BIND_SERVICE',
  // Without it, root cannot start a sandbox inside this one, as Codex does. Mounts stay locked in there.
  'SETFCAP',
];

/** The first process of a namespace cannot be ended from inside, reaps its orphans, and takes all others with it. */
const HOLDER = ['/bin/sh', '-c', 'echo; until /bin/cat; do :; done'];

const OWN_PROCESSES = ['--proc', '/proc'];
/** The holder does without: for these, bubblewrap would put it in a second user namespace, from which nobody can join the first. */
const OWN_DEVICES = ['--dev', '/dev'];

/** In a folder that is hidden, bubblewrap would otherwise run the command in the home folder, and say nothing. */
const START = 'cd -P . && exec "$0" --chdir "$PWD" "$@"';

/**
 * Each command has mounts of its own, and joins the PID namespace of one holder process. So an agent can end
 * the server that its last command started, and none of the user's processes.
 */
export const bubblewrap: SandboxKind = {
  name: 'bubblewrap',
  platform: 'linux',
  program: 'bwrap',
  nests: true,
  hasExceptions: true,
  writeError: /EROFS|EBUSY|Read-only file system|resource busy/i,
  async open(program, shared) {
    const isRoot = process.getuid?.() === 0;
    const rights = isRoot
      ? ['--cap-drop', 'ALL', ...ROOTS_CAPABILITIES.flatMap((it) => ['--cap-add', `CAP_${it}`])]
      : [];
    const holder = await startHolder(program, [
      ...(isRoot ? [] : ['--unshare-user']),
      ...rights,
      ...mounts(
        shared.filter(([, access]) => access === 'hidden'),
        OWN_PROCESSES,
      ),
    ]);
    // Where a container masks /proc, there can be no PID namespace.
    if (!holder)
      return {
        prefix: (rules) => ['/bin/sh', '-c', START, program, ...rights, ...mounts(rules, OWN_DEVICES), '--'],
      };
    const start = `${START} 8</proc/${holder.pid}/ns/user 9</proc/${holder.pid}/ns/pid`;
    const joining = [...(isRoot ? [] : ['--userns', '8']), '--pidns', '9', ...rights];
    return {
      prefix: (rules) => [
        '/bin/sh',
        '-c',
        start,
        program,
        ...joining,
        ...mounts(rules, [...OWN_DEVICES, ...OWN_PROCESSES]),
        '--',
      ],
      close: holder.close,
    };
  },
};

/** It ends with its input, which only we hold, and so also when we are killed. */
async function startHolder(program: string, args: string[]) {
  const child = spawn(program, ['--unshare-pid', '--as-pid-1', '--info-fd', '3', ...args, '--', ...HOLDER], {
    cwd: '/',
    env: childEnv(),
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore', 'pipe'],
  });
  const ended = once(child, 'exit').then(() => undefined);
  const info = json(child.stdio[3] as Readable).catch(() => ({}));
  if (!(await Promise.race([once(child.stdout as Readable, 'data'), ended]))) return undefined;
  const { 'child-pid': pid } = (await info) as Record<string, number>;
  const close = () => {
    child.stdin?.destroy();
    return ended;
  };
  return { pid, close };
}

function mounts(rules: Rule[], own: string[]): string[] {
  const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const mount = ([path, access]: Rule) => {
    if (access === 'hidden') return isFolder(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
    if (access === 'read') return ['--ro-bind-try', path, path];
    return [path.startsWith('/dev/') ? '--dev-bind-try' : '--bind-try', path, path];
  };
  return [
    ...['--ro-bind', '/', '/', ...own],
    ...rules.flatMap(mount),
    // Only now, since what is bound below them needs its folders made.
    ...rules.flatMap(([path, access]) =>
      access === 'hidden' && isFolder(path) ? ['--remount-ro', path] : [],
    ),
  ];
}
