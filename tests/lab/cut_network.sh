#!/bin/sh
# Runs on a host: cut_network.sh PORT. SSH still gets in, and all that it runs is in an empty network namespace.
set -eu
cat > /etc/systemd/system/lab-offline.socket <<UNIT
[Socket]
ListenStream=127.0.0.1:$1
Accept=yes
[Install]
WantedBy=sockets.target
UNIT
cat > /etc/systemd/system/lab-offline@.service <<UNIT
[Service]
ExecStartPre=mkdir -p /run/sshd
ExecStart=-unshare --net /usr/sbin/sshd -i
StandardInput=socket
KillMode=process
UNIT
# Ansible keeps its connections open, and they would keep the network. The last to go is this one.
sessions=$(grep -lx sshd /proc/[0-9]*/comm | cut -d/ -f3)
systemctl disable --now ssh
systemctl enable --now lab-offline.socket
# shellcheck disable=SC2086
kill $sessions
