#!/bin/sh
# Runs its arguments with another Node, when the one that ran `install` is gone, as after an upgrade with Homebrew or nvm.
# An editor's PATH may have none, so the usual places are tried too.

for node in node /opt/homebrew/bin/node /usr/local/bin/node /home/linuxbrew/.linuxbrew/bin/node \
  "${NVM_DIR:-$HOME/.nvm}"/versions/node/*/bin/node "$HOME"/.volta/tools/image/node/*/bin/node \
  "$HOME"/.local/share/fnm/node-versions/*/installation/bin/node \
  "$HOME/Library/Application Support"/fnm/node-versions/*/installation/bin/node \
  "$HOME"/.local/share/mise/installs/node/*/bin/node "$HOME"/.asdf/installs/nodejs/*/bin/node /usr/bin/node \
  "$PROGRAMFILES/nodejs/node.exe"; do
  case $("$node" --version 2>/dev/null </dev/null) in
    v20.19.* | v20.[2-9][0-9].* | v2[1-9].* | v[3-9][0-9].*) exec "$node" "$@" ;;
  esac
done

problem='omk-ralph finds no Node 20.19 or later, so no Ralph loop is checked or kept going. Install Node, then run `omk-ralph install`.'
case $1 in
  *omk-ralph.cjs) echo "$problem" >&2 && exit 127 ;;
esac

# Kimi shows nothing of a hook that fails. It does show what a prompt's hook prints and a refused tool call, and the agent reads a refused stop.
IFS= read -r event
case $event in
  *'"hook_event_name":"UserPromptSubmit"'*/skill:*ralph* | *'"hook_event_name":"UserPromptSubmit"'*/skill:ultrawork*)
    echo "$problem"
    ;;
  *'"hook_event_name":"PreToolUse"'*'"tool_name":"CreateGoal"'*ralph-state.json*)
    echo "$problem" >&2 && exit 2
    ;;
  *'"hook_event_name":"Stop"'*)
    project=${event#*\"cwd\":\"}
    # An agent that was not held has written "done" itself, and nobody has checked that.
    state=${project%%\"*}/.omk/state/ralph-state.json
    [ -f "$state" ] && ! grep -qs -e '"stop_reason": *"' -e '"status": *"blocked"' "$state" || exit 0
    [ -n "$(find "$state" -mmin -60)" ] || exit 0
    echo "Tell the user this, and do no more work. If you have a goal, mark it as blocked: $problem" >&2 && exit 2
    ;;
esac
