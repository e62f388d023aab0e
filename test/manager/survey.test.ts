import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { commitAll, committableRepository } from '../support/backlog.ts';

const TOKEN = `ghp_${'a1B2'.repeat(9)}`;

function project() {
  const box = committableRepository();
  const files = {
    'package.json': { scripts: { test: 'touch ran' } },
    'a.ts': '1\n',
    '.gitignore': 'built\n',
  };
  commitAll(box, 'One', files);
  commitAll(box, 'Two', { 'a.ts': '1\n2\n', 'b.py': `\nkey = "${TOKEN}"\n`, built: TOKEN });
  return box;
}

test.for(['a folder', 'a git URL'])('%s is described, and a secret only by its place', async (kind) => {
  const box = project();
  const source = kind === 'a folder' ? box.project : pathToFileURL(box.project).href;
  const { stdout } = await box.cli(['survey', source, '--json']);
  const { languages, checks, most_changed, secrets } = JSON.parse(stdout);
  expect(languages).toContainEqual({ name: 'TypeScript', files: 1, lines: 2, bytes: 4 });
  expect([checks, most_changed[0], secrets]).toEqual([
    ['npm test'],
    { path: 'a.ts', commits: 2 },
    ['b.py, line 2 (GITHUB_TOKEN)'],
  ]);
  expect(stdout + (await box.cli(['survey'])).stdout).not.toContain(TOKEN);
});

test("it runs nothing that the repository's configuration names, and writes nothing", async () => {
  const box = project();
  box.git('config', 'core.fsmonitor', 'touch ../ran; false');
  expect((await box.cli(['survey'])).stdout).toContain('npm test');
  expect([box.exists('../ran'), box.exists('ran'), box.exists('.omk')]).toEqual([false, false, false]);
});

test.for([
  ['missing', 2, 'neither a folder nor a git URL'],
  ['ext::sh -c id', 2, 'neither a folder nor a git URL'],
  ['file:///no/such/repository', 1, 'could not be cloned'],
])('%s is refused', async ([source, code, said]) => {
  expect(await project().cli(['survey', source])).toMatchObject({
    code,
    stderr: expect.stringContaining(said),
  });
});
