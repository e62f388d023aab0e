import { expect, test } from 'vitest';
import { detectChecks } from '../../../src/proof/detect.ts';
import { project, scripts } from '../../support/proof.ts';

const MAKE = { Makefile: 'test: lint\n\tgo test -race ./...' };
const UNITTEST = 'import unittest\n';

test.for([
  [{ 'README.md': '', Makefile: 'testdata:\ntest := 1' }, ''],
  [
    scripts({ test: 'jest', lint: 'eslint .', typecheck: 'tsc' }),
    'npm run typecheck, npm run lint, npm test',
  ],
  [scripts({ test: 'jest --watchAll', lint: 'eslint --fix .' }), ''],
  [scripts({ test: 'jest --watchAll=false', lint: 'prettier -w .' }), 'npm test'],
  [scripts({ lint: 'npm run format', format: 'prettier --write .', test: 'vitest watch' }), ''],
  [scripts({ pretest: 'eslint --fix .', test: 'jest', lint: 'biome check --apply-unsafe' }), ''],
  [
    scripts({ test: 'jest -u', lint: 'npm run lint:js', 'lint:js': 'eslint . && npm run lint' }),
    'npm run lint',
  ],
  [{ ...scripts({ test: 'jest' }), ...MAKE }, 'npm test'],
  [{ 'package.json': 'null', 'go.mod': '' }, 'go test ./...'],
  [{ 'go.mod': '', ...MAKE }, 'make test'],
  [{ 'Cargo.toml': '', justfile: 'test *args:\n  cargo test' }, 'just test'],
  [{ 'go.mod': '', 'Taskfile.yml': 'tasks:\n  test:\n' }, 'task test'],
  [{ 'pom.xml': '' }, 'mvn test'],
  [{ 'pom.xml': '', mvnw: '' }, './mvnw test'],
  [{ 'build.gradle.kts': '', 'settings.gradle.kts': '', gradlew: '' }, './gradlew test'],
  [{ 'Shop.sln': '' }, 'dotnet test'],
  [{ '.rspec': '--require spec_helper' }, 'rspec'],
  [{ Gemfile: "gem 'rspec'" }, 'bundle exec rspec'],
  [{ Gemfile: '', Rakefile: 'Rake::TestTask.new' }, 'bundle exec rake test'],
  [{ 'phpunit.xml.dist': '', 'vendor/bin/phpunit': '' }, 'vendor/bin/phpunit'],
  [{ 'phpunit.xml': '', 'composer.json': { scripts: { test: 'phpunit' } } }, 'composer test'],
  [{ 'bun.lock': '', 'package.json': {} }, 'bun test'],
  [{ 'bun.lock': '', ...scripts({ test: 'vitest' }) }, 'bun run test'],
  [{ 'deno.json': {} }, 'deno test'],
  [{ 'deno.json': { tasks: { test: 'deno test -A' } } }, 'deno task test'],
  [{ 'test_a.py': UNITTEST }, 'python3 -m unittest'],
  [{ 'tests/test_a.py': UNITTEST, 'tests/__init__.py': '' }, 'python3 -m unittest'],
  [{ 'tests/test_a.py': UNITTEST, test: 'a file' }, 'python3 -m unittest discover -s tests'],
  [{ 'tests/test_a.py': 'def test_a(): pass' }, 'pytest'],
  [{ 'tests/test_a.py': UNITTEST, 'pytest.ini': '', 'uv.lock': '' }, 'uv run pytest'],
  [{ 'requirements-dev.txt': 'pytest', '.venv/bin/python': '' }, '.venv/bin/python -m pytest'],
  [{ 'test_a.py': UNITTEST, 'venv/bin/python': '' }, 'venv/bin/python -m unittest'],
])('%j has the checks "%s"', ([files, checks]) => {
  expect(detectChecks(project(files).project).join(', ')).toBe(checks);
});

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
