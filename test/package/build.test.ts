import { expect, test } from 'vitest';
import { sandbox } from '../support/fixtures.ts';
import { copyCheckout } from './checkout.ts';

test('the build fails when the hook takes in too much, or the core imports outward', async () => {
  const box = sandbox();
  copyCheckout(box.project);
  const prepend = (path, line) => box.write(path, `${line}\n${box.read(path)}`);
  prepend('src/hook/handle.ts', "import MiniSearch from 'minisearch'; globalThis.search = MiniSearch;");
  prepend('src/loop/limits.ts', "import type { Place } from '../store/place.ts';\nimport 'node:fs';");

  const { code, stderr } = await box.start(process.execPath, ['--import', 'tsx', 'scripts/build.ts']).done;

  expect(code).toBe(1);
  expect(stderr.trim().split('\n')).toEqual([
    expect.stringMatching(/^The hook takes in .*minisearch.*, which is outside its allow-list/),
    'src/loop/limits.ts imports ../store/place.ts, which points outward.',
    'src/loop/limits.ts imports node:fs, which points outward.',
  ]);
});
