import { GOALS_SINCE, TURN_STARTED_SINCE } from '../../hooks/rules.ts';
import { type Host, isAtLeast } from '../kimi/hosts.ts';
import { type ConfigRule, isOurCommand } from './rule-command.ts';

/** oh-my-kimicli's `omk hook`, or a program with ralph in its name. */
const OTHER_RALPH =
  /\bomk(?:\.\w+)?["']?\s+hook\b|(?:^|[/\\])[\w.-]*ralph[\w.-]*["']?(?:\s|$)|ralph[\w-]*\.\w+/i;
const UPGRADE = 'Run `kimi upgrade`, then `omk-ralph install`.';

/** What keeps loops from working that an install cannot put right. */
export function hostProblems(host: Host, rules: ConfigRule[]): string[] {
  const rivals = rules
    .filter(({ event, command }) => event === 'Stop' && !isOurCommand(command) && OTHER_RALPH.test(command))
    .map(
      ({ command }) =>
        `Another Ralph hook (\`${command}\`) would count every stop twice. Remove its Stop rule from ${host.configFile}.`,
    );
  const age = versionProblem(host);
  return age ? [age, ...rivals] : rivals;
}

function versionProblem(host: Host): string | undefined {
  if (!host.version) {
    return 'No Kimi on the PATH answers `--version`, so only the rules that every version accepts apply, and loops stop early. Put `kimi` on the PATH, then run `omk-ralph install`.';
  }
  if (host.name !== 'Kimi Code' || isAtLeast(host, TURN_STARTED_SINCE)) return undefined;
  return isAtLeast(host, GOALS_SINCE)
    ? `This Kimi is too old for the TurnStarted event (${TURN_STARTED_SINCE}), so slash commands in the terminal and goal turns go unseen. ${UPGRADE}`
    : `This Kimi is too old for goals (${GOALS_SINCE}) and TurnStarted (${TURN_STARTED_SINCE}), so a loop stops after two replies. ${UPGRADE}`;
}
