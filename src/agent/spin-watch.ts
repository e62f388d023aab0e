import { countCall, judgeSpin, NO_SPIN, type Spinning, type ToolCall } from '../loop/spinning.ts';

/** Returns what to call after each tool call. `filesMark` differs whenever the files do. */
export function watchForSpinning(
  filesMark: () => Promise<string | undefined>,
  onSpinning: (spinning: Spinning) => void,
): { onCall(call: ToolCall): void; settled(): Promise<void> } {
  let spin = NO_SPIN;
  // Calls are counted in order, though a look at the files takes a moment.
  let counted = Promise.resolve();
  const count = async (call: ToolCall): Promise<void> => {
    spin = countCall(spin, call);
    if (!spin.needsLook) return;
    const judged = judgeSpin(spin, await filesMark().catch(() => undefined));
    spin = judged.spin;
    if (judged.spinning) onSpinning(judged.spinning);
  };
  return {
    onCall(call) {
      counted = counted.then(() => count(call));
    },
    settled: () => counted,
  };
}
