#!/usr/bin/env bash
# one_node_slurm.sh FOLDER COMMAND...
# Runs a command beside a one-node Slurm whose files are in FOLDER. It needs root. The daemons live in namespaces of
# their own, where loopback is the only network and where they cannot outlast the command.
set -euo pipefail
if [[ ${1:-} != --inside ]]; then
  exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" --inside "$@"
fi
folder=$2
shift 2
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo gives no address to a machine that has only 127.0.0.1

mkdir -p "$folder"/{state,spool}
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=60
SlurmdParameters=config_overrides
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=node1 Default=YES State=UP
END

(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" --pid-file="$folder/munged.pid" \
  --log-file="$folder/munged.log" --seed-file="$folder/munged.seed" 2>/dev/null
slurmctld
slurmd -N node1
stop() {
  scontrol shutdown || true
  munged --stop --socket="$folder/munge.socket" >/dev/null 2>&1 || true
}
trap stop EXIT

for _ in {1..120}; do
  [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]] && break
  sleep 0.5
done
"$@"
