import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_AFTER_BYTES = 16 * 1024 * 1024;
let readBytes = 0;

/** V8 would grow its young heap to match the work: about 50 MB more, for no speed that matters here. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}

/** Buffers live outside the heap, so V8 lets a hundred megabytes of spent output pile up before it looks. */
export function noteOutputRead(bytes: number): void {
  readBytes += bytes;
  if (readBytes < COLLECT_AFTER_BYTES) return;
  readBytes = 0;
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
}
