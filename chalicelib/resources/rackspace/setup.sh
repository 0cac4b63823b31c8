#!/bin/sh
# Installs cloud-init and cfn-tools, runs cloud-init on the user data beside this file, and then the user's script.
# Usage: sh setup.sh apt|rpm. However often it is started, it runs once. DESTDIR moves all that it writes elsewhere.
cd "$(dirname "$0")" || exit
mkdir started 2>/dev/null || exit 0
echo $$ >started/pid
here=$PWD
root=${DESTDIR:-}

finish() {
    echo "$1 $2" >"$here/result.new" && mv "$here/result.new" "$here/result"
    exit
}

install_apt() {
    export DEBIAN_FRONTEND=noninteractive
    # A fresh server often runs its own updates, and holds the lock for minutes.
    apt-get -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3 update
    apt-get -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3 install -y cloud-init curl python3-venv
    apt-get -o DPkg::Lock::Timeout=600 install -y heat-cfntools || install_cfn_tools
}

install_rpm() {
    manager=$(command -v dnf || command -v yum)
    "$manager" install -y cloud-init python3-pip
    "$manager" install -y heat-cfntools || install_cfn_tools
}

install_cfn_tools() {
    python3 -m venv "$root/opt/heat-cfntools"
    "$root/opt/heat-cfntools/bin/pip" install heat-cfntools
    mkdir -p "$root/usr/local/bin"
    ln -sf "$root"/opt/heat-cfntools/bin/cfn-* "$root/usr/local/bin/"
}

seed() {
    mkdir -p "$root/var/lib/cloud/seed/nocloud" "$root/etc/cloud/cloud.cfg.d"
    (umask 077 && cp user-data meta-data "$root/var/lib/cloud/seed/nocloud/")
    # The server is up already: its address, name, host keys and root's login must stay as they are.
    printf '%s\n' 'datasource_list: [NoCloud, None]' 'network: {config: disabled}' 'preserve_hostname: true' \
        'ssh_deletekeys: false' 'disable_root: false' >"$root/etc/cloud/cloud.cfg.d/99-latent.cfg"
}

link_cfn_tools() {
    mkdir -p "$root/opt/aws/bin"
    for tool in "$root"/usr/bin/cfn-* "$root"/usr/local/bin/cfn-*; do
        if [ -e "$tool" ]; then ln -sf "$tool" "$root/opt/aws/bin/"; fi
    done
}

stage() {
    # Status 2 means that it finished, with warnings.
    cloud-init "$@" || [ $? = 2 ]
}

(umask 077 && : >"$HOME/heat-script.log" && : >"$HOME/cfn-userdata.log")
(
    set -ex
    seed
    "install_$1"
    link_cfn_tools
    stage init --local
    stage init
    stage modules --mode=config
    stage modules --mode=final
) >>"$HOME/heat-script.log" 2>&1
status=$?
[ "$status" = 0 ] || finish setup "$status"

if [ -s user-script ]; then
    chmod 700 user-script
    if [ "$(head -c 2 user-script)" = '#!' ]; then interpreter=; else interpreter=bash; fi
    (cd "$HOME" && $interpreter "$here/user-script") >>"$HOME/cfn-userdata.log" 2>&1 || finish user $?
fi
finish done 0
