import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE_FOLDER, HOME_FLAG, KIMI_PID_FLAG, PLUGIN_FLAG, WATCH_FLAG } from '../../hooks/rules.ts';
import { ralphHome } from '../system/folders.ts';
import { isIdle } from './idle.ts';
import { claimEvents } from './plugin.ts';

// This runs in every Kimi conversation, so it takes in little, and loads the rest only when there is work.

if (process.env.OMK_RALPH !== '0') {
  const firedAtMs = Date.now() - process.uptime() * 1000;
  const home = flagValue(HOME_FLAG) ?? ralphHome();
  // Descriptors are used directly, because Node takes several milliseconds to set up its streams.
  const input = readFileSync(0);
  const kimiPid = Number(flagValue(KIMI_PID_FLAG)) || undefined;
  if (!isIdle(home, input) && claimEvents(home, process.argv.includes(PLUGIN_FLAG), kimiPid)) {
    // The rule's home is the one that holds the secrets.
    process.env.OMK_RALPH_HOME = home;
    // Node has this from 22.1. It would make our home, which is not for a hook that may have nothing to do.
    if (existsSync(home)) require('node:module').enableCompileCache?.(join(home, CACHE_FOLDER));
    const { respond }: typeof import('./respond.ts') = require('./respond.cjs');
    const call = { home, input, kimiPid, firedAtMs, watched: flagValue(WATCH_FLAG) };
    void respond(call).then(({ code, stdout, stderr }) => {
      if (stdout) writeFileSync(1, stdout);
      if (stderr) writeFileSync(2, stderr);
      // At once, since Kimi waits for this.
      process.exit(code);
    });
  }
}

function flagValue(name: string): string | undefined {
  const index = process.argv.indexOf(name);
  return index === -1 ? undefined : process.argv[index + 1];
}
