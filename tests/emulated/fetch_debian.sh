#!/usr/bin/env bash
# Unpacks Debian packages, and all that they need, in DIRECTORY/root. It installs nothing.
#
#     fetch_debian.sh DIRECTORY ARCHITECTURE PACKAGE...
set -euo pipefail
here=$(realpath -m "$1")
architecture=$2
rm -rf "$here"
mkdir -p "$here"/apt/{lists,archives}/partial "$here/root"

# The system's sources, with state of our own. The system's hooks would act on the system's state.
touch "$here/apt/status"
cat > "$here/apt/config" <<END
#clear APT::Architectures;
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear Acquire::IndexTargets::deb::DEP-11;
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Acquire::Retries "3";
Debug::NoLocking "true";
Dir::State "$here/apt";
Dir::State::status "$here/apt/status";
Dir::Cache "$here/apt";
Dir::Log "$here/apt";
END
apt=(apt-get -qq --config-file "$here/apt/config")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends "${@:3}"
for package in "$here"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$here/root"
done
rm -r "$here/apt"
[ -e "$here/root/lib" ] || ln -s usr/lib "$here/root/lib"
