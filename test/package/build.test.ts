import { expect, test } from 'vitest';
import { compiledSandbox } from '../support/fixtures.ts';
import { copyCheckout } from './checkout.ts';

test('the build fails when the hook takes in too much, or an import points the wrong way', async () => {
  const box = compiledSandbox();
  copyCheckout(box.project);
  const prepend = (path, line) => box.write(path, `${line}\n${box.read(path)}`);
  prepend('src/hook/handle.ts', "import MiniSearch from 'minisearch'; globalThis.search = MiniSearch;");
  prepend('src/loop/limits.ts', "import type { Place } from '../store/place.ts';\nimport 'node:fs';");
  prepend('src/run/events.ts', "export type Later = import('../queue/source.ts').Source;");
  box.write('src/stray/a.ts', '');

  const { code, stderr } = await box.start(process.execPath, ['--import', 'tsx', 'scripts/build.ts']).done;

  expect(code).toBe(1);
  expect(stderr.trim().split('\n').sort()).toEqual([
    expect.stringMatching(/^The hook takes in .*minisearch.*, which is outside its allow-list/),
    'src/loop/limits.ts imports ../store/place.ts, but store/ stands on loop/.',
    'src/loop/limits.ts imports node:fs, but loop/ is pure.',
    'src/run/events.ts imports ../queue/source.ts, but queue/ stands on run/.',
    'src/stray/a.ts is in no layer. Add its folder to scripts/layering.ts.',
  ]);
});
