import { clip, plainText } from '../base/text.ts';
import { SEPARATOR, type TestResults } from '../loop/check-run.ts';
import { redact } from '../system/secrets.ts';
import { readLine } from './runner-format.ts';
import { newStream, sumUp } from './runner-stream.ts';

const LONGEST_LINE = 1000;
/** What pnpm, turbo, lerna, yarn, concurrently and docker compose put before each line of a package. */
const PREFIX = /^(?:➤ YN0000: )?(?:\[([^\]\s]+)\]:?|([@\w./:-]+(?: [\w:-]+)?):|([\w.-]+) +\|) (.*)$/;

/** Reads a command's output as it comes, so that none of it need be kept. Paths in `folder` become relative. */
export function testReader(folder: string) {
  const decoder = new TextDecoder();
  const plain = newStream();
  const streams = new Map([['', plain]]);
  let unfinished = '';

  const read = (raw: string): void => {
    if (raw.length < 2) return;
    const line = relativeTo(folder, plainText(raw.slice(0, LONGEST_LINE)).trimEnd());
    if (line === '' || readLine(plain, line)) return;
    const [, first, second, third, rest] = PREFIX.exec(line) ?? [];
    if (rest === undefined) return;
    // Packages that run side by side mix their lines.
    const prefix = first ?? second ?? third ?? '';
    const stream = streams.get(prefix) ?? newStream();
    if (readLine(stream, rest)) streams.set(prefix, stream);
  };

  return {
    add(chunk: Buffer): void {
      const lines = (unfinished + decoder.decode(chunk, { stream: true })).split(/[\r\n]/);
      unfinished = lines.pop()?.slice(0, LONGEST_LINE) ?? '';
      lines.forEach(read);
    },

    /** Nothing unless a runner that we know has reported. */
    results(): TestResults | undefined {
      read(unfinished);
      const total = newStream().results;
      for (const [prefix, stream] of streams) {
        sumUp(stream, 'tap');
        sumUp(stream, 'dots');
        const { results } = stream;
        // Playwright has no last line unless a test has passed.
        if (stream.only && results.ran + results.skipped > 0) results.suites++;
        if (results.suites === 0) continue;
        for (const key of ['ran', 'failed', 'skipped', 'suites'] as const)
          total[key] += Math.max(0, results[key]);
        for (const key of ['passing', 'failing', 'skipping', 'wholes', 'broken', 'failedIn'] as const) {
          const names = results[key].map((name) => redact(prefix ? prefix + SEPARATOR + name : name));
          total[key] = total[key].concat(names);
        }
        total.isCutShort ||= results.isCutShort;
      }
      return total.suites > 0 ? total : undefined;
    },
  };
}

/** A runner on Windows may print either kind of slash, and TAP doubles a backslash. */
function relativeTo(folder: string, line: string): string {
  return (folder.includes('\\') ? line.replace(/\\+/g, '/') : line).replaceAll(
    `${folder.replace(/\\+/g, '/')}/`,
    '',
  );
}

/** Every failure that has a name. */
export function failuresOf(tests: TestResults | undefined): string[] {
  return [...(tests?.failing ?? []), ...(tests?.broken ?? [])];
}

/** What tells the failures of one run from those of another. */
export function failureKeys(tests: TestResults | undefined): string[] {
  return [...failuresOf(tests), ...(tests?.failedIn ?? []), ...(tests?.isCutShort ? ['(cut short)'] : [])];
}

/** For a person: without the groups that failed only through their tests. */
export function shownFailures(tests: TestResults | undefined): string[] {
  const names = failuresOf(tests);
  const groups = new Set(names.map((name) => name.split(SEPARATOR).slice(0, -1).join(SEPARATOR)));
  return [...new Set(names)].filter((name) => !groups.has(name)).map((name) => clip(name, 200));
}
