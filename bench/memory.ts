import { join } from 'node:path';
import { acpCommand, CLI } from '../test/support/sandbox.ts';
import { expectCode, inSandbox } from './measure.ts';

const GIGABYTE = 'yes "a line of output from an agent" | head -c 1000000000';
const ACP_WORDS = `(async () => { for (let i = 0; i < 100000; i++) await say('x'.repeat(10000)); })()`;
const ACP_COMMAND = `ask('terminal/create', { command: ${JSON.stringify(GIGABYTE)} }).then((it) => ask('terminal/wait_for_exit', it))`;
const CASES = {
  '1,000 iterations, --agent-command': [1000, '--agent-command', 'date +%N > work.txt'],
  '1,000 iterations, --acp': [1000, '--acp', acpCommand('0')],
  '1 GB from --agent-command': [1, '--agent-command', GIGABYTE],
  '1 GB of ACP messages': [1, '--acp', acpCommand(ACP_WORDS)],
  "1 GB from an ACP agent's command": [1, '--acp', acpCommand(ACP_COMMAND)],
};

// On Linux, maxRSS is inherited from the parent, and VmHWM is not.
const REPORTS_PEAK = `const fs = require('node:fs');
process.on('exit', () => {
  const status = fs.existsSync('/proc/self/status') ? fs.readFileSync('/proc/self/status', 'utf8') : '';
  fs.writeFileSync('../peak', /VmHWM:\\s*(\\d+)/.exec(status)?.[1] ?? String(process.resourceUsage().maxRSS));
});`;

/** The runner's own peak resident memory, beside that of an empty Node script. */
export async function memory() {
  const rows = [{ case: 'an empty script', MB: await peakMb(0, '-e', '') }];
  for (const [name, [iterations, ...agent]] of Object.entries(CASES)) {
    const limits = ['--max-iterations', String(iterations), '--max-stagnant-iterations', '0'];
    rows.push({ case: name, MB: await peakMb(4, CLI, 'run', 'hello', ...limits, ...agent) });
  }
  return rows.map((row) => ({ ...row, ratio: Number((row.MB / rows[0].MB).toFixed(1)) }));
}

function peakMb(code: number, ...args: string[]): Promise<number> {
  return inSandbox(async (box) => {
    box.write('../peak.cjs', REPORTS_PEAK);
    const result = await box.start(process.execPath, ['--require', join(box.root, 'peak.cjs'), ...args]).done;
    expectCode(code, result);
    if (result.stdout.includes('agent_failed')) throw new Error(result.stdout);
    return Math.round((Number(box.read('../peak')) * 1024) / 1e6);
  });
}
