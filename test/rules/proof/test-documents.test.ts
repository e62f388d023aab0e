import { expect, test } from 'vitest';
import { isDocument } from '../../../src/proof/test-files.ts';

test.for([
  'a.md',
  'a.mdx',
  'a.jpg',
  'doc/a.js',
  'docs/a.js',
  '.gitignore',
  'a/LICENSE',
  'LICENCE-APACHE',
  'CMakeLists.txt.md',
])('nobody is asked for a test of %s', (path) => expect(isDocument(path)).toBe(true));

test.for([
  'a.js',
  'a.md.js',
  'src/docs/a.js',
  'readme.js',
  'CMakeLists.txt',
  'requirements.txt',
  'requirements-dev.txt',
])('%s is no document', (path) => expect(isDocument(path)).toBe(false));
