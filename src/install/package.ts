import { join } from 'node:path';

/** The CLI is bundled to dist/, both in the package and in its installed copy. */
export const PACKAGE_ROOT = join(__dirname, '..');
