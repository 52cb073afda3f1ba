#!/bin/sh
# Fetches muster's agent, checks it, and hands over to `muster agent install`. It needs only Debian's essential
# packages, and curl.
#
#   MUSTER_JOIN=TOKEN sh install.sh SOURCE ARCH,GLIBC,SHA256[+ARCH,GLIBC,SHA256]... [OPTION]...
#
# SOURCE is a URL or a folder, under which each archive has its SHA-256 as its name. The line saves this with mktemp, and
# this deletes that file.
set -eu

# Only the last step gets the token.
token=${MUSTER_JOIN-}
unset MUSTER_JOIN
case ${0##*/} in tmp.*) rm -f -- "$0" ;; esac
if [ $# -lt 2 ]; then
  echo "muster: this is for the line of \`muster token create join --install\`; from an archive, run \`bin/muster agent install\`" >&2
  exit 2
fi
source=$1 archives=$2
shift 2

fail() {
  printf 'muster: %s; nothing was changed\n' "$1" >&2
  exit 1
}

# Sets `sha256`.
choose_archive() {
  [ "$(uname -s)" = Linux ] || fail "the agent runs on Linux, and this is $(uname -s)"
  case $(uname -m) in
    x86_64) arch=x64 ;;
    aarch64) arch=arm64 ;;
    *) fail "the agent runs on x86_64 and aarch64, and this machine is $(uname -m)" ;;
  esac
  archive=$(printf '%s\n' "$archives" | tr + '\n' | grep "^$arch,") ||
    fail "the mesh has no archive of this release for $arch ($(uname -m)): add one with \`muster release add\`"
  sha256=${archive##*,}
  needed=$(printf '%s\n' "$archive" | cut -d, -f2)

  if ! libc=$(getconf GNU_LIBC_VERSION 2>/dev/null); then
    ldd --version 2>&1 | grep -q musl && libc=musl || libc="another C library"
    fail "the agent needs glibc $needed or later, and this machine has $libc"
  fi
  [ "$(printf '%s\n' "$needed" "${libc#glibc }" | sort -V | head -n 1)" = "$needed" ] ||
    fail "the agent needs glibc $needed or later, and this machine has $libc"
}

# Sets `staging`. It lies beside the place of the installation, since /tmp may be small, or mounted noexec.
make_staging() {
  [ "$(id -u)" = 0 ] && parent=/opt || parent=${HOME-}
  previous=
  for word; do
    [ "$previous" != --into ] || parent=$word
    case $word in --into=*) parent=${word#*=} ;; esac
    previous=$word
  done
  [ -d "$parent" ] && made= || made=$parent
  { mkdir -p -- "$parent" && [ -w "$parent" ]; } || fail "cannot write in $parent: choose a folder with --into"
  exec 9<"$parent"
  flock -w 600 9 || fail "another installation has been under way for 10 minutes"
  # One that was killed may have left its own.
  staging=$(cd -- "$parent" && pwd)/.muster-install
  rm -rf "$staging"
  trap 'rm -rf "$staging"; [ -z "$made" ] || rmdir --ignore-fail-on-non-empty -- "$made"' EXIT
  trap 'exit 130' HUP INT TERM
  mkdir -m 700 "$staging"
}

unpack() {
  file=$source/$sha256
  case $source in
    http:* | https:*)
      # The hash vouches for the file, so a bare machine needs no CA to get it. Nothing secret is sent.
      curl --fail --silent --show-error --globoff --insecure --retry 8 --speed-limit 1024 --speed-time 60 \
        --output "$staging/archive" "$file" || fail "cannot fetch $file"
      file=$staging/archive
      ;;
  esac
  [ "$(sha256sum <"$file")" = "$sha256  -" ] || fail "the archive does not have the SHA-256 $sha256"
  tar --extract --gzip --no-same-owner --same-permissions --file "$file" --directory "$staging" ||
    fail "cannot unpack the archive in $parent"
  rm -f "$staging/archive"
  said=$("$staging/muster/bin/muster" --version 2>&1) || fail "the agent does not run on this machine: $said"
}

choose_archive
make_staging "$@"
unpack
MUSTER_JOIN=$token "$staging/muster/bin/muster" agent install "$@"
