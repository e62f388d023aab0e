import { plainText } from '../base/text.ts';

const KEPT_BYTES = 1024 * 1024;

export type Output = ReturnType<typeof collectOutput>;

/** Keeps the first and last MiB of a stream, so that endless output fills neither memory nor the disk. */
export function collectOutput(keptBytes = KEPT_BYTES) {
  const head = Buffer.allocUnsafe(keptBytes);
  const ring = Buffer.allocUnsafe(keptBytes);
  let totalBytes = 0;
  const headBytes = () => head.subarray(0, Math.min(totalBytes, keptBytes));
  return {
    add(chunk: Buffer | string): void {
      const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
      for (let offset = 0; offset < bytes.length; ) {
        const copied = bytes.copy(totalBytes < keptBytes ? head : ring, totalBytes % keptBytes, offset);
        offset += copied;
        totalBytes += copied;
      }
    },
    /** The beginning, which only ever grows. A character that is not yet whole is held back. */
    head: () => new TextDecoder().decode(headBytes(), { stream: true }),
    text() {
      const droppedBytes = totalBytes - 2 * keptBytes;
      const split = totalBytes % keptBytes;
      const gap = Buffer.from(`\n[${droppedBytes} bytes left out]\n`);
      const tail =
        droppedBytes > 0
          ? [gap, ring.subarray(split), ring.subarray(0, split)]
          : [ring.subarray(0, Math.max(0, totalBytes - keptBytes))];
      return Buffer.concat([headBytes(), ...tail]).toString();
    },
    isCut: () => totalBytes > 2 * keptBytes,
  };
}

export function lastWordsOf(output: Output): string {
  return tailOf(plainText(output.text()), 3, 500);
}

/** By default, as much of a failed command's output as an agent is shown. */
export function tailOf(text: string, lines = 40, length = 3000): string {
  return text.trimEnd().slice(-length).split('\n').slice(-lines).join('\n');
}
