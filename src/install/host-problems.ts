import { join } from 'node:path';
import { OLDEST_KIMI_CODE } from '../../hooks/rules.ts';
import { type Host, isAtLeast } from '../kimi/hosts.ts';
import { type ConfigRule, isOurCommand } from './rule-command.ts';
import { isReplaceable, isShadowed } from './takeover.ts';

/** A program with ralph in its name. */
const OTHER_RALPH = /(?:^|[/\\])[\w.-]*ralph[\w.-]*["']?(?:\s|$)|ralph[\w-]*\.\w+/i;
/** Kimi's changelog has the mend in 2.6.3. It does not say which release brought the fault. */
const FAULTY_STOP_HOOK = /^2\.6\.[0-2]$/;
const REPLACE = '`omk-ralph install --replace` takes over from it, with a backup.';
const UPGRADE = 'Run `kimi upgrade`, then `omk-ralph install`.';

/** What keeps loops from working that a plain install cannot put right. */
export function hostProblems(host: Host, rules: ConfigRule[]): string[] {
  const rivals = rules
    .filter((rule) => rule.event === 'Stop' && !isOurCommand(rule.command))
    .filter((rule) => isReplaceable(rule) || OTHER_RALPH.test(rule.command))
    .map((rule) => {
      const remedy = isReplaceable(rule) ? REPLACE : `Remove its Stop rule from ${host.configFile}.`;
      return `Another Ralph hook (\`${rule.command}\`) would count every stop twice. ${remedy}`;
    });
  const shadow =
    isShadowed(host) &&
    `Loops will not work: ${join(host.skillsFolder, 'omk-ralph')} is another project's skill, and Kimi loads it in place of ours. ${REPLACE}`;
  return [versionProblem(host), shadow, ...rivals].filter((problem) => typeof problem === 'string');
}

function versionProblem(host: Host): string | undefined {
  if (!host.version) {
    return 'No Kimi on the PATH answers `--version`, so only the rules that every version accepts apply, and loops stop early. Put `kimi` on the PATH, then run `omk-ralph install`.';
  }
  if (host.name === 'Kimi Code' && FAULTY_STOP_HOOK.test(host.version))
    return `Kimi Code 2.6.0 to 2.6.2 may not run the Stop hook after each turn, so loops end early and unchecked. ${UPGRADE}`;
  if (host.name !== 'Kimi Code' || isAtLeast(host, OLDEST_KIMI_CODE)) return undefined;
  return `This Kimi is too old: loops need Kimi Code ${OLDEST_KIMI_CODE} or later. ${UPGRADE}`;
}
