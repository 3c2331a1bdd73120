#!/usr/bin/env bash
# A short tour, for `make demo`: on the file $LOG if that is set, and otherwise on a generated log. $ITEMS may name a
# table of titles, $QUERY may select the log's rows from a database, and $FLAGS may hold flags for reading and training.
# What it makes goes into the given folder.
#
#   tools/demo.sh build/bin/walnut build/demo
set -euo pipefail

walnut=$1
folder=$2
model=$folder/model.walnut
mkdir -p "$folder"

show() {
  printf '\n$ walnut'
  for word in "$@"; do
    if [[ $word == *://* ]]; then printf ' URL'; else printf ' %q' "$word"; fi # A URL may hold a password.
  done
  printf '\n'
  "$walnut" "$@"
}

read -r -a flags <<<"${FLAGS:-}"
[[ ${FLAGS:-} =~ --(model|feedback|settings-from) ]] || flags+=(--model blend)
[[ -z ${ITEMS:-} ]] || flags+=(--items "${ITEMS/#\~\//$HOME/}")
[[ -z ${QUERY:-} ]] || flags+=(--query "$QUERY")

# Only the Python package's command reads Parquet, workbooks and databases, as the bare executable's error says.
for source in "${LOG:-}" "${ITEMS:-}"; do
  if [[ -n $source && $source != - && ! -p $source ]] &&
    [[ $("$walnut" inspect "${source/#\~\//$HOME/}" 2>&1) == *'walnut-rec[formats]'* ]]; then
    make --no-print-directory python
    walnut=.venv/bin/walnut
    break
  fi
done

if [[ -n ${LOG:-} ]]; then
  log=${LOG/#\~\//$HOME/}
  show train "$log" -o "$model" "${flags[@]}"
  show recommend "$model" --all -n 5 --format table | head -n 18
  show similar "$model" --all -n 5 --format table | head -n 13 || true # A model of popular items has no neighbours.
else
  log=$folder/events.csv
  show sample -o "$log" --catalogue "$folder/items.csv"
  [[ -n ${ITEMS:-} ]] || flags+=(--items "$folder/items.csv")
  show train "$log" -o "$model" "${flags[@]}"
  show recommend "$model" --user 1 -n 5 --format table
  show recommend "$model" --history jazz-1 jazz-4 -n 5 --format table
  show similar "$model" --item folk-2 -n 5 --format table
  [[ -n ${FLAGS:-}${ITEMS:-} ]] || show recommend "$model" --user 1 --only-cold -n 5 --format table
fi

show evaluate "$log" --report "$folder/report.html" "${flags[@]}" || echo "This log gives no scores, but its model works."
printf '\nThe model is %s. Next: %s --help\n' "$model" "$walnut"
