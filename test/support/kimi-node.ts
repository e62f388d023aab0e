import { spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'omk-ralph', 'node');

/** Finds a Node that can run Kimi Code, which needs 22.19. Returns `{ node }` or `{ missing }`. */
export function findKimiNode() {
  if (runsKimi(process.execPath)) return { node: process.execPath };
  const given = process.env.OMK_TEST_NODE;
  if (given) {
    return runsKimi(given)
      ? { node: given }
      : { missing: `OMK_TEST_NODE (${given}) is not a Node 22.19 or later.` };
  }
  const cached = join(CACHE, 'bin', 'node');
  if (runsKimi(cached)) return { node: cached };

  const create = ['create', '-q', '-y', '-p', CACHE, '--override-channels', '-c', 'conda-forge'];
  const install = spawnSync('micromamba', [...create, 'nodejs=24'], { encoding: 'utf8' });
  if (runsKimi(cached)) return { node: cached };
  const why = install.error ? 'micromamba is not installed' : `micromamba failed: ${install.stderr}`;
  return {
    missing: `Kimi Code needs Node 22.19 or later, this is ${process.version}, and ${why}. Use a newer Node, or set OMK_TEST_NODE to one.`,
  };
}

function runsKimi(node) {
  const { stdout } = spawnSync(node, ['-p', 'process.versions.node'], { encoding: 'utf8' });
  const [major, minor] = (stdout ?? '').split('.').map(Number);
  return major > 22 || (major === 22 && minor >= 19);
}
