#!/bin/sh
# Prints the Ralph loop's line for Kimi's footer, given Kimi's JSON on stdin. It prints nothing without a loop.
# Once Kimi has had a line, it keeps that for as long as it gets no other. So if Kimi's process id is given
# as an argument, a plain copy of Kimi's own footer follows the loop's line until that Kimi exits.
# Windows cannot give the id, so there the argument is `any`, which stands for each Kimi that has had a loop.
# This runs every second, and starts no program.

folder=${OMK_RALPH_HOME:-$HOME/.omk-ralph}/footers
while IFS= read -r line || [ -n "$line" ]; do json=$json$line; done

field() {
  case $json in *"\"$1\":\""*) value=${json#*"\"$1\":\""} ;; *) value= ;; esac
  value=${value%%\"*}
  while [ "${value#*\\\\}" != "$value" ]; do value=${value%%\\\\*}/${value#*\\\\}; done
}

field sessionId
if [ -f "$folder/$value" ]; then
  [ "${1:-any}" = any ] || [ -f "$folder/kimi.$1" ] || : >"$folder/kimi.$1"
  IFS= read -r line <"$folder/$value"
  printf '%s\n' "$line"
  exit 0
fi
if [ "$1" = any ]; then set -- "$folder"/kimi.*; else set -- "$folder/kimi.$1"; fi
[ -f "$1" ] || exit 0

field permissionMode
case $value in auto) line='Never Ask  ' ;; yolo) line='Ask When Needed  ' ;; *) line= ;; esac
case $json in *'"planMode":true'*) line="${line}plan  " ;; esac
field model
line="$line$value  "
field cwd
case $value in "$HOME" | "$HOME"/*) value="~${value#"$HOME"}" ;; esac
line="$line$value  "
field gitBranch
printf '%s\n' "$line$value"
