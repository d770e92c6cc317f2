#!/usr/bin/env bash
# Takes a snapshot on every node of a Slurm job, and compares them. docs/fleets.md has the details.
#
#   sbatch --nodes=16 --gpus-per-node=8 cuwhy.sbatch [OPTIONS OF cuwhy snapshot]
#
# CUWHY      the program; by default the cuwhy on PATH
# CUWHY_OUT  the folder for the snapshots; by default cuwhy-JOBID
# CUWHY_TMP  a folder of each node's own from which programs may run; by default /tmp
#
#SBATCH --job-name=cuwhy
#SBATCH --ntasks-per-node=1
#SBATCH --time=00:20:00
#SBATCH --output=cuwhy-%j.out
set -euo pipefail

fail() {
  echo "cuwhy.sbatch: $1" >&2
  exit 2
}

[[ ${SLURM_JOB_ID:-} ]] || fail "submit this script with sbatch"
program=$(command -v "${CUWHY:-cuwhy}") || fail "there is no program ${CUWHY:-cuwhy}; set CUWHY to its path"
out=${CUWHY_OUT:-cuwhy-$SLURM_JOB_ID}
mkdir -- "$out" || fail "the folder for the snapshots must be a new one"

on_each_node() {
  srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --kill-on-bad-exit=0 --wait=0 "$@"
}

work=${CUWHY_TMP:-/tmp}/cuwhy-$SLURM_JOB_ID-$RANDOM
on_each_node mkdir -m 700 "$work" || fail "cannot make $work on every node; CUWHY_TMP must be each node's own"
trap 'on_each_node rm -rf "$work"' EXIT
sbcast --preserve "$program" "$work/cuwhy" || fail "cannot copy $program to the nodes"

# The snapshots come back as the tasks' output, so the nodes need not share a file system.
# shellcheck disable=SC2016  # this is for the nodes' shells
take='work=$1 && shift && "$work/cuwhy" snapshot --keep-names -o "$work/snapshot" "$@" >/dev/null &&
  base64 "$work/snapshot" | sed "s/^/$SLURMD_NODENAME /"'
on_each_node sh -c "$take" sh "$work" "$@" >"$out/received" || true
LC_ALL=C sort -s -k1,1 "$out/received" |
  FOLDER=$out awk '$1 != node { if (node) close(file); node = $1; file = ENVIRON["FOLDER"] "/" node ".base64" } { print $2 >file }'
rm -- "$out/received"

silent=()
for node in $(scontrol show hostnames "$SLURM_JOB_NODELIST"); do
  if [[ -f $out/$node.base64 ]]; then
    base64 -d <"$out/$node.base64" >"$out/$node.cuwhy" || true # cuwhy diff names a file that came cut
    rm -- "$out/$node.base64"
  else
    silent+=("$node")
  fi
done

status=0
"$program" diff "$out" || status=$?
((${#silent[@]} == 0)) || fail "no snapshot came from ${silent[*]}"
echo "The snapshots are in $out. To look into one: cuwhy check --from $out/NODE.cuwhy"
exit "$status"
