# The functions that `workbench shell` prints, for bash 3.2 and zsh 5. shell.py fills in each
# @NAME@ from the routing table and the project, and leaves out the comments.
#
# A function named for each program calls _workbench, which starts no process to decide. All of this
# must hold under `set -eu`. Where the command is started, no variable has a name that it could use.
#
# Only the caller's own line may set off `set -e` or an ERR trap. So in bash each function calls
# ours on the left of `&&`. `builtin command` would forget that, unless it stands in `eval`.
#
# Every command pays for the decision, often in a new subshell, where each call and each step is
# slow. bash also copies a function's whole body to call it. So the usual way calls few functions,
# and what is long and seldom needed has one of its own.

# A function that the user has defined stays. An alias is expanded first, so it stays too.
# The names come as one word and are defined at once, since each other way is much slower.
function _workbench_define {
  local IFS=' '
  if [[ -n ${ZSH_VERSION-} ]]; then
    emulate -L zsh
    eval 'local -a taken; taken=(${(k)functions}); set -- ${=1}; set -- ${argv:|taken}
      ((! $#)) || function $@ { _workbench "$@"; }'
  else
    local free=$1 name= text
    # `$(…)` would fork, so those that are taken are listed into a here-string, where Linux allows
    # that. On a second load they are too many for its pipe.
    typeset -F _workbench ||
      { { typeset -F $1 || echo -; } >>/dev/fd/0 && read -r name && read -r name; } <<<'' || :
    if [[ $name != - ]]; then
      free=
      for name in $1; do typeset -F $name || free+=" $name"; done
    fi
    printf -v text 'function %s { _workbench "$@" && :; }\n' $free
    [[ -z $free ]] || eval "$text"
  fi
}
# These come first, so that the rest fills the gaps that they leave in bash's memory. A subshell
# then has fewer pages to copy.
{
  @FUNCTIONS@
} >/dev/null 2>&1

function _workbench {
  local _workbench_place=front
  if {
    set -- "${FUNCNAME[1]-${funcstack[@]:1:1}}" "$@"  # the name of the function that called
    ((${ZSH_SUBSHELL-$BASH_SUBSHELL} == _workbench_level)) || _workbench_find_place
    # An interpreter with a person's own file is the commonest case, and is told at once.
    case "$1 ${2-}" in @RUNS_A_FILE@) case "$*" in @MAY_BE_WORK@) ;; *) false ;; esac ;; esac &&
      [[ $_workbench_place != back ]] && _workbench_catches "$@" && _workbench_is_on "$1"
  } 2>/dev/null; then
    _workbench_exec "$@"
  elif [[ $_workbench_place == front ]]; then
    eval 'builtin command "$@"'
  else
    _workbench_in_background "$@"
  fi
}

# The variable tells exec who waits for it. The command gets another value.
function _workbench_exec {
  local WORKBENCH_INSIDE=shell
  export WORKBENCH_INSIDE
  if ! _workbench_is_the_agents 1; then
    _workbench_pass_through "$@"
  elif _workbench_is_the_agents 2; then
    workbench exec -- "$@"
  else
    workbench exec --own-stderr -- "$@"
  fi
}

# The three Python variables would stop or disturb the Python that runs workbench.
function _workbench_is_on {
  [[ ${WORKBENCH_OFF:-0} == 0 && -z ${WORKBENCH_INSIDE-} ]] &&
    [[ -e /dev/fd/1 && -e /dev/fd/$_workbench_out ]] &&
    [[ -z ${PYTHONHOME-}${PYTHONINSPECT-}${PYTHONVERBOSE-} ]] &&
    _workbench_exists workbench && _workbench_exists "$1"
}

function _workbench_is_the_agents {
  [[ /dev/fd/$1 -ef /dev/fd/$_workbench_out || /dev/fd/$1 -ef /dev/fd/$_workbench_err ]]
}

# The agent's stdout and stderr are kept open under other numbers, to compare with and for notes.
# No program inherits them: a server in the background would keep the agent's call from ending.
if [[ -n ${ZSH_VERSION-} ]]; then
  function _workbench_exists { builtin whence -p -- "$1" >/dev/null; }
  function _workbench_send_pid {
    zmodload -F zsh/system p:sysparams && echo "${sysparams[pid]}" >>"$_workbench_pipe"
    _workbench_pipe=${_workbench_pipe##*/}
    exec {_workbench_pipe}>&-
  }
  function _workbench_pass_through {
    workbench exec --pass-through --note-to 9 -- "$@" 9>&$_workbench_out
  }
  function _workbench_close_outputs {
    [[ ! -e /dev/fd/$_workbench_out ]] || exec {_workbench_out}>&- {_workbench_err}>&-
    _workbench_out=-1
  }
  # Only a pipe can hold a call open, and only by opening it again can zsh keep it from programs.
  function _workbench_keep {
    if [[ -p /dev/fd/$1 ]] && zmodload -F zsh/system b:sysopen; then
      sysopen -w -o cloexec -u $2 /dev/fd/$1 && return
    fi
    eval "exec {$2}>&$1"
  }
  [[ -z ${_workbench_out-} ]] || _workbench_close_outputs
  _workbench_keep 1 _workbench_out
  _workbench_keep 2 _workbench_err
else
  function _workbench_exists { builtin type -P -- "$1" >/dev/null; }
  function _workbench_send_pid {
    echo "${BASHPID:-$(exec /bin/sh -c 'echo $PPID')}" >>"$_workbench_pipe"
    eval "exec ${_workbench_pipe##*/}>&-"
  }
  # A copy of a descriptor is inherited only if it has passed through stdout.
  function _workbench_pass_through {
    workbench exec --pass-through --note-to 96 -- "$@" 95>&1 >&97 96>&1 >&95 95>&-
  }
  function _workbench_close_outputs { exec 97>&- 98>&-; }
  # While a stream is redirected, bash keeps it on the first free number from 10, closed to
  # programs. A copy of that is closed to them too.
  _workbench_out=97 _workbench_err=98 _workbench_free=10
  _workbench_close_outputs
  while [[ -e /dev/fd/$_workbench_free ]]; do _workbench_free=$((_workbench_free + 1)); done
  if [[ -e /dev/fd/1 && -e /dev/fd/2 ]]; then
    { exec 97>&$_workbench_free; } >/dev/null
    { exec 98>&$_workbench_free; } 2>/dev/null
  fi
fi

# Sets _workbench_place to `back` after `&`, or to `unknown`. A shell then runs a function in a
# subshell that ignores SIGQUIT, or, if it is interactive, that does not have the terminal.
function _workbench_find_place {
  local stat IFS=' '
  if [[ ! -r /proc/self/stat ]]; then
    _workbench_guess_place
    return
  elif [[ -n ${ZSH_VERSION-} ]]; then
    stat=$(</proc/self/stat)  # its `read` takes a byte at a time
    set -- ${=stat#*\) ? }
  else
    read -r stat </proc/self/stat
    set -- ${stat#*) ? }
  fi
  if ((${30} & 4)); then
    _workbench_ignored=${30} _workbench_nice=${16}
    _workbench_judge_place
  elif [[ $- == *i* && $5 != -1 && $5 != "$2" ]]; then  # the terminal's process group, and ours
    _workbench_place=back
  fi
}

# An ignored SIGQUIT tells nothing where the whole shell was itself started so, and then it ignores
# SIGINT too. But zsh also lowers the priority after `&`, unless it is at its lowest.
function _workbench_judge_place {
  if ((!(_workbench_ignored_at_first & 2))); then
    _workbench_place=back
  elif [[ -o bg_nice ]] && ((_workbench_nice_at_first < 19)); then
    ((_workbench_nice == _workbench_nice_at_first)) || _workbench_place=back
  elif [[ $- != *i* ]]; then
    _workbench_doubt_place
  fi
}

# Without /proc, a person can wait for `ps`. Otherwise only zsh can tell: unlike bash, it lets a
# function's programs inherit what it ignores.
function _workbench_guess_place {
  if [[ $- == *i* ]]; then
    set -- $(/bin/sh -c 'exec ps -o tpgid= -o pgid= -p $$') 0 0
    (($1 <= 0 || $1 == $2)) || _workbench_place=back
  elif [[ -z ${ZSH_VERSION-} ]]; then
    _workbench_doubt_place
  elif /bin/sh -c 'trap "exit 1" INT; kill -INT $$'; then
    _workbench_ignored=6
    _workbench_judge_place
  fi
}

# Where no signal tells, the shell's own line may. With a `&` in it, all but a pipe is taken to be
# in the background. With none, nothing is, unless it comes from a file, a function of the user's,
# or an `eval` of something other than quoted text.
function _workbench_doubt_place {
  case "${BASH_EXECUTION_STRING-${ZSH_EXECUTION_STRING-}} ${BASH_ALIASES[*]-} " in
    *[!\&\<\>\|]\&[!\&\>]*)
      _workbench_place=back
      [[ ! -p /dev/fd/1 ]] || _workbench_is_the_agents 1 || _workbench_place=unknown ;;
    *eval\ [!\']* | *coproc*) _workbench_place=unknown ;;
    *) [[ -n ${BASH_EXECUTION_STRING-} && -z ${FUNCNAME[5]-} ]] ||  # five callers are ours
      _workbench_place=unknown ;;
  esac
}
_workbench_level=${ZSH_SUBSHELL-$BASH_SUBSHELL} _workbench_ignored=0 _workbench_nice=19
_workbench_ignored_at_first=0
_workbench_find_place
_workbench_ignored_at_first=$_workbench_ignored _workbench_nice_at_first=$_workbench_nice

# `$!` names this subshell, so `kill $!` must reach the program. `exec` would do it, but would skip
# the rest of `(make; make test) &`, which cannot be told from `make &`. Signals are passed on, and
# a second process, which sees this one's end as the end of a pipe, passes on SIGKILL.
function _workbench_in_background {
  # A later build in this subshell needs them, but a server that was sent to a file must let go.
  [[ $_workbench_place == unknown && (-p /dev/fd/1 || /dev/fd/1 -ef /dev/fd/$_workbench_out) ]] ||
    _workbench_close_outputs
  if ! _workbench_exists "$1"; then
    eval 'builtin command "$@"'
    return
  fi
  [[ -z ${ZSH_VERSION-} ]] || setopt local_options no_bg_nice
  local _workbench_pipe _workbench_child= _workbench_signal _workbench_ended= _workbench_status
  local _workbench_pass_on='kill -$_workbench_ended $_workbench_child 2>/dev/null || :'
  for _workbench_signal in HUP INT TERM USR1 USR2; do
    trap "_workbench_ended=$_workbench_signal; $_workbench_pass_on" $_workbench_signal
  done
  [[ $- != *i* ]] || trap _workbench_ended=INT INT  # after `fg`, Ctrl+C reaches the program itself
  for _workbench_pipe in >(_workbench_pass_on_kill); do  # the pipe is open until `done`
    (
      _workbench_send_pid
      [[ $- != *i* ]] || trap - INT QUIT
      unset -f -- "$1"  # zsh's `exec` would call the function again
      exec "$@"
    ) <&0 &
    _workbench_child=$!
    [[ -z $_workbench_ended ]] || eval "$_workbench_pass_on"
    while
      wait $_workbench_child && _workbench_status=0 || _workbench_status=$?
      kill -0 $_workbench_child
    do :; done 2>/dev/null
    echo >>"$_workbench_pipe"
  done
  trap - HUP INT TERM USR1 USR2
  [[ -z $_workbench_ended ]] || exit $_workbench_status
  return $_workbench_status
}

function _workbench_pass_on_kill {
  trap '' HUP INT TERM
  exec >/dev/null 2>&1
  _workbench_close_outputs
  read -r _workbench_child
  [[ -z $_workbench_child ]] || read -r _workbench_status || kill -KILL $_workbench_child
}

# The steps of engine/routing/router.py, for each program in a chain such as `uv run pytest`. A word
# that may be a reason to leave the command alone goes into `doubts`, since most are never needed.
function _workbench_catches {
  local word name facts each typed next kind words doubts \
    starter= known= own= spelled= || return  # in bash, the user may have made one read-only
  words=("$@") doubts=(none)
  while ((${#1} <= @LONGEST_NAME@)); do
    word=$1 name=${1##*/} typed= next=0 kind=file
    shift
    case $name in
      *[!@LETTERS@]*) _workbench_respell ;;
      *) eval "facts=\${_workbench_of_$name-}" ;;
    esac
    case $name/${word##*/} in @ROUTED_PROGRAMS@) _workbench_try_routes "$@" ;; esac
    [[ -z $facts && $starter != *'|packages|'* ]] || _workbench_read_operands "$@"
    case $starter in
      *'|runner|'*) _workbench_judge_task "$word" ;;
      *'|packages|'*) _workbench_judge_package ;;
    esac
    case $kind/$word in
      work/*) known=1 ;;
      file/*/* | file/*.sh | @SCRIPT_FILES@) ! _workbench_is_script "$word" || known=1 ;;
    esac
    [[ $next != 0 && $facts == *'|starter|'* ]] || break
    starter=$facts
    shift $((next - 1))
  done
  [[ $own == true || (-z $own && -n $known) ]] && _workbench_settle_doubts
}

# Reads no further than it must. Sets `next` to the place of what the program may start.
function _workbench_read_operands {
  local place=0 skip= targets= || return
  case $facts in *'|catch '* | *'|leave '*) _workbench_read_words "$@" ;; esac
  case $facts in *'||'*) known=1 ;; esac
  case $facts in *'|runner|'*) targets=task ;; *'|targets|'*) targets=target ;; esac
  for each in "$@"; do
    place=$((place + 1))
    case $skip/$each in
      /-- | 1/--) skip= targets=; continue ;;
      1/*) skip=; continue ;;
      /-* | @WORDS_WITH_A_VALUE@)
        [[ $facts$_workbench_values != *"|value $each|"* ]] || skip=1
        [[ $skip$each != [1-]* ]] || continue ;;
      / | /[+0-9]* | *=*) continue ;;
    esac
    typed="$typed $each"
    [[ $facts != *"|$typed|"* ]] || known=1
    case $each in
      @LAUNCHING_WORDS@) [[ $facts != *'|starter|'* ]] || continue ;;
      *) ((next)) || next=$place ;;
    esac
    if [[ -n $targets ]]; then
      doubts+=("$targets $each")
    elif [[ $facts != *"|$typed "* ]]; then
      break
    fi
  done
}

# A variable for each program, as `_workbench_of_go='go| build| mod tidy|'`. shell.py has the form.
@FACTS@
_workbench_values=@TAKE_A_VALUE@

# Finds the facts of a name that is more than letters.
function _workbench_respell {
  name=${name%%@*}
  case $name in
    @SPELLINGS@
  esac
  eval "facts=\${_workbench_of_${name//[!@LETTERS@]/_}-}"
  [[ $facts == "$name|"* ]] || facts=
}

function _workbench_read_words {
  for each in "$@"; do
    case $facts in
      *"|catch $each|"*) known=1 ;;
      *"|leave $each|"*) doubts+=("word $each") ;;
    esac
  done
}

# Fails at a reason to leave the command alone. A word that a project's route spells out is none.
function _workbench_settle_doubts {
  for each in "${words[@]}"; do
    case $each in @LEFT_ALONE_WITH@) doubts+=("word $each") ;; esac
  done
  for each in "${doubts[@]}"; do
    kind=
    case $each in task* | target*) _workbench_judge_task "${each#* }" ;; esac
    case $kind/$each in
      /word* | endless/* | 'no build/target'*) [[ " $spelled " == *" ${each#* } "* ]] || return ;;
    esac
  done
}

# A package's program is judged by its subcommand.
function _workbench_judge_package {
  case $name in @SCRIPT_ENDINGS@) return ;; esac
  typed=${typed# }
  case ${typed%% *} in @SCRIPT_STEMS@) kind=work ;; *) kind= ;; esac
}

function _workbench_try_routes {
  local IFS=' '
  local args="$* " late="$* "
  while [[ $name == cargo ]]; do
    case $late in @BEFORE_SUBCOMMAND@) late=${late#* } ;; *) break ;; esac
  done
  @OWN_ROUTES@ :
}

# Takes true or false, and a route's first word and its others. Succeeds if the program matches.
function _workbench_try_route {
  if [[ $2 == */* ]]; then
    [[ $word == */"${2##*/}" && ${word%/*}/ -ef ${2%/*}/ ]] || return 1
  else
    [[ $2 == "$name" || $2 == "${word##*/}" ]] || return 1
  fi
  [[ $args == "$3"* || $late == "$3"* ]] && own=$1 spelled=$3
}

function _workbench_judge_task {
  case $1 in */* | @SCRIPT_ENDINGS@) kind=file; return ;; esac
  case " ${1//[@NAME_SEPARATORS@]/ } " in
    @ENDLESS@) kind=endless ;;
    @TASK_PARTS@) kind=work ;;
    @NO_BUILD_PARTS@) kind='no build' ;;
    *) kind= ;;
  esac
}

function _workbench_is_script {
  local file=${1##*/}
  case $file in
    @SCRIPT_NAMES@) ;;
    *.sh) case " ${file//[@NAME_SEPARATORS@]/ } " in @SCRIPT_PARTS@) ;; *) return 1 ;; esac ;;
    *)
      case /${1%"$file"} in @SCRIPT_FOLDERS@) ;; *) return 1 ;; esac
      case ${file%%.*} in @SCRIPT_STEMS@) ;; *) return 1 ;; esac ;;
  esac
  case $1 in @SYSTEM_FOLDERS@) return 1 ;; esac
  case " ${file//[@NAME_SEPARATORS@]/ } " in @ENDLESS@) return 1 ;; esac
}

# A function stands also for a program that is not on PATH yet, since `source .venv/bin/activate`
# may put it there. So `command -v`, `type` and `which` must answer as if we had defined none.
function _workbench_look_up {
  local _workbench_name
  for _workbench_name in "${@:2}"; do
    if [[ $_workbench_name != [-+]* ]] && typeset -f -- "$_workbench_name" >/dev/null 2>&1; then
      (
        for _workbench_name in "${@:2}"; do
          case $(typeset -f -- "$_workbench_name" 2>/dev/null) in
            *_workbench*) unset -f -- "$_workbench_name" ;;
          esac
        done
        builtin "$@"
      )
      return
    fi
  done
  builtin "$@"
}
{
  typeset -f command || function command {
    case ${1-} in
      -[vV] | -p[vV] | -[vV]p) _workbench_look_up command "$@" ;;
      *) eval 'builtin command "$@"' || return ;;
    esac
  }
  typeset -f type || function type { _workbench_look_up type "$@"; }
  typeset -f hash || function hash { _workbench_look_up hash "$@"; }
  if [[ -n ${ZSH_VERSION-} ]]; then
    typeset -f which || function which { _workbench_look_up whence -c "$@"; }
    # Claude Code removes a function of that name. The program then answers, not the built-in.
    ! _workbench_exists which || disable which
    typeset -f where || function where { _workbench_look_up where "$@"; }
    typeset -f whence || function whence { _workbench_look_up whence "$@"; }
  fi
} >/dev/null 2>&1

# What these functions were made from, for load.sh.
_workbench_table=@TABLE_FILE@ _workbench_settings=@SETTINGS_FILE@
