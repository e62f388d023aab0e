import { STATE } from './sandbox.ts';
import { OBJECTIVE, SUMMARY, updateGoal, write } from './scripted-agent.ts';

export const CHECKING = 'Over to Ralph.';
export const EXPLANATION = 'BLOCKED: I need the key.';
export const QUIT = { text: 'I will stop here.' };

export const CLAIM = write(
  STATE,
  '{"status": "done", "reason": "It works. OMK_RALPH_DONE", "evidence": ["it ran"]}',
);
export const BLOCK = write(STATE, '{"status": "blocked", "reason": "I need the key"}');

/**
 * A model that goes through `plan` and does just what the skill and the hook say, in as few replies as they allow.
 * A step is a reply, or a function that returns one; it ends its turn only at a step without tools.
 */
export function obedientAgent(plan) {
  let last = null;
  let hasGoal = false;
  let handOvers = 0;
  let finalMessage = 'Closed.';
  return async ({ news }) => {
    const step = last;
    last = null;
    const closeAs = /call UpdateGoal with status "(complete|blocked)"/.exec(news)?.[1];
    if (closeAs) {
      const message = closeAs === 'complete' ? SUMMARY : EXPLANATION;
      const comesAfter = news.includes('in a reply with no text');
      hasGoal = closeAs !== 'complete';
      finalMessage = comesAfter ? message : 'Closed.';
      return updateGoal(closeAs, comesAfter ? undefined : message);
    }
    if (/Goal completed successfully|Goal blocked\./.test(news)) return { text: finalMessage };
    if (news.includes('has accepted your work'))
      return { text: news.includes('Do not repeat') ? 'PROOF.' : SUMMARY };
    if (step === BLOCK) {
      finalMessage = EXPLANATION;
      return updateGoal('blocked');
    }
    if (step === CLAIM && !/was refused|still "active"/.test(news)) {
      last = CLAIM;
      return ++handOvers > 2 ? updateGoal('complete') : { text: CHECKING };
    }
    handOvers = 0;

    const isLoaded = news.includes('<skill-loaded name="omk-ralph"');
    const turns = /call SetGoalBudget with value (\d+)/.exec(news)?.[1];
    const asked = [
      news.includes('<skill-loaded name="ralph-loop"') && ['Skill', { skill: 'omk-ralph' }],
      ((isLoaded && !hasGoal) || news.includes('First call CreateGoal')) && [
        'CreateGoal',
        { objective: OBJECTIVE },
      ],
      turns && ['SetGoalBudget', { value: Number(turns), unit: 'turns' }],
      news.includes('Call UpdateGoal with status "active"') && ['UpdateGoal', { status: 'active' }],
      isLoaded && ['Read', { path: STATE }],
    ].filter(Boolean);
    hasGoal ||= isLoaded;
    const [, inFile, inPrompt] = /"ralph_tell_user": (".*"),|Tell the user: (.*)/.exec(news) ?? [];
    const next = plan.shift() ?? QUIT;
    last = typeof next === 'function' ? await next(news) : next;
    return {
      ...last,
      text: [inFile ? JSON.parse(inFile) : inPrompt, last.text].filter(Boolean).join('\n') || undefined,
      tools: [...asked, ...(last.tools ?? [])],
      // Kimi does not wait for the hook that starts the loop, and a real model is slower than that hook.
      delayMs: news.includes('trigger="user-slash"') ? 1500 : last.delayMs,
    };
  };
}
