import { execSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { bareKimi } from '../host/real-kimi.ts';
import { compiledSandbox, END } from '../support/fixtures.ts';
import { createSandbox, STATE } from '../support/sandbox.ts';
import { claimDone, scriptedAgent, steps } from '../support/scripted-agent.ts';
import { copyCheckout } from './checkout.ts';

const isWindows = process.platform === 'win32';
const packing = createSandbox();
let packed = { filename: '', files: [] };

/** Through the system's shell, as a user types it. */
function shell(box, command, cwd = box.project) {
  const env = {
    ...box.env,
    PATH: [box.bin, dirname(process.execPath), box.env.PATH].join(delimiter),
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
  };
  return execSync(command, { cwd, env, encoding: 'utf8', stdio: 'pipe' });
}

/** Returns the installed command. */
function installPackage(box) {
  const prefix = join(box.root, 'global');
  shell(box, `npm install --global --prefix "${prefix}" "${packing.path(packed.filename)}"`);
  return `"${join(prefix, isWindows ? '' : 'bin', 'omk-ralph')}"`;
}

beforeAll(() => {
  const output = shell(packing, 'npm pack --json --silent', copyCheckout(packing.project));
  [packed] = JSON.parse(output.slice(output.indexOf('[')));
}, 120_000);
afterAll(packing.dispose);

test('the tarball holds only what runs', () => {
  expect(packed.files.map(({ path }) => path).sort()).toEqual([
    'LICENSE',
    'README.md',
    'dist/THIRD-PARTY-LICENSES.txt',
    'dist/omk-ralph.cjs',
    'hooks/footer.sh',
    'hooks/notify.cjs',
    'hooks/picomatch.cjs',
    'hooks/plugin.sh',
    ...['proof', 'ralph', 'respond', 'warden'].map((name) => `hooks/${name}.cjs`),
    'hooks/with-node.sh',
    'package.json',
    ...['review', 'settings', 'state', 'story'].map((name) => `schemas/${name}.schema.json`),
    ...['cancel-ralph', 'omk-ralph', 'ralph-loop', 'ralph-prompt', 'ultrawork'].map(
      (name) => `skills/${name}/SKILL.md`,
    ),
  ]);
});

test('installed outside the checkout, it runs a task to a checked finish', () => {
  const box = compiledSandbox();
  const report = JSON.stringify({ status: 'done', reason: 'OMK_RALPH_DONE' });
  box.write(
    '../agent.cjs',
    `fs = require('fs'); fs.writeFileSync('made.cjs', ''); fs.writeFileSync('${STATE}', '${report}');`,
  );

  const output = shell(
    box,
    `${installPackage(box)} run "make it" --no-review --verify "node made.cjs" --agent-command "node ../agent.cjs"`,
  );

  expect(output).toMatch(/Done after.*Tests show the work/s);
});

test.skipIf(isWindows || !inject('kimiNode'))(
  'what it installs carries a loop in Kimi after the package is gone',
  async () => {
    const { box, kimi, model } = await bareKimi(scriptedAgent([...steps(3), claimDone()]));
    shell(box, `${installPackage(box)} install`);
    rmSync(join(box.root, 'global'), { recursive: true });

    await kimi.print('/skill:omk-ralph count to three');

    expect([box.read('steps.txt'), model.heard(END).length]).toEqual(['1\n2\n3\n', 1]);
  },
);
