/** The one list of hook rules, and what the rules and the hook agree on. */

export const HOME_FLAG = '--ralph-home';
export const KIMI_PID_FLAG = '--kimi-pid';
export const WATCH_FLAG = '--watch-for';
export const PLUGIN_FLAG = '--plugin';
/** Under `$OMK_RALPH_HOME`; exists only while some conversation's tools must be watched. */
export const MARKER_FOLDER = 'live';
/** Under `$OMK_RALPH_HOME`; Node's compile cache. */
export const CACHE_FOLDER = 'cache';
/** Under `$OMK_RALPH_HOME`; names each Kimi that the plugin's hook holds. */
export const PLUGIN_FOLDER = 'plugin';
/** Under `$OMK_RALPH_HOME`; a line for each conversation, which footer.sh prints. */
export const FOOTER_FOLDER = 'footers';
/** Under `$OMK_RALPH_HOME`; what `install --replace` has taken out of Kimi. */
export const REPLACED_FOLDER = 'replaced';
export const CHANGING_TOOLS =
  '^(Bash|Write|Edit|Agent|AgentSwarm|CronCreate|Shell|WriteFile|StrReplaceFile|mcp__.*)$';
/** Seen with no loop too, since they may begin one. */
export const LOOP_TOOLS = '^(Skill|CreateGoal|UpdateGoal|SetGoalBudget)$';

/** Kimi's longest timeout. It lets a hook that overruns through, so checks must end well inside it. */
const LONG_TIMEOUT_S = 600;
export const CHECK_TIMEOUT_S = 540;

/** Goals were behind an experimental flag in 0.10.0, and are not in 0.20.0. */
export const GOALS_SINCE = '0.20.0';
/** 0.32.0 knows TurnStarted only in its experimental engine, and otherwise rejects the whole config. */
export const TURN_STARTED_SINCE = '0.33.0';

export interface Rule {
  event: string;
  matcher?: string;
  timeoutS?: number;
  /** Start Node only while the marker exists. */
  isGuarded?: boolean;
  /** The first Kimi Code known to need and accept it. Without one, it suits every Kimi, the Python one too. */
  since?: string;
  /** The first Kimi Code that does without it. */
  until?: string;
}

export const RULES: Rule[] = [
  { event: 'Stop', timeoutS: LONG_TIMEOUT_S },
  { event: 'UserPromptSubmit', timeoutS: LONG_TIMEOUT_S },
  {
    event: 'TurnStarted',
    matcher: '^(skill_activation|system_trigger|user|retry)$',
    timeoutS: LONG_TIMEOUT_S,
    since: TURN_STARTED_SINCE,
  },
  { event: 'PreToolUse', matcher: LOOP_TOOLS, timeoutS: LONG_TIMEOUT_S },
  {
    event: 'PreToolUse',
    matcher: `^(?!${LOOP_TOOLS})`,
    timeoutS: LONG_TIMEOUT_S,
    isGuarded: true,
  },
  { event: 'PostToolUseFailure', matcher: '^CreateGoal$', since: GOALS_SINCE },
  { event: 'PermissionResult', matcher: '^CreateGoal$', since: GOALS_SINCE },
  { event: 'PostCompact' },
  { event: 'StopFailure' },
  { event: 'Interrupt', since: GOALS_SINCE },
  // Kimi Code crashes if the subagent fails while this hook runs. TurnStarted tells the same, and is safe.
  { event: 'SubagentStart', until: TURN_STARTED_SINCE },
  { event: 'SubagentStop' },
  { event: 'TaskStarted', matcher: '^agent$', since: TURN_STARTED_SINCE },
  { event: 'TaskStarted', matcher: '^process$', isGuarded: true, since: TURN_STARTED_SINCE },
  { event: 'Notification', matcher: '^task\\.(?!completed)', since: TURN_STARTED_SINCE },
  { event: 'SessionStart' },
  { event: 'SessionEnd' },
];
