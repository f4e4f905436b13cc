#!/bin/sh
# What the scripts of Enterprise Linux's kernel packages do, with a kernel that the lab can boot.
set -eu
cd "$(mktemp -d -p /var/tmp)"
sed 's,/debian$,/debian-security,; s/^Suites: .*/&-security/' /etc/apt/sources.list.d/debian.sources >/etc/apt/sources.list.d/security.sources
apt-get update -qq
kernel=$(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: linux-image-//p')
[ ! -e "/boot/vmlinuz-$kernel" ]
apt-get download "linux-image-$kernel" "linux-headers-$kernel" "linux-headers-${kernel%-amd64}-common"

# As in the lab's image, only the modules that are needed.
(cd "/lib/modules/$(uname -r)" && find kernel -name '*.ko' ! -path 'kernel/lab/*') | sed "s,^,./lib/modules/$kernel/," >wanted
dpkg-deb --fsys-tarfile linux-image-*.deb >image.tar
tar -tf image.tar | grep -v '/$' | grep -v /kernel/ >>wanted
tar -tf image.tar | grep -xFf wanted | tar -xf image.tar --keep-directory-symlink -C / -T -
for headers in linux-headers-*.deb; do
    dpkg-deb --fsys-tarfile "$headers" | tar -x --keep-directory-symlink -C /
done
/etc/kernel/header_postinst.d/lab-hardware "$kernel"
kernel-install add "$kernel" "/boot/vmlinuz-$kernel"
