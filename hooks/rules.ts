/** The one list of hook rules, and what the rules and the hook agree on. */

export const HOME_FLAG = '--ralph-home';
export const KIMI_PID_FLAG = '--kimi-pid';
export const WATCH_FLAG = '--watch-for';
export const PLUGIN_FLAG = '--plugin';
/** The CLI's hidden command, with which the hook has a claim reviewed. */
export const REVIEW_COMMAND = 'review-claim';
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

/** 0.32.0 knows TurnStarted only in its experimental engine, and otherwise rejects the whole config. */
export const OLDEST_KIMI_CODE = '0.33.0';

export interface Rule {
  event: string;
  matcher?: string;
  timeoutS?: number;
  /** Start Node only while the marker exists. */
  isGuarded?: boolean;
  /** Without this, both kinds of Kimi get it. */
  only?: 'Kimi Code' | 'kimi-cli';
}

export const RULES: Rule[] = [
  { event: 'Stop', timeoutS: LONG_TIMEOUT_S },
  { event: 'UserPromptSubmit', timeoutS: LONG_TIMEOUT_S },
  {
    event: 'TurnStarted',
    matcher: '^(skill_activation|system_trigger|user|retry)$',
    timeoutS: LONG_TIMEOUT_S,
    only: 'Kimi Code',
  },
  { event: 'PreToolUse', matcher: LOOP_TOOLS, timeoutS: LONG_TIMEOUT_S },
  {
    event: 'PreToolUse',
    matcher: `^(?!${LOOP_TOOLS})`,
    timeoutS: LONG_TIMEOUT_S,
    isGuarded: true,
  },
  { event: 'PostToolUseFailure', matcher: '^CreateGoal$', only: 'Kimi Code' },
  { event: 'PermissionResult', matcher: '^CreateGoal$', only: 'Kimi Code' },
  { event: 'PostCompact' },
  { event: 'StopFailure' },
  { event: 'Interrupt', only: 'Kimi Code' },
  // Kimi Code crashes if the subagent fails while this hook runs. TurnStarted tells the same, and is safe.
  { event: 'SubagentStart', only: 'kimi-cli' },
  { event: 'SubagentStop' },
  { event: 'TaskStarted', matcher: '^agent$', only: 'Kimi Code' },
  { event: 'TaskStarted', matcher: '^process$', isGuarded: true, only: 'Kimi Code' },
  { event: 'Notification', matcher: '^task\\.(?!completed)', only: 'Kimi Code' },
  { event: 'SessionStart' },
  { event: 'SessionEnd' },
];
