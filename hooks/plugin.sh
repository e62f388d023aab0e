# The plugin's rules in a POSIX shell, which reads this in the plugin's folder. Its parent is Kimi.

[ "$OMK_RALPH" = 0 ] && exit 0
[ "$1" = always ] || [ -d "${OMK_RALPH_HOME:-$HOME/.omk-ralph}/live" ] || exit 0
set -- hooks/ralph.cjs --plugin --kimi-pid $PPID
command -v node >/dev/null && exec node "$@"
exec /bin/sh hooks/with-node.sh "$@"
