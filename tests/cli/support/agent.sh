#!/bin/sh
# Stands in for `codex` and `claude`. It logs each call under $HOME/calls, runs the test's step for that
# call if there is one, and then answers in the CLI's own event format.
name=${0##*/}
case "$1" in
    --version) cat "$HOME/$name-version" 2>/dev/null || echo "$name 9.2.3"; exit ;;
    login | auth) [ ! -e "$HOME/logged-out" ] && echo "Logged in" >&2; exit ;;
    mcp) cat "$HOME/mcp.json" 2>/dev/null || echo '[]'; exit ;;
    sandbox) ! cat "$HOME/sandbox-error" >&2 2>/dev/null; exit ;;
esac

n=1
until mkdir "$HOME/calls/$name.$n" 2>/dev/null; do n=$((n + 1)); done
call=$HOME/calls/$name.$n
printf '%s\n' "$@" >"$call/args"
env >"$call/env"
cat >"$call/prompt"
pwd >"$call/folder"
echo $$ >"$call/pid"

session=00000000-0000-4000-8000-000000000000
text="# Plan of $name"
if [ "$name" = codex ]; then other=claude; else other=codex; fi
fence='\n\n```json\n'
case $(cat "$call/prompt") in
    *'{"objections"'*) text="$fence"'{\"objections\": [{\"target\": \"'$other'\", \"claim\": \"Wrong\", \"why\": \"Seen\", \"repo\": true}]}' ;;
    *'{"replies"'*) text="$text$fence"'{\"replies\": [{\"id\": \"'$other:$name':C1\", \"decision\": \"reject\", \"reason\": \"No\"}]}' ;;
    *'{"checks"'*) text="$fence"'{\"checks\": []}' ;;
    *'plans to merge'*) text="# Merged by $name" ;;
esac

fail() {
    if [ "$name" = codex ]; then
        echo '{"type":"thread.started","thread_id":"'$session'"}'
        echo '{"type":"turn.failed","error":{"message":"'"$1"'"}}'
    else
        echo '{"type":"system","subtype":"init","session_id":"'$session'"}'
        echo '{"type":"result","subtype":"success","is_error":true,"result":"'"$1"'"}'
    fi
    exit 1
}
[ -e "$HOME/steps/$name.$n" ] && . "$HOME/steps/$name.$n"

# Codex's tokens and Claude's dollars are running totals.
if [ "$name" = codex ]; then
    printf '%s\n' '{"type":"thread.started","thread_id":"'$session'"}' \
        '{"type":"item.started","item":{"type":"command_execution","command":"cat README.md"}}' \
        '{"type":"item.completed","item":{"type":"agent_message","text":"'"$text"'"}}' \
        '{"type":"turn.completed","usage":{"input_tokens":'$((n * 100))',"output_tokens":'$((n * 10))'}}'
else
    printf '%s\n' '{"type":"system","subtype":"init","session_id":"'$session'"}' \
        '{"type":"result","is_error":false,"result":"'"$text"'","total_cost_usd":'$n',"usage":{"input_tokens":100,"output_tokens":10}}'
fi
