import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export function findChromium() {
  const onPath = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'google-chrome'].map((name) => join(folder, name)));
  return [...onPath, '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'].find(existsSync);
}

/** A browser with the sandbox's home, which can look up no host. */
export async function openBrowser(box, executablePath) {
  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({
    executablePath,
    env: box.env,
    args: ['--host-resolver-rules=MAP * ~NOTFOUND'],
  });
  box.onDispose(() => browser.close());
  return browser;
}
