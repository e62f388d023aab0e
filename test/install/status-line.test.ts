import { lstatSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { conversation } from '../support/conversation.ts';
import { machine } from './machine.ts';

function withTui(text) {
  const { box } = machine();
  const file = join(box.home, '.kimi-code/tui.toml');
  box.write(file, text);
  return { box, file };
}

test.for([
  'theme = "dark" # mine\n\n# [status_line]\n# command = "x"\n',
  '\ufefftheme = "dark"\r\n[editor]\r\ncommand = "vi"',
])(
  'install adds a footer that shows the loop with no Node on the PATH, and uninstall gives back %j',
  async (text) => {
    const { box, file } = withTui(text);
    await box.cli(['install']);
    await conversation(box).slash('fix it');
    const { command } = parse(box.read(file).replace('\ufeff', '')).status_line;
    box.write(join(box.bin, 'cat'), '#!/bin/sh\nexec /bin/cat "$@"\n', 0o755);
    box.write(join(box.bin, 'sh'), '#!/bin/sh\nexec /bin/sh "$@"\n', 0o755);
    const { stdout } = await box.start('/bin/sh', ['-c', command], { input: '{"sessionId":"A"}' }).done;
    expect(stdout).toMatch(/^Ralph 0 · working/);

    await box.cli(['uninstall']);
    expect(box.read(file)).toBe(text);
  },
);

test.for([
  ['[status_line]\ncommand = "~/mine.sh"\n', /left your status line.*footer\.sh/],
  ['status_line = { items = ["model"] }\n', /left your status line/],
  ['theme = \n', /warning: .*tui\.toml cannot be used: line 2/],
])('%j is left alone, and install says so', async ([text, said]) => {
  const { box, file } = withTui(text);
  expect(await box.cli(['install'])).toMatchObject({ code: 0, stdout: expect.stringMatching(said) });
  await box.cli(['uninstall']);
  expect(box.read(file)).toBe(text);
});

test('what the user has added to our status line outlives uninstall', async () => {
  const { box, file } = withTui('theme = "dark"\n');
  await box.cli(['install']);
  box.write(file, `${box.read(file)}items = ["model"]\n`);
  await box.cli(['uninstall']);
  expect(parse(box.read(file))).toEqual({ theme: 'dark', status_line: { items: ['model'] } });
});

test('a tui.toml that cannot be read stops neither install nor uninstall', async () => {
  const { box } = machine();
  box.write(join(box.home, '.kimi-code/tui.toml/folder'), '');
  expect(await box.cli(['install'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('warning: the footer'),
  });
  expect((await box.cli(['uninstall'])).code).toBe(0);
});

test('a link stays a link, also one whose target was not there', async () => {
  const { box, file } = withTui('');
  rmSync(file);
  symlinkSync(join(box.home, 'dotfile'), file);
  await box.cli(['install']);
  expect(box.read(join(box.home, 'dotfile'))).toContain('footer.sh');
  await box.cli(['uninstall']);
  expect([lstatSync(file).isSymbolicLink(), box.read(file).trim()]).toEqual([true, '']);
});
