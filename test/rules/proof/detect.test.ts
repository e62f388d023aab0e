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
