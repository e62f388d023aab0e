import { createSandbox } from '../test/support/sandbox.ts';

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function timeMs(action: () => Promise<unknown>): Promise<number> {
  const startedAtMs = performance.now();
  await action();
  return performance.now() - startedAtMs;
}

export async function inSandbox<T>(
  action: (box: ReturnType<typeof createSandbox>) => Promise<T>,
): Promise<T> {
  const box = createSandbox();
  return action(box).finally(box.dispose);
}

/** A figure from a run that went wrong is worse than none. */
export function expectCode(expected: number, { code, stderr }: { code: number; stderr: string }): void {
  if (code !== expected) throw new Error(`Expected exit ${expected}, got ${code}: ${stderr}`);
}
