/** The commands that a line of shell puts one after another. */
export function commandsOf(line: string): string[] {
  return line.split(/&&|\|\||[;\n]/).filter((command) => command.trim() !== '');
}

export function wordsOf(text: string): string[] {
  return text.split(/[\s"'`=()|&;]+/).filter(Boolean);
}
