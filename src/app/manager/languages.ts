const EXTENSIONS = {
  TypeScript: 'ts tsx mts cts',
  JavaScript: 'js jsx mjs cjs',
  Python: 'py pyi',
  Go: 'go',
  Rust: 'rs',
  Java: 'java',
  Kotlin: 'kt kts',
  Swift: 'swift',
  C: 'c h',
  'C++': 'cc cpp cxx hpp hh',
  'C#': 'cs',
  Ruby: 'rb',
  PHP: 'php',
  Shell: 'sh bash zsh',
  HTML: 'html htm',
  CSS: 'css scss less',
  SQL: 'sql',
  Markdown: 'md mdx',
  JSON: 'json jsonc',
  YAML: 'yml yaml',
  TOML: 'toml',
};

/** One that is not listed goes by its extension. */
export function languageOf(extension: string): string {
  const wanted = extension.slice(1).toLowerCase();
  const [name] = Object.entries(EXTENSIONS).find(([, all]) => all.split(' ').includes(wanted)) ?? [];
  return name ?? (extension.toLowerCase() || 'other');
}
