import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_AFTER_BYTES = 16 * 1024 * 1024;
let readBytes = 0;

/** A run mostly waits. V8 would grow its young heap by about 50 MB, and spend more on optimising than that saves. */
export function keepHeapSmall(): void {
  setFlagsFromString('--no-opt');
  setFlagsFromString('--semi-space-growth-factor=1');
  // So small a heap would otherwise be collected whole after every few megabytes.
  setFlagsFromString('--heap-growing-percent=100');
}

/** Buffers live outside the heap, so V8 lets a hundred megabytes of spent output pile up before it looks. */
export function noteOutputRead(bytes: number): void {
  readBytes += bytes;
  if (readBytes < COLLECT_AFTER_BYTES) return;
  readBytes = 0;
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
}
