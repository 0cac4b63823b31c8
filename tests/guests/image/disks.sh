#!/bin/sh
# Usage: disks.sh FOLDER. Makes a disk of each root in FOLDER/roots, and takes the kernel out beside them.
set -eu
cd "$1"

for name in stock bare agents; do
    root=roots/$name
    mkdir -p $root/etc/cloud/cloud.cfg.d $root/etc/systemd/network
    # No metadata address is contacted: cloud-init reads only the config drive, and the guest has no default route.
    printf '%s\n' 'datasource_list: [ConfigDrive]' 'network: {config: disabled}' 'ssh_genkeytypes: [ed25519]' \
        'locale: C.UTF-8' 'growpart: {mode: "off"}' 'resize_rootfs: false' >$root/etc/cloud/cloud.cfg.d/90-test.cfg
    printf '%s\n' '[Match]' 'Name=e*' '[Network]' 'Address=10.0.2.15/24' 'LinkLocalAddressing=no' 'IPv6AcceptRA=no' \
        >$root/etc/systemd/network/test.network
    echo guest >$root/etc/hostname
    printf '%s\n' '127.0.0.1 localhost guest' >$root/etc/hosts
    : >$root/etc/resolv.conf
    systemctl --quiet --root $root enable systemd-networkd
    # These only make an emulated boot slower.
    systemctl --quiet --root $root mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
        fstrim.timer e2scrub_reap.service getty.target ldconfig.service systemd-networkd-wait-online.service \
        systemd-binfmt.service systemd-sysusers.service systemd-update-utmp.service systemd-logind.service \
        dev-hugepages.mount dev-mqueue.mount sys-fs-fuse-connections.mount sys-kernel-config.mount \
        sys-kernel-debug.mount sys-kernel-tracing.mount modprobe@.service systemd-journal-flush.service
    find $root/lib/systemd/system-generators -type f ! -name 'cloud-init-*' ! -name '*-debug-*' -delete
    find $root/lib/udev/rules.d -type f ! -name '80-drivers.rules' ! -name '99-systemd.rules' -delete
done

(cd roots/bare/srv/packages && dpkg-scanpackages . >Packages)
echo 'deb [trusted=yes] file:/srv/packages ./' >roots/bare/etc/apt/sources.list
rm -rf roots/*/var/lib/apt/lists/*

# What heat-agents' image elements install.
root=roots/agents
element=heat-agents/heat-config
install -D $element/bin/heat-config-notify -t $root/usr/local/bin
install -D $element/os-refresh-config/configure.d/* -t $root/usr/libexec/os-refresh-config/configure.d
install -D $element-script/install.d/hook-script.py $root/usr/libexec/heat-config/hooks/script
mkdir -p $root/usr/libexec/os-apply-config/templates
cp -r $element/os-apply-config/* $root/usr/libexec/os-apply-config/templates
printf '%s\n' '[DEFAULT]' 'command = os-refresh-config' >$root/etc/os-collect-config.conf
# The ec2 collector would call a metadata address, so it is pointed at a closed port of the guest's own.
cat >$root/etc/systemd/system/os-collect-config.service <<END
[Unit]
After=cloud-config.service
ConditionPathExists=/var/lib/heat-cfntools/cfn-init-data
ConditionPathExists=!/var/lib/heat-cfntools/cfn-userdata
[Service]
ExecStart=/usr/bin/os-collect-config --ec2-metadata-url http://127.0.0.1:9/
Restart=on-failure
StandardOutput=journal+console
[Install]
WantedBy=cloud-init.target
END
systemctl --quiet --root $root enable os-collect-config
systemctl --quiet --root $root disable ssh

cp roots/stock/boot/vmlinuz-* vmlinuz
for name in stock bare agents; do
    rm -f $name.img
    mke2fs -q -t ext4 -d roots/$name $name.img 2G
done
