import { RalphError } from '../base/error.ts';
import { oneLine } from '../base/text.ts';
import { errorCode } from './files.ts';
import { redact } from './secrets.ts';

const FREE_SPACE = 'Free some disk space';
const MAKE_WRITABLE = 'Make that folder writable';
const NEXT_STEPS: Record<string, string> = {
  ENOSPC: FREE_SPACE,
  EDQUOT: FREE_SPACE,
  EFBIG: FREE_SPACE,
  EROFS: MAKE_WRITABLE,
  EACCES: MAKE_WRITABLE,
  EPERM: MAKE_WRITABLE,
};

/** Any error as one line that ends with the next step. */
export function describeError(error: unknown): string {
  if (error instanceof RalphError) return redact(error.message);
  const step = NEXT_STEPS[errorCode(error) ?? ''] ?? 'Run `omk-ralph doctor`';
  return `${oneLine(redact(error instanceof Error ? error.message : String(error)), 400)}. ${step}, then try again.`;
}
