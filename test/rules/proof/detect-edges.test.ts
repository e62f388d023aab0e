import { expect, test } from 'vitest';
import { detectChecks } from '../../../src/proof/detect.ts';
import { project, scripts } from '../../support/proof.ts';

const checksOf = (files, folder = '.') => detectChecks(project(files).path(folder)).join(', ');

test.for([
  ['Makefile', 'test:', 'make test'],
  ['justfile', 'test:', 'just test'],
  ['Taskfile.yaml', '  test:', 'task test'],
  ['composer.json', '"test":', 'composer test'],
  ['deno.json', '"tasks":{"test":', 'deno task test'],
  ['deno.jsonc', '', 'deno test'],
  ['Rakefile', 'Rake::TestTask', 'rake test'],
  ['Cargo.toml', '', 'cargo test'],
  ['go.mod', '', 'go test ./...'],
  ['pom.xml', '', 'mvn test'],
  ['build.gradle', '', 'gradle test'],
  ['.rspec', '--color', 'rspec'],
  ['phpunit.xml', '', 'phpunit'],
  ['conftest.py', '', 'pytest'],
  ['tox.ini', '[pytest]', 'pytest'],
  ['test_a.py', 'import pytest', 'pytest'],
])('%s suggests a check, and a copy of it under another name does not', ([name, text, check]) => {
  expect([checksOf({ [name]: text }), checksOf({ [`old-${name}`]: text, [`${name}.bak`]: text })]).toEqual([
    check,
    '',
  ]);
});

test.for([
  [{ Makefile: 'check-all test unit-test: lint' }, 'make test'],
  [{ justfile: 'test mode="fast" *args:' }, 'just test'],
  [{ Makefile: '# test:', justfile: '# test:', 'Taskfile.yml': 'vars:\n    test: 1' }, ''],
  [{ 'Shop.csproj': '' }, 'dotnet test'],
  [{ 'Shop.csproj.user': '', Gemfile: 'gem "rake" # --dev' }, ''],
  [{ 'test_a.py': '# import pytest\n# import unittest' }, ''],
  [{ 'pytest.ini': '', 'poetry.lock': '' }, 'poetry run pytest'],
  [{ 'pytest.ini': '', 'venv/bin/python': '' }, 'venv/bin/python -m pytest'],
  [{ ...scripts({ lint: 'eslint' }), Makefile: 'test:' }, 'npm run lint, make test'],
  [{ ...scripts({ test: 'jest' }), 'go.mod': '', Makefile: 'test:' }, 'npm test, make test'],
  [
    scripts({ test: 'jest', posttest: 'eslint --fix', lint: 'biome --apply', typecheck: 'tsc --noEmit -w' }),
    '',
  ],
  [scripts({ test: 'run-s unit', unit: 'jest --watch', lint: 'npm-run-all js', js: 'jest --update' }), ''],
  [scripts({ test: 'jest --ci -u' }), ''],
])('%j has the checks "%s"', ([files, checks]) => expect(checksOf(files)).toBe(checks));

test("a package takes its repository's lock file, but no other launcher, and nothing from above that", () => {
  const inside = { 'repo/a/pytest.ini': '', 'repo/a/pom.xml': '', 'repo/mvnw': '' };
  const lock = { 'repo/uv.lock': '' };
  expect([
    checksOf({ ...inside, ...lock, 'repo/.git': '' }, 'repo/a'),
    checksOf({ ...inside, 'uv.lock': '', 'repo/.git': '' }, 'repo/a'),
    checksOf({ ...inside, ...lock }, 'repo/a'),
  ]).toEqual(['mvn test, uv run pytest', 'mvn test, pytest', 'mvn test, pytest']);
});
