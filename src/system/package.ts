import { join } from 'node:path';

/** Our code is bundled to dist/ and hooks/, both in the package and in its installed copy. */
export const PACKAGE_ROOT = join(__dirname, '..');
