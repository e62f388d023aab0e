import { chmodSync, lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkpointEnd, checkpointStart } from '../../../src/checkpoint/record.ts';
import { undo } from '../../../src/checkpoint/undo.ts';
import { attempt } from '../../../src/system/files.ts';
import { filesIn, workIn } from '../../support/files.ts';
import { project } from '../../support/proof.ts';

const utf8 = (text) => Buffer.from(text).toString('latin1');
const NAMES = [
  'a',
  'b.txt',
  'c.id',
  'd.rot',
  '.env',
  '-x',
  'two words',
  'line\nbreak',
  '"q"\\',
  '*',
  ':(x)',
  '__proto__',
  utf8('日本'),
].concat(process.platform === 'linux' ? 'caf\xe9' : []);
const ATTRIBUTES = ['* text=auto', '* text eol=crlf', '*.id ident', '*.txt working-tree-encoding=ISO-8859-1'];

const path = fc
  .tuple(fc.constantFrom('', '', 'a/', 'src/', 'src/deep/', 'data/', 'inner/'), fc.constantFrom(...NAMES))
  .map((it) => it.join(''));
const file = fc.record({
  kind: fc.constant('file'),
  path,
  text: fc.constantFrom(
    '',
    'one\ntwo\n',
    'one\r\ntwo\r\n',
    'two\none\n',
    'mixed\r\n\n',
    '$Id: x $\n',
    '\0\xff\xfe',
    'caf\xe9\n',
  ),
  mode: fc.constantFrom(0o644, 0o644, 0o755, 0o600, 0o444, 0o770),
});
const edit = fc.oneof(
  { weight: 6, arbitrary: file },
  fc.record({
    kind: fc.constant('link'),
    path: fc.oneof(path, fc.constant('src')),
    text: fc.constantFrom('a', 'data', 'nowhere', '../outside'),
  }),
  fc.record({
    kind: fc.constant('remove'),
    path: fc.oneof(path, fc.constantFrom('src', 'data', '.gitignore')),
  }),
  fc.record({ kind: fc.constant('chmod'), path, mode: fc.constantFrom(0o644, 0o600, 0o755) }),
  fc.record({
    kind: fc.constant('file'),
    path: fc.constant('.gitignore'),
    text: fc.constantFrom('.env\ndata/\n', '*\n', 'src\n', ''),
  }),
  fc.record({
    kind: fc.constant('file'),
    path: fc.constant('.gitattributes'),
    text: fc.subarray(ATTRIBUTES).map((it) => it.join('\n')),
  }),
);
const gitStep = (...commands) => fc.constantFrom(...commands).map((command) => ({ kind: 'git', command }));
const edits = (commands, minLength) =>
  fc.array(fc.oneof({ weight: 5, arbitrary: edit }, gitStep(...commands)), { minLength, maxLength: 14 });

const scenario = fc.record({
  repository: fc.constantFrom('none', 'plain', 'plain', 'autocrlf'),
  hasNested: fc.boolean(),
  committed: fc.array(edit, { minLength: 8, maxLength: 20 }),
  uncommitted: edits(
    ['add .', 'update-index --assume-unchanged b.txt', 'update-index --skip-worktree .env'],
    0,
  ),
  damage: edits(
    ['checkout .', 'clean -fdx', 'reset --hard', 'stash -u', 'commit -am x', 'gc --prune=now'],
    5,
  ),
});

function apply(box, { kind, path, text, mode = 0o644, command }) {
  if (kind === 'git') return attempt(() => box.git(...command.split(' ')));
  const at = (name) => Buffer.from(`${box.project}/${name}`, 'latin1');
  const folders = [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
  for (const folder of folders) {
    if (lstatSync(at(folder), { throwIfNoEntry: false })?.isDirectory()) continue;
    rmSync(at(folder), { force: true });
    mkdirSync(at(folder));
  }
  if (kind === 'chmod')
    return lstatSync(at(path), { throwIfNoEntry: false })?.isFile() && chmodSync(at(path), mode);
  rmSync(at(path), { recursive: true, force: true });
  if (kind === 'link') symlinkSync(text, at(path));
  if (kind !== 'file') return;
  writeFileSync(at(path), text, 'latin1');
  chmodSync(at(path), mode);
}

const runs = Number(process.env.ROUND_TRIPS ?? 30);

test.for(fc.sample(scenario, { seed: 23, numRuns: runs }).map((it, index) => [index, it]))(
  'random tree %i has the same bytes after a checkpoint, damage and an undo, and again after undoing that',
  async ([, { repository, hasNested, committed, uncommitted, damage }]) => {
    const box = project({ '../outside/a': 'theirs' });
    for (const step of committed) apply(box, step);
    const commitIn = (folder) => {
      box.git('init', '-q', '--template=', folder);
      box.git('-C', folder, 'config', 'core.autocrlf', String(repository === 'autocrlf'));
      for (const way of ['clean', 'smudge'])
        box.git('-C', folder, 'config', `filter.rot.${way}`, 'tr a-z n-za-m');
      box.write(`${folder}/.git/info/attributes`, '*.rot filter=rot');
      box.git('-C', folder, 'add', '.');
      box.git('-C', folder, 'commit', '-qm', 'Work', '--allow-empty');
    };
    if (hasNested) commitIn('inner');
    if (repository !== 'none') commitIn('.');
    for (const step of uncommitted) apply(box, step);
    const gitsOwn = () =>
      filesIn(
        box.project,
        (name) => name === '.omk' || (!/(^|\/)\.git(\/|$)/.test(name) && name !== 'inner'),
      );
    const [before, gitBefore] = [workIn(box.project), gitsOwn()];

    await checkpointStart(box.place, { job: 'loop', loop: 'loop', title: '', owner: 'A' });
    expect(gitsOwn()).toEqual(gitBefore);
    for (const step of damage) apply(box, step);
    const [damaged, gitDamaged] = [workIn(box.project), gitsOwn()];
    await checkpointEnd(box.place);

    const { safety } = await undo(box.place, {});
    expect(workIn(box.project)).toEqual(before);
    if (safety) await undo(box.place, { number: safety });
    expect(workIn(box.project)).toEqual(damaged);
    expect([gitsOwn(), filesIn(box.path('../outside'))]).toEqual([
      gitDamaged,
      { a: expect.stringContaining('theirs') },
    ]);
  },
);
