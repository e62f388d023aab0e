import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { compareWithStart } from '../../../src/proof/comparison.ts';
import { changedCode, oldSource } from '../../../src/proof/old-source.ts';
import { keepOriginals } from '../../../src/proof/originals.ts';
import { allowance, project } from '../../support/proof.ts';

const [OLD, NEW] = ['#[test] fn a() { old() }', '#[test] fn b() { new() }'];

async function compared(box, changes) {
  const baseline = { originals: await keepOriginals(box.place, false), runs: [] };
  box.edit(changes);
  return compareWithStart(box.place, baseline, [], allowance);
}

/** By path, the lines of each file that the old source puts into the copy. */
async function oldLines(files, changes) {
  const overlay = await oldSource(await compared(project(files), changes));
  return Object.fromEntries(
    overlay.map(([path, bytes]) => [path, bytes?.toString().split('\n').filter(Boolean)]),
  );
}

test("Rust's old source keeps the new tests that stand in it, and the lines that lead to them", async () => {
  const changes = {
    'src/lib.rs': `pub mod tax;\nfn changed() {}\n${OLD}\n${NEW}`,
    'src/tax.rs': `fn tax() {}\n${NEW}`,
    'src/bin/tool.rs': `fn main() {}\n${NEW}`,
  };
  expect(await oldLines({ 'src/lib.rs': `fn old() {}\n${OLD}` }, changes)).toEqual({
    'src/lib.rs': ['fn old() {}', OLD, NEW, 'pub mod tax;'],
    'src/tax.rs': [NEW],
    'src/bin/tool.rs': undefined,
  });
});

test.for([
  ['mod tax;', 'src/tax.rs'],
  ['pub(crate) mod tax;', 'src/tax/mod.rs'],
  ['#[cfg(test)]\n\nmod tax;', 'src/tax.rs'],
  ['#[cfg(test)]mod tax;', 'src/tax.rs'],
])('`%s` leads to the tests in %s', async ([line, path]) => {
  expect(await oldLines({ 'src/lib.rs': 'fn old() {}' }, { 'src/lib.rs': line, [path]: NEW })).toEqual({
    'src/lib.rs': ['fn old() {}', ...line.split(/\n+/)],
    [path]: [NEW],
  });
});

test.for([
  ['a comment', '// mod tax;', {}, { 'src/tax.rs': NEW }],
  ['a line for a file that was there', 'mod tax;', { 'src/tax.rs': '' }, { 'src/tax.rs': '//' }],
  ['a line for a file of another language', 'mod tax;', {}, { 'src/tax': '' }],
])('%s leads to no new tests', async ([, line, files, changes]) => {
  const lines = await oldLines({ 'src/lib.rs': 'fn old() {}', ...files }, { 'src/lib.rs': line, ...changes });
  expect(lines['src/lib.rs']).toEqual(['fn old() {}']);
});

test('a line that was waiting for its module is not written twice, nor one in prose kept', async () => {
  const changes = { 'src/lib.rs': `mod tax;\n${NEW}`, 'src/tax.rs': '', 'a.md': 'mod tax;' };
  expect(await oldLines({ 'src/lib.rs': 'mod tax;', 'a.md': 'Old' }, changes)).toEqual({
    'a.md': ['Old'],
    'src/lib.rs': ['mod tax;', NEW],
    'src/tax.rs': undefined,
  });
});

test('files come back byte for byte, one that git ignores as out of date, and a huge one not at all', async () => {
  const box = project({ '.gitignore': 'program', 'a.js': 'old\r\n', huge: '', program: 'old' });
  box.git('init', '-q');
  truncateSync(box.path('huge'), 65 * 1024 * 1024);
  const comparison = await compared(box, {
    'a.js': '',
    'a.md': '',
    'a.test.js': '',
    huge: null,
    program: '',
  });
  expect(await oldSource(comparison)).toEqual([
    ['a.js', Buffer.from('old\r\n'), { mode: 0o100644 }],
    ['a.md', undefined, {}],
    ['program', Buffer.from('old'), { mode: 0o100644, modifiedAtMs: 0 }],
  ]);
  expect(changedCode(comparison)).toEqual(['a.js', 'huge']);
});

test('files that cannot be compared with the start are a doubt, and none is taken for work', async () => {
  const baseline = { originals: { programs: {}, snapshot: 'lost' }, runs: [] };
  const comparison = await compareWithStart(project({ 'a.js': '' }).place, baseline, [], allowance);
  expect([comparison.edits.doubts, changedCode(comparison)]).toEqual([
    [expect.stringMatching(/^The files could not be compared with those at the start: ./)],
    [],
  ]);
});
