#!/bin/sh
# Installs the Debian packages that building or testing needs, if any is missing.
set -eu

build="build-essential cmake ninja-build pkg-config ca-certificates
       libyajl-dev libpcre2-dev libutf8proc-dev libxxhash-dev libnanopb-dev
       libelf-dev libsodium-dev libseccomp-dev
       libcurl4-openssl-dev libedit-dev libmicrohttpd-dev nettle-dev libspng-dev libturbojpeg0-dev
       opencl-c-headers"
runner="cmake ninja-build gcc-arm-none-eabi"
test="$runner qemu-system-arm libcmocka-dev libsimde-dev clang-format clang-tidy python3-venv qemu-user fortunes
      pocl-opencl-icd ocl-icd-opencl-dev oclgrind clang
      chromium chromium-driver nginx-light openssl man-db"
[ "$(uname -m)" = aarch64 ] || test="$test gcc-aarch64-linux-gnu libc6-dev-arm64-cross"

case "${1:-}" in
build) wanted=$build ;;
runner) wanted=$runner ;;
package) wanted="$build dpkg-dev file git python3-venv" ;;
test) wanted="$build $test" ;;
instruments) wanted="$build $test libclang-rt-dev llvm" ;;
bench) wanted="$build $test libclblast-dev jargon-text" ;;
*)
    echo "usage: $0 build|runner|package|test|instruments|bench" >&2
    exit 2
    ;;
esac

if ! command -v apt-get >/dev/null; then
    # shellcheck disable=SC2086
    echo "This is not Debian; assuming the equivalents of:" $wanted >&2
    exit 0
fi

missing=
for package in $wanted; do
    if [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
        missing="$missing $package"
    fi
done
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" -eq 0 ] || sudo=sudo
echo "Installing:$missing" >&2
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing \
    >/dev/null
