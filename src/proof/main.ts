// The hook loads this as proof.cjs, and only when there are checks to run.
export { baselineNotes, takeBaseline } from './baseline.ts';
export { runChecks } from './run-checks.ts';
