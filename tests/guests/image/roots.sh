#!/bin/sh
# Makes three Debian 12 roots in the folder given, which disks.sh then makes bootable.
#   stock   cloud-init, and nothing else
#   bare    an SSH server. It lacks cloud-init and cfn-tools, whose packages are in /srv/packages
#   agents  cloud-init, curl, cfn-tools, and os-collect-config with its companions
set -eu

if [ $# = 1 ]; then
    mkdir -p "$1"
    export ROOTS="$1"
    exec mmdebstrap --variant=apt --format=null --skip=cleanup --include=systemd-sysv,udev,kmod,cloud-init \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt=force-unsafe-io --aptopt='Acquire::Check-Valid-Until "false"' --aptopt='Acquire::Check-Date "false"' \
        --customize-hook="sh '$0' hook \"\$1\"" bookworm /dev/null
fi

root=$2
inside() { chroot "$root" sh -ec "$1"; }
keep() {
    inside 'apt-get clean'
    cp -ax "$root" "$ROOTS/$1"
}

# The kernel is unpacked and not installed, because it boots without an initramfs.
inside 'cd /tmp
    apt-get download $(apt-cache depends linux-image-cloud-amd64 | sed -n "s/.*Depends: //p")
    dpkg -x linux-image-*.deb kernel
    mv kernel/boot/* /boot/
    mv kernel/lib/modules /lib/
    rm -r kernel linux-image-*.deb
    depmod "$(ls /lib/modules)"'
keep stock

inside 'apt-get install -y curl openssh-server heat-cfntools python3-venv
    mkdir /srv/packages
    cd /srv/packages
    apt-get download cloud-init heat-cfntools'
keep bare
chroot "$ROOTS/bare" dpkg --purge cloud-init heat-cfntools

inside 'apt-get install -y python3-os-collect-config python3-os-refresh-config python3-os-apply-config python3-heatclient'
keep agents
