import { join } from 'node:path';

export const OTHER_EVENTS = ['UserPromptSubmit', 'Stop', 'PreToolUse', 'PostToolUse'];

/** Adds to a config what oh-my-kimicli does: rules of `omk hook`, and skills with our names. Returns their folder. */
export function addOtherRalph(box, config) {
  const rules = OTHER_EVENTS.map(
    (event) => `[[hooks]]\nevent = "${event}"\nmatcher = ""\ncommand = "omk hook"`,
  );
  box.write(config, `${box.read(config)}\n# >>> theirs\n${rules.join('\n\n')}\n# <<< theirs\n`);
  const skills = join(config, '../skills');
  for (const name of ['omk-ralph', 'ultrawork', 'omk-review'])
    box.write(
      join(skills, name, 'SKILL.md'),
      `---\nname: ${name}\ndescription: Theirs\n---\n\nTheir ${name}.\n`,
    );
  return skills;
}
