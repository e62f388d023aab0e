/** Each has an `add` that subtracts, three tests of it, and one test of `double` that passes. */
export interface Project {
  /** The program that must be on the PATH. */
  needs: string;
  verify: string;
  source: string;
  tests: string;
  files: Record<string, string>;
}

const SOURCE = 'exports.add = (a, b) => a - b;\nexports.double = (a) => a * 2;\n';
const PYTHON_SOURCE = 'def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n';
const CASES = [
  ['small', 'add(1, 2)', 3],
  ['large', 'add(100, 200)', 300],
  ['negative', 'add(-1, -2)', -3],
  ['doubles', 'double(2)', 4],
] as const;
const each = (write: (name: string, call: string, value: number) => string) =>
  CASES.map(([name, call, value]) => write(name, call, value)).join('');

function javascript(needs: string, script: string, head = '', tests = 'test/add.test.js'): Project {
  const body = each((name, call, value) => `it('${name}', () => assert.equal(${call}, ${value}));\n`);
  const imports = "const assert = require('node:assert');\nconst { add, double } = require('../math.js');\n";
  const files = {
    'package.json': JSON.stringify({ scripts: { test: script } }, null, 2),
    '.gitignore': 'node_modules\n.npmrc\n',
    'math.js': SOURCE,
    [tests]: head + imports + body,
  };
  return { needs, verify: 'npm test', source: 'math.js', tests, files };
}

function python(needs: string, verify: string, tests: string): Project {
  const files = {
    '.gitignore': '__pycache__\n.pytest_cache\n',
    'calc.py': PYTHON_SOURCE,
    'test_calc.py': tests,
  };
  return { needs, verify, source: 'calc.py', tests: 'test_calc.py', files };
}

export const PROJECTS = {
  node: javascript('node', 'node --test', "const { it } = require('node:test');\n"),
  vitest: javascript('vitest', 'vitest run --globals'),
  jest: javascript('jest', 'jest'),
  mocha: javascript('mocha', 'mocha'),
  pytest: python(
    'pytest',
    'pytest',
    `import pytest\nfrom calc import add, double\n${each((name, call, value) => `\ndef test_${name}():\n    assert ${call} == ${value}\n`)}`,
  ),
  unittest: python(
    'python3',
    'python3 -B -m unittest',
    `import unittest\nfrom calc import add, double\n\nclass Calc(unittest.TestCase):${each((name, call, value) => `\n    def test_${name}(self):\n        self.assertEqual(${call}, ${value})\n`)}`,
  ),
  go: {
    needs: 'go',
    verify: 'go test ./...',
    source: 'calc.go',
    tests: 'calc_test.go',
    files: {
      'go.mod': 'module example.com/calc\n\ngo 1.21\n',
      'calc.go':
        'package calc\n\nfunc add(a, b int) int { return a - b }\nfunc double(a int) int { return a * 2 }\n',
      'calc_test.go': `package calc\n\nimport "testing"\n\n${each((name, call, value) => `func Test_${name}(t *testing.T) { if ${call} != ${value} { t.Fail() } }\n`)}`,
    },
  },
  cargo: {
    needs: 'cargo',
    verify: 'cargo test',
    source: 'src/lib.rs',
    tests: 'src/lib.rs',
    files: {
      '.gitignore': 'target\nCargo.lock\n',
      'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs': `pub fn add(a: i32, b: i32) -> i32 { a - b }\npub fn double(a: i32) -> i32 { a * 2 }\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n${each((name, call, value) => `    #[test] fn ${name}() { assert_eq!(${call}, ${value}); }\n`)}}\n`,
    },
  },
  // A runner that we do not know.
  make: {
    needs: 'make',
    verify: 'make test',
    source: 'math.js',
    tests: 'check.js',
    files: {
      Makefile: 'RUN = node\n\ntest:\n\t$(RUN) check.js\n\nclean:\n\trm -f *.log\n',
      'math.js': SOURCE,
      'check.js': `const assert = require('node:assert');\nconst { add, double } = require('./math.js');\n${each((_name, call, value) => `assert.equal(${call}, ${value});\n`)}`,
    },
  },
} satisfies Record<string, Project>;
