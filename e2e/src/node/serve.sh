#!/bin/sh
# What a pod on the real node runs. On port 80, / is the pod's name, /ready is for a probe, and each file in /config
# is served as it was at the start. After SIGTERM it answers for DRAIN more seconds, and exits with 0.
trap 'sleep "${DRAIN:-2}"; exit 0' TERM
mkdir -p /www
[ ! -d /config ] || cp -L /config/* /www
hostname >/www/index.html
touch /www/ready
httpd -f -p 80 -h /www &
wait
