import { execFileSync, spawnSync } from 'node:child_process';
import { findChromium } from './browser.ts';
import { findGitea } from './gitea.ts';
import { findKimiNode } from './kimi-node.ts';
import { ROOT } from './sandbox.ts';

export default function setup(project) {
  // Tests run the compiled hook and CLI, which must never be older than the source.
  execFileSync(process.execPath, ['--import', 'tsx', 'scripts/build.ts'], { cwd: ROOT, stdio: 'inherit' });

  const { node, missing } = findKimiNode();
  const hasTmux = spawnSync('tmux', ['-V']).status === 0;
  if (missing) skipOrFail('The tests of the real Kimi', missing);
  if (!hasTmux && process.platform !== 'win32')
    skipOrFail("The tests of Kimi's terminal", 'tmux is not installed.');
  const chromium = findChromium();
  if (!chromium && process.platform !== 'win32')
    skipOrFail('The tests in a browser', 'neither chromium nor google-chrome is on the PATH.');
  const gitea = findGitea();
  if (gitea.missing && process.platform !== 'win32') skipOrFail('The tests of the real Gitea', gitea.missing);
  project.provide('gitea', gitea.program);
  project.provide('chromium', chromium);
  project.provide('kimiNode', node);
  project.provide('hasTmux', hasTmux);
}

function skipOrFail(what, why) {
  if (process.env.CI) throw new Error(`${what} cannot run, and CI may not skip them: ${why}`);
  console.warn(`${what} are skipped: ${why}`);
}
