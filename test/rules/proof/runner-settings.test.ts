import { expect, test } from 'vitest';
import { definitionOf } from '../../../src/proof/check-definition.ts';
import { declaredTests, runsTests } from '../../../src/proof/runners.ts';
import { version } from '../../support/proof.ts';

const settingsOf = (command, path, text) =>
  [...definitionOf(command, version({ [path]: text })).parts.values()].map((part) => part.text.trim());

test.for([
  ['node --test', 'node.config.json'],
  ['jest', 'jest.config.mjs'],
  ['vitest', 'vitest.workspace.ts'],
  ['mocha', '.mocharc.yml'],
  ['pytest', 'pytest.ini'],
  ['cargo test', '.cargo/config'],
  ['cargo nextest run', '.config/nextest.toml'],
  ['ctest', 'CTestCustom.cmake'],
  ['mvn test', '.mvn/maven.config'],
  ['./gradlew :app:unitTest', 'src/junit-platform.properties'],
  ['dotnet test', 'unit.runsettings'],
  ['rspec', '.rspec'],
  ['phpunit', 'phpunit.xml'],
  ['playwright test', 'playwright.config.ts'],
  ['jasmine', 'spec/support/jasmine.js'],
  ['jasmine', 'spec/support/jasmine.mjs'],
  ['ava', 'ava.config.js'],
])('`%s` runs tests, and all of %s is a part of it', ([command, path]) => {
  expect(runsTests(command)).toBe(true);
  expect([settingsOf(command, path, 'all of it'), settingsOf('true', path, 'all of it')]).toEqual([
    ['all of it'],
    [],
  ]);
});

const SUREFIRE = '<artifactId>maven-surefire-plugin</artifactId>\n';
const EXCLUDES = '<configuration>\n<excludes/>\n</configuration>';

test.for([
  [
    'pytest',
    'pyproject.toml',
    '[project]\n[tool.pytest.ini_options]\naddopts = "-x"\n[tool.other]',
    '[tool.pytest.ini_options]\naddopts = "-x"',
  ],
  ['cargo test', 'Cargo.toml', 'name = "a"\nautotests = false', 'autotests = false'],
  ['ctest', 'CMakeLists.txt', 'enable_testing()\n# enable_testing()', 'enable_testing'],
  ['ctest', 'CMakeLists.txt', '  enable_testing()', 'enable_testing'],
  ['ctest', 'CMakeLists.txt', 'set_tests_properties(a PROPERTIES DISABLED TRUE)', 'DISABLED TRUE)'],
  ['mvn test', 'pom.xml', '<a/><maven.test.failure.ignore>true</x>', '<maven.test.failure.ignore>true</x>'],
  ['mvn test', 'pom.xml', `${SUREFIRE}${EXCLUDES}`, EXCLUDES],
  ['mvn test', 'pom.xml', `${SUREFIRE}</plugin>\n${EXCLUDES}`, undefined],
  [
    'gradle check',
    'build.gradle',
    'plugins {}\ntasks.test { enabled = false }',
    'tasks.test { enabled = false }',
  ],
  ['gradle check', 'app/build.gradle.kts', 'ignoreFailures = true', 'ignoreFailures = true'],
  [
    'dotnet test',
    'Shop.Tests.csproj',
    '<A/><VSTestTestCaseFilter>Fast</x>',
    '<VSTestTestCaseFilter>Fast</x>',
  ],
  ['deno test', 'deno.json', '{"name": "a", "test": {"include": ["a"]}}', '"test": {"include": ["a"]}'],
  ['deno test', 'deno.jsonc', '{"tasks":{"test":"deno test a"\n}}', '"test":"deno test a"'],
  ['deno test', 'deno.json', '{\n  "exclude": ["slow"],\n    "exclude": ["lint"]\n}', '"exclude": ["slow"]'],
  ['deno test', 'deno.json', '{\n  "exclude":[]\n}', '"exclude":[]'],
])('of `%s`, only the settings for tests in %s are a part (%#)', ([command, path, text, part]) => {
  expect(settingsOf(command, path, text)).toEqual(part ? [part] : []);
});

test.for(['python3 -m unittest', 'go test ./...', 'bun test', 'deno test', 'mvn -q verify', 'gradle test'])(
  '`%s` runs tests',
  (command) => expect(runsTests(command)).toBe(true),
);

test.for([
  'go build ./latest',
  'dotnet build latest',
  'deno run latest',
  'playwright install',
  'mvn -Pretest compile',
  'gradle assemble',
])('`%s` does not', (command) => expect(runsTests(command)).toBe(false));

test("CMake's tests are those that it adds, and only where ctest is reached", () => {
  const text = 'add_test(NAME a COMMAND a)\n  ADD_TEST (b b)\n# add_test(c c)';
  expect(declaredTests('CMakeLists.txt', text, 'ctest')).toEqual([
    'add_test(NAME a COMMAND a)',
    'ADD_TEST (b b)',
  ]);
  expect([
    declaredTests('CMakeLists.txt', text, 'make'),
    declaredTests('CMakeLists.txt.bak', text, 'ctest'),
  ]).toEqual([[], []]);
});
