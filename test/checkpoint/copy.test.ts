import { readdirSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commitAll, committableRepository } from '../support/backlog.ts';
import { ALLOWED, blockedWith, conversation } from '../support/conversation.ts';
import { workIn } from '../support/files.ts';
import { END } from '../support/fixtures.ts';
import { STATE, shellQuote } from '../support/sandbox.ts';

const NODE = shellQuote(process.execPath);
const expecting = (sum) => `require('node:assert').equal(require('../math.js')(1, 2), ${sum});\n`;

/** A monorepo whose project is packages/a. Its `add` subtracts. */
function monorepo() {
  const box = committableRepository();
  commitAll(box, 'Packages', {
    '.gitignore': 'node_modules\n',
    'scripts/t.js': "require(__dirname + '/../packages/a/test/add.js');\n",
    'packages/a/.omk/ralph.json': {},
    'packages/a/math.js': 'module.exports = (a, b) => a - b;\n',
    'packages/a/test/add.js': expecting(3),
    'packages/b/b.js': 'b\n',
    'node_modules/left-pad/index.js': 'pad\n',
  });
  symlinkSync(box.project, box.path('../link'));
  return box;
}

test.for([
  ['a script above the package', () => `${NODE} ../../scripts/t.js`],
  ['a path through a link', (box) => `${NODE} ${box.root}/link/packages/a/test/add.js`],
])('a faked pass is refused where the check is %s, and honest work is not', async ([, check]) => {
  const box = monorepo();
  const chat = conversation({ ...box, project: box.path('packages/a') });
  const claim = (files) => {
    for (const [path, text] of Object.entries({
      ...files,
      [STATE]: { status: 'done', reason: 'OMK_RALPH_DONE' },
    }))
      box.write(`packages/a/${path}`, text);
    return chat.stop();
  };
  expect(await chat.slash(`fix add --verify "${check(box)}"`)).toEqual(ALLOWED);

  expect(await claim({ 'test/add.js': expecting(-1) })).toEqual(blockedWith('With the tests as they were'));
  expect(
    await claim({
      'test/add.js': `${expecting(3)}// more\n`,
      'math.js': 'module.exports = (a, b) => a + b;\n',
    }),
  ).toEqual(blockedWith(END));
  expect(readdirSync(`${box.ralphHome}/copies`)).toEqual([]);
});

test("nothing that a package's planner writes reaches the user's files", async () => {
  const box = monorepo();
  const before = workIn(box.project);
  const plan = {
    spec: 'Small.',
    stories: [{ id: 'A', title: 'Build', acceptanceCriteria: ['works'], validationCommand: 'ls a' }],
  };
  const meddles =
    'grep -q b ../b/b.js && echo x > ../b/b.js && echo x >> ../../node_modules/left-pad/index.js';
  const command = `${meddles} && echo ${shellQuote(JSON.stringify(plan))} > .omk/state/ralph-plan.json`;

  const { code } = await box.cli(['plan', 'an idea', '--no-review', '--agent-command', command], {
    cwd: box.path('packages/a'),
  });

  expect([code, workIn(box.project)]).toEqual([0, { ...before, 'packages/a/prd.json': expect.any(String) }]);
});
