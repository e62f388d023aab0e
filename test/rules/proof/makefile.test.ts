import { expect, test } from 'vitest';
import { makeParts } from '../../../src/proof/makefile.ts';
import { version } from '../../support/proof.ts';

const parts = (command, files) =>
  makeParts(command.split(' '), version(files)).map(([name, text]) => [name, text.trim()]);
const names = (command, files) => parts(command, files).map(([name]) => name);

const Makefile = `# test: nothing
.PHONY: all test
GO := go
FLAGS ?= -v
all: build
build:
\tcc a.c: $(CFLAGS)
test check:: unit
\techo ok
unit:
\t$(GO) test

# Once more
\t$(GO) vet \${FLAGS}
CFLAGS = -O2
`;

test('a target reaches its prerequisites and their variables, each with its whole text', () => {
  expect(parts('make test', { Makefile })).toEqual([
    ['"test" in Makefile', 'test check:: unit\n\techo ok'],
    ['"unit" in Makefile', expect.stringMatching(/^unit:\n.*test\n\n# Once more\n.*vet ..FLAGS.$/)],
    ['"GO" in Makefile', 'GO := go'],
    ['"FLAGS" in Makefile', 'FLAGS ?= -v'],
  ]);
});

test.for(['make', 'gmake -j2', 'MAKE', 'make GO', 'test make'])(
  '`%s` names no target, and so reaches the first',
  (command) => {
    expect(names(command, { Makefile })).toEqual([
      '"all" in Makefile',
      '"build" in Makefile',
      '"CFLAGS" in Makefile',
    ]);
  },
);

test.for(['cmake test', 'makedocs test', 'make -f other.mk test'])(
  '`%s` reaches nothing in the Makefile',
  (command) => {
    expect(parts(command, { Makefile })).toEqual([]);
  },
);

test.for([
  ['make', 'GNUmakefile'],
  ['make -C app', 'app/makefile'],
  ['make -C app -f ci.mk', 'app/ci.mk'],
])('`%s` reads %s', ([command, path]) => {
  const files = { Makefile: 'a:', GNUmakefile: 'a:', 'app/makefile': 'a:', 'app/ci.mk': 'a:' };
  expect(names(command, files)).toEqual([`"a" in ${path}`]);
});

test.for([
  'SHELL = true',
  '.SHELLFLAGS := -n',
  'MAKEFLAGS += -i',
  '.IGNORE:',
  '.ONESHELL:',
  '.DEFAULT_GOAL := a',
  'include a.mk',
  '-include a.mk',
  'export CI',
])('`%s` steers every target', (line) => {
  expect(parts('make', { Makefile: line }).map(([, text]) => text)).toEqual([line]);
});

test('included files are read, and a target may have several rules', () => {
  const files = {
    Makefile: 'include a.mk\n-include b.mk\n# include c.mk',
    'a.mk': 'test: a',
    'b.mk': 'test: b',
    'c.mk': 'test: c',
  };
  expect(parts('make test', files)[0]).toEqual([
    '"test" in Makefile',
    expect.stringMatching(/^test: a\n+test: b$/),
  ]);
});

test.for(['\n', '\r\n'])('a line may be continued over %j', (end) => {
  const text = ['test: a\\', 'b', '\techo', 'a:', 'b:'].join(end);
  expect(parts('make test', { Makefile: text }).map(([, rule]) => rule)).toEqual([
    `test: a b${end}\techo`,
    'a:',
    'b:',
  ]);
});

test("a colon in a variable's value makes no target and no prerequisite", () => {
  const text = 'A ::= b\nURL = test: b\ntest:\n\tcurl $(URL)\nb:';
  expect(names('make', { Makefile: text })).toEqual(['"test" in Makefile', '"URL" in Makefile']);
});

test('a Makefile without rules has no parts', () => {
  expect(parts('make', { Makefile: '# Later' })).toEqual([]);
});
