#!/bin/sh
# Runs its arguments with another Node, when the one that ran `install` is gone, as after an upgrade with Homebrew or nvm.
# An editor's PATH may have none, so the usual places are tried too.

for node in "$(command -v node)" /opt/homebrew/bin/node /usr/local/bin/node /home/linuxbrew/.linuxbrew/bin/node \
  "${NVM_DIR:-$HOME/.nvm}"/versions/node/*/bin/node "$HOME"/.volta/tools/image/node/*/bin/node \
  "$HOME"/.local/share/fnm/node-versions/*/installation/bin/node \
  "$HOME/Library/Application Support"/fnm/node-versions/*/installation/bin/node \
  "$HOME"/.local/share/mise/installs/node/*/bin/node "$HOME"/.asdf/installs/nodejs/*/bin/node /usr/bin/node; do
  case $("$node" --version 2>/dev/null </dev/null) in
    v20.19.* | v20.[2-9][0-9].* | v2[1-9].* | v[3-9][0-9].*) exec "$node" "$@" ;;
  esac
done

problem='omk-ralph finds no Node 20.19 or later, so no Ralph loop is checked or kept going. Install Node, then run `omk-ralph install`.'
case $1 in
  */ralph.cjs) ;;
  *) echo "$problem" >&2 && exit 127 ;;
esac

# Kimi shows nothing of a hook that fails. It does show a refusal, which is for conversations that have a loop.
case $(cat) in
  *'"hook_event_name":"UserPromptSubmit"'*/skill:*ralph* | *'"hook_event_name":"UserPromptSubmit"'*/skill:ultrawork*)
    echo "$problem" >&2 && exit 2
    ;;
  *'"hook_event_name":"Stop"'*)
    grep -qs '"status": *"active"' .omk/state/ralph-state.json || exit 0
    echo "Tell the user this, and do no more work. If you have a goal, mark it as blocked: $problem" >&2 && exit 2
    ;;
esac
