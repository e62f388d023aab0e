import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** Each file below `root` with its mode and bytes, by a name that has one character for each byte. */
export function filesIn(root, isLeftOut = (name) => name === '.omk', folder = '') {
  const files = {};
  for (const entry of readdirSync(Buffer.from(`${root}/${folder}`, 'latin1'), { encoding: 'latin1' })) {
    const name = folder + entry;
    const path = Buffer.from(`${root}/${name}`, 'latin1');
    const stats = lstatSync(path);
    if (isLeftOut(name)) continue;
    if (stats.isDirectory()) Object.assign(files, filesIn(root, isLeftOut, `${name}/`));
    else if (stats.isSymbolicLink()) files[name] = `-> ${readlinkSync(path, 'latin1')}`;
    else files[name] = `${(stats.mode & 0o777).toString(8)} ${readFileSync(path, 'latin1')}`;
  }
  return files;
}

/** The same without git's own. */
export const workIn = (root) => filesIn(root, (name) => /(^|\/)\.(omk|git)$/.test(name));
