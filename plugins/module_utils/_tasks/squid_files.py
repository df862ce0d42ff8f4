"""Private: the settings and the service of the lab's cache, a Squid apart from any that the host already runs."""

import re
from typing import Any, Iterator, Mapping, NamedTuple

from .._host import paths as _paths

SERVICE = "gpulab-cache"
UNIT = f"/etc/systemd/system/{SERVICE}.service"
FOLDER = "/etc/gpulab/cache"
SETTINGS, CLIENT = FOLDER + "/squid.conf", FOLDER + "/client.json"
CERTIFICATE, KEY = FOLDER + "/authority.pem", FOLDER + "/authority.key"
# A vendor does not change these under their name. Every index is asked for again, and fetched if it has changed.
LASTING = r"\.(deb|rpm|whl|whl\.metadata|conda|tar\.bz2|tar\.xz|tgz|zip|run)$|/by-hash/"
MINUTES_IN_A_YEAR = 525600

Settings = Mapping[str, Any]


class Squid(NamedTuple):
    program: str
    certificate_maker: str
    user: str


def _parent_lines(settings: Settings) -> Iterator[str]:
    parent = settings["parent"]
    if parent:
        login = f" login={settings['proxy_login']}" if settings["proxy_login"] else ""
        yield (
            f"cache_peer {parent['host']} parent {parent['port']} 0 no-query no-digest no-netdb-exchange default{login}"
        )
        for name in settings["direct"]:
            yield rf"acl direct dstdom_regex -n -i (^|\.){re.escape(name)}$"
        yield from ["always_direct allow direct"] * bool(settings["direct"])
        yield "never_direct allow all"


def squid_settings(settings: Settings, squid: Squid, megabytes: int) -> str:
    place = ":".join(filter(None, [settings["listen"], str(settings["port"])]))
    clients = "".join(f"acl clients src {network}\n" for network in ["127.0.0.0/8", "::1", *settings["clients"]])
    parent = "".join(f"{line}\n" for line in _parent_lines(settings))
    return f"""{_paths.NOTICE}
http_port {place} ssl-bump tls-cert={CERTIFICATE} tls-key={KEY} generate-host-certificates=on
sslcrtd_program {squid.certificate_maker}
acl hello at_step SslBump1
ssl_bump peek hello
ssl_bump bump all
sslproxy_cert_error deny all

{clients}acl probe dstdomain -n cache.gpulab.invalid
acl downloading method GET HEAD CONNECT
acl link_local dst 169.254.0.0/16 fe80::/10
acl this_host dst 127.0.0.0/8 0.0.0.0/32 ::1
acl web port 80 443 1025-65535
deny_info 200:ERR_ACCESS_DENIED probe
http_access deny !clients
http_access deny probe
http_access deny manager
http_access deny !downloading
http_access deny !web
http_access deny link_local
http_access deny this_host !localhost
http_access allow all
{parent}
cache_replacement_policy heap LFUDA
maximum_object_size 16 GB
cache_dir ufs {settings["folder"]} {megabytes} 16 64
cache_mem 64 MB
# Hosts that ask at the same time share one download.
collapsed_forwarding on
read_ahead_gap 16 MB
refresh_pattern -i {LASTING} {MINUTES_IN_A_YEAR} 100% {MINUTES_IN_A_YEAR} override-expire
refresh_pattern . 0 0% 0 refresh-ims
# A login page in a file's place must not be kept for a year.
acl lasting urlpath_regex -i {LASTING}
acl page rep_mime_type ^text/html
store_miss deny lasting page

cache_effective_user {squid.user}
pid_filename /run/{SERVICE}.pid
access_log syslog:daemon.info
cache_log /var/log/squid/gpulab-cache.log
netdb_filename none
pinger_enable off
forwarded_for delete
shutdown_lifetime 1 seconds
"""


def service_unit(squid: Squid) -> str:
    command = f"{squid.program} -n gpulab -f {SETTINGS} --foreground"
    return f"""{_paths.NOTICE}[Unit]
Description=The lab's download cache
After=network-online.target
Wants=network-online.target

[Service]
ExecStartPre={command} -z
ExecStart={command}
KillMode=mixed
Restart=on-failure

[Install]
WantedBy=multi-user.target
"""
