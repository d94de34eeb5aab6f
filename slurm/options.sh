# Filters arrays of sbatch options. sbatch takes the later of two options with the same name, but
# rejects some pairs with different names.
# shellcheck shell=bash

# get_option_name WORD: sets option_name to the option's long name. A word that is not an option is
# the value of the previous one, and leaves option_name unchanged.
get_option_name() {
  case $1 in
    -a*) option_name=array ;;
    -H) option_name=hold ;;
    -m*) option_name=distribution ;;
    -N*) option_name=nodes ;;
    -n*) option_name=ntasks ;;
    -W) option_name='wait' ;;
    -w*) option_name=nodelist ;;
    -F*) option_name=nodefile ;;
    --tasks-per-node*) option_name=ntasks-per-node ;;
    -*) option_name=${1%%=*} option_name=${option_name#--} ;;
  esac
}

# split_options NAME_REGEX [WORD ...]: sets the arrays matched_options and other_options.
split_options() {
  local regex="^($1)\$" option_name="" word
  matched_options=() other_options=()
  for word in "${@:2}"; do
    get_option_name "$word"
    if [[ $option_name =~ $regex ]]; then matched_options+=("$word"); else other_options+=("$word"); fi
  done
}

# has_option NAME_REGEX [WORD ...]
has_option() {
  local matched_options other_options
  split_options "$@"
  ((${#matched_options[@]}))
}

# combine_options [DEFAULT ...] -- [OVERRIDE ...]: sets the array combined_options to the defaults
# that do not conflict with an override, followed by the overrides.
combine_options() {
  local defaults=() conflicts=() matched_options other_options
  while [[ $1 != -- ]]; do defaults+=("$1") && shift; done
  shift
  if has_option ntasks "$@"; then conflicts+=(nodes ntasks-per-node); fi
  if has_option ntasks-per-node "$@" ||
    { has_option nodes "$@" && has_option ntasks-per-node "${defaults[@]}"; }; then
    conflicts+=(ntasks)
  fi
  if has_option 'mem|mem-per-(cpu|gpu)' "$@"; then conflicts+=(mem 'mem-per-(cpu|gpu)'); fi
  split_options "$(IFS='|' && echo "${conflicts[*]}")" "${defaults[@]}"
  # shellcheck disable=SC2034
  combined_options=("${other_options[@]}" "$@")
}
