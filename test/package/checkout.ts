import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/sandbox.ts';

const SOURCES = [
  'LICENSE',
  'README.md',
  '.gitignore',
  'package.json',
  'hooks/footer.sh',
  'hooks/plugin.sh',
  'hooks/with-node.sh',
  'hooks/rules.ts',
  'prompts',
  'schemas',
  'scripts',
  'skills',
  'src',
];

/** A copy to build in, because other tests are running what the real checkout has built. */
export function copyCheckout(folder) {
  for (const path of SOURCES) cpSync(join(ROOT, path), join(folder, path), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  return folder;
}
