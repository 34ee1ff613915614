# Loads the functions of `workbench shell` into an agent's shell, as BASH_ENV or from ~/.zshenv.
# That happens for every command, so they come from a copy in the state folder while it is current.

# Only the shell that the agent started gets them: no script, and no shell that a command starts.
# An agent's shell may replace itself with another, which then has the same process id.
if [[ -n ${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-} && ${WORKBENCH_SHELL:-$$} == "$$" ]]; then
  export WORKBENCH_SHELL=$$
  [[ ${BASH_ENV-} != *'$('* || -z ${BASH_SOURCE-} ]] || BASH_ENV=$BASH_SOURCE  # spares scripts a fork
  _workbench_root=$PWD
  until [[ -z $_workbench_root || -e $_workbench_root/workbench.toml || -e $_workbench_root/.git ]]; do
    _workbench_root=${_workbench_root%/*}
  done
  _workbench_copy=${XDG_STATE_HOME:-${HOME-}/.local/state}/workbench/shell/functions${_workbench_root//\//%}
  _workbench_table=
  [[ ! -r $_workbench_copy ]] || . "$_workbench_copy"
  if [[ -z $_workbench_table && -n ${WORKBENCH_SHELL_ONLY_IF_SET_UP-} ]]; then
    : # BASH_ENV comes from a file that serves other projects too
  # An older bash compares whole seconds, so the copy must be newer than workbench.toml.
  elif [[ ! -e $_workbench_table || $_workbench_table -nt $_workbench_copy ||
    ! $_workbench_copy -nt $_workbench_root/workbench.toml || ! -e ${_workbench_settings:-/} ]] &&
    _workbench_text=$(builtin command workbench shell 2>/dev/null); then
    eval "$_workbench_text"
    # A sandbox may forbid this. The next command then pays again.
    {
      printf '%s\n' "$_workbench_text" >|"$_workbench_copy.$$" &&
        builtin command mv -f "$_workbench_copy.$$" "$_workbench_copy"
    } 2>/dev/null || :
  fi
  unset _workbench_root _workbench_copy _workbench_text
fi
