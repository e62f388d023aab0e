import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { compiledSandbox } from '../support/fixtures.ts';

export const CONFIG =
  '# Mine\ndefault_model = "m" # the good one\n\n[[hooks]]\nevent = "Stop"\ncommand = "/home/ralph/bin/notify ralph finished"\n';

/** A home with programs that answer `--version` as the given Kimis do. The real Kimi is in test/host. */
export function machine(programs = { kimi: '2.1.0' }) {
  const box = compiledSandbox({ homeName: `Bo's "home" $HOME` });
  box.env.PATH = box.bin;
  const setVersion = (name, version) =>
    box.write(join(box.bin, name), `#!/bin/sh\necho '${version}'\n`, 0o755);
  for (const [name, version] of Object.entries(programs)) setVersion(name, version);
  const config = join(box.home, '.kimi-code/config.toml');
  return {
    box,
    config,
    setVersion,
    rulesIn: (file = config) => parse(box.read(file)).hooks,
    /** Every file in the home, with its mode and content, and with `withTimes` its modification time. */
    files: (withTimes = false) =>
      readdirSync(box.home, { recursive: true })
        .sort()
        .map((name) => {
          const stats = statSync(join(box.home, name));
          const content = stats.isFile() && readFileSync(join(box.home, name), 'utf8');
          return [name, stats.mode, content, withTimes && stats.mtimeMs];
        }),
  };
}
