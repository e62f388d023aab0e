import { commitAll, committableRepository } from './backlog.ts';

export const WIPE = 'git checkout -q .; git clean -qfd; rm -r .env data';
export const LOST = ['.env', 'README.md', 'data/shop.db', 'draft.md'];

/** A repository with an edited README, an untracked draft, and an ignored .env and database. */
export function withUsersWork(box = committableRepository()) {
  commitAll(box, 'Ignore', { '.gitignore': '.env\ndata/\n' });
  box.write('README.md', 'A project\nand my edit\n');
  box.write('draft.md', 'My draft\n');
  box.write('.env', 'KEY=hush-hush\n', 0o600);
  box.write('data/shop.db', '\0rows');
  return box;
}
