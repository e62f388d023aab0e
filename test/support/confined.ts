import { test } from 'vitest';
import { compiledSandbox, repository } from './fixtures.ts';
import { CLI } from './sandbox.ts';

/** The temporary folder is writable in a sandbox, so a made-up home must lie elsewhere. */
export const OUTSIDE_TEMP = { parent: '/var/tmp' };

export const linuxTest = test.skipIf(process.platform !== 'linux');
export const KINDS = ['bubblewrap', 'landlock'];

const isRoot = process.getuid?.() === 0;
/** In a user namespace, a process can be the other kind of user while the files stay its own. */
const BECOME = {
  root: isRoot ? [] : ['unshare', '--map-root-user'],
  'a plain user': isRoot ? ['unshare', '--map-user=1000', '--map-group=1000'] : [],
};
export const KINDS_AND_USERS = KINDS.flatMap((kind) => Object.keys(BECOME).map((user) => [kind, user]));

export function forbid(box, program) {
  box.write(`${box.bin}/${program}`, '#!/bin/sh\necho "not allowed here" >&2; exit 1\n', 0o755);
}

/** Gives the box a home with things to lose, and has its commands get a sandbox of this kind. */
export function confine(box, kind, user = isRoot ? 'root' : 'a plain user') {
  if (kind === 'landlock') forbid(box, 'bwrap');
  box.write(`${box.home}/.profile`, 'mine\n');
  box.write(`${box.home}/other/work.txt`, 'mine\n');
  box.write(`${box.home}/.ssh/key`, 'MADE_UP_KEY\n');
  box.write(`${box.ralphHome}/secrets.env`, 'NAME=MADE_UP_TOKEN\n');
  const [program, ...args] = [...BECOME[user], process.execPath, CLI];
  box.launch = (...more) => box.start(program, [...args, ...more]);
  box.cli = (more) => box.launch(...more).done;
  return box;
}

export function confinedRepository(kind, user) {
  const box = confine(repository(compiledSandbox(OUTSIDE_TEMP)), kind, user);
  box.write(`${box.home}/.gitconfig`, '[user]\nname = Bo\nemail = bo@example.com\n');
  return box;
}
