#!/usr/bin/env bash
# Unpacks Debian's arm64 Python and musl and the tests' wheels, and writes DIRECTORY/python to run.
#
#     fetch_arm_python.sh DIRECTORY HOST_PYTHON
set -euo pipefail
here=$(realpath -m "$1")
host_python=$2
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
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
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
"${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6 musl
for package in "$here"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$here/root"
done
rm -r "$here/apt"
[ -e "$here/root/lib" ] || ln -s usr/lib "$here/root/lib"

interpreter=$(readlink "$here/root/usr/bin/python3")
ln -s "root/usr/include/$interpreter" "$here/include"

# pip does not take a platform to include the older ones.
platforms=(--platform manylinux2014_aarch64)
for glibc in {17..36}; do
    platforms+=(--platform "manylinux_2_${glibc}_aarch64")
done
"$host_python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore \
    --target "$here/site" --python-version "${interpreter#python}" "${platforms[@]}" \
    --only-binary :all: --group test numpy cffi

# -0 makes this script sys.executable, so that child processes are emulated too.
cat > "$here/python" <<'END'
#!/bin/sh
here=$(dirname "$(realpath "$0")")
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE LD_LIBRARY_PATH
export PYTHONHOME="$here/root/usr" PYTHONPATH="$here/site${PYTHONPATH:+:$PYTHONPATH}"
exec qemu-aarch64 -cpu neoverse-n1 -L "$here/root" -0 "$here/python" "$here/root/usr/bin/python3" "$@"
END
chmod +x "$here/python"
