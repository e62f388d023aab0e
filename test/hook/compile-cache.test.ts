import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { blockedWith, startedLoop } from '../support/conversation.ts';
import { CONTINUE } from '../support/fixtures.ts';
import { HOOK } from '../support/sandbox.ts';

test.skipIf(!inject('kimiNode'))(
  'a Node with a compile cache fills it, and replaces a damaged one',
  async () => {
    const { box } = await startedLoop();
    const input = JSON.stringify({ hook_event_name: 'Stop', session_id: 'A', cwd: box.project });
    const stop = () => box.start(inject('kimiNode'), [HOOK], { input }).done;
    const folder = join(box.ralphHome, 'cache');

    expect(await stop()).toEqual(blockedWith(CONTINUE));
    const files = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
    const file = files.find((path) => statSync(path).isFile());
    const damaged = readFileSync(file).fill(0, 4096, 8192);
    box.write(file, damaged);

    expect(await stop()).toEqual(blockedWith(CONTINUE));
    expect(readFileSync(file).equals(damaged)).toBe(false);
  },
);
