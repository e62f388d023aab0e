/** The commands that a line of shell puts one after another. */
export function commandsOf(line: string): string[] {
  return line.split(/&&|\|\||[;\n]/).filter((command) => command.trim() !== '');
}

/** A path has forward slashes, also one that was written for Windows. */
export function wordsOf(text: string): string[] {
  return text
    .replace(/(?<=[\w.])\\+(?=[\w.])/g, '/')
    .split(/[\s"'`=()|&;]+/)
    .filter(Boolean);
}

/** Without its folder, and the ending that it has on Windows. */
export function programName(word: string): string {
  return word.replace(/^.*\/|\.(exe|cmd|bat|ps1)$/gi, '');
}
