import type { FailureClass } from '../loop/check-run.ts';

/**
 * The lines by which tools report a failure. Test runners come first, because a failing test
 * may print anything; type checkers come before bundlers, which relay their errors.
 */
const SIGNS: [FailureClass, RegExp[]][] = [
  [
    'test_failure',
    [
      /^ *(?:Tests|Test Files|Test Suites):? +[1-9]\d* failed/m, // vitest, jest
      /^(?:=+ )?(?:\d+ \w+, )*[1-9]\d* (?:failed|errors?)(?:, \d+ \w+)* in [\d.]+s/m, // pytest
      /^[#ℹ] fail [1-9]/m, // node --test
      /^ +[1-9]\d* failing$/m, // mocha
    ],
  ],
  [
    'type_error',
    [
      /\berror TS\d+:/, // tsc
      /^Found \d+ errors? in \d+ files? \(checked /m, // mypy
    ],
  ],
  [
    'lint_error',
    [
      /^✖ \d+ problems? \(\d+ errors?, /m, // eslint
      /^Checked \d+ files? in .*\nFound \d+ (?:error|warning)/m, // biome
      /^[A-Z]{1,4}\d{3,4} .*\n *--> /m, // ruff
    ],
  ],
  [
    'build_error',
    [
      /^[✘X] \[ERROR\] /m, // esbuild
      /^error during build:/m, // vite
      /^webpack .*compiled with \d+ errors?/m,
      /^\[!\] .*Error: /m, // rollup
    ],
  ],
];

export function classify(output: string): FailureClass {
  return SIGNS.find(([, patterns]) => patterns.some((pattern) => pattern.test(output)))?.[0] ?? 'unknown';
}
