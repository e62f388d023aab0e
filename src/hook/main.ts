import { HOME_FLAG, KIMI_PID_FLAG, PLUGIN_FLAG, WATCH_FLAG } from '../../hooks/rules.ts';
import { ralphHome } from '../store/home.ts';
import { loadResponder } from './code-cache.ts';
import { isIdle } from './idle.ts';
import { holdsKimi } from './plugin.ts';
import { readInput } from './stdio.ts';

// This runs in every Kimi conversation, so it takes in little, and loads the rest only when there is work.

if (process.env.OMK_RALPH !== '0') {
  const firedAtMs = Date.now() - process.uptime() * 1000;
  const home = flagValue(HOME_FLAG) ?? ralphHome();
  const input = readInput();
  const kimiPid = Number(flagValue(KIMI_PID_FLAG)) || undefined;
  if (!isIdle(home, input) && holdsKimi(home, process.argv.includes(PLUGIN_FLAG), kimiPid)) {
    // The rule's home is the one that holds the secrets.
    process.env.OMK_RALPH_HOME = home;
    loadResponder(home).respond({ home, input, kimiPid, firedAtMs, watched: flagValue(WATCH_FLAG) });
  }
}

function flagValue(name: string): string | undefined {
  const index = process.argv.indexOf(name);
  return index === -1 ? undefined : process.argv[index + 1];
}
