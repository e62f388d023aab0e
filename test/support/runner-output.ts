import { testReader } from '../../src/proof/test-results.ts';

/** What a command's output says of its tests, if it comes in pieces of `chunkBytes`. */
export function readOutput(text, chunkBytes = 65_536) {
  const [reader, bytes] = [testReader('/project'), Buffer.from(text)];
  for (let start = 0; start < bytes.length; start += chunkBytes)
    reader.add(bytes.subarray(start, start + chunkBytes));
  return reader.results();
}
