import { expect, test } from 'vitest';
import { compiledSandbox } from '../support/fixtures.ts';
import { copyCheckout } from './checkout.ts';

test('the build fails when the hook takes in too much, or an import points the wrong way or in a circle', async () => {
  const box = compiledSandbox();
  copyCheckout(box.project);
  const prepend = (path, line) => box.write(path, `${line}\n${box.read(path)}`);
  prepend('src/hook/handle.ts', "import MiniSearch from 'minisearch'; globalThis.search = MiniSearch;");
  prepend('src/loop/limits.ts', "import type { Place } from '../store/place.ts';\nimport 'node:fs';");
  prepend('src/run/events.ts', "export type Later = import('../queue/source.ts').Source;");
  box.write('src/ui/a.ts', "export type { B } from './b.ts';");
  box.write('src/ui/b.ts', "export type { A } from './a.ts';");
  box.write('src/stray/a.ts', '');

  const { code, stderr } = await box.start(process.execPath, ['--import', 'tsx', 'scripts/build.ts']).done;

  expect(code).toBe(1);
  const lines = stderr.trim().split('\n');
  expect(lines).toContain(
    'These files import each other in a circle: src/ui/a.ts → src/ui/b.ts → src/ui/a.ts.',
  );
  expect(lines.filter((line) => !line.includes('circle')).sort()).toEqual([
    expect.stringMatching(/^The hook takes in .*minisearch.*, which is outside its allow-list/),
    'src/loop/limits.ts imports ../store/place.ts, but store/ stands on loop/.',
    'src/loop/limits.ts imports node:fs, but loop/ is pure.',
    'src/run/events.ts imports ../queue/source.ts, but queue/ stands on run/.',
    'src/stray/a.ts is in no layer. Add its folder to scripts/layering.ts.',
  ]);
});
