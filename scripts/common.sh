# shellcheck shell=bash
# What scripts/test and scripts/bench share: installing tools, and a throwaway PostgreSQL.

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need COMMAND PACKAGE: installs the Debian package unless the command is on the PATH.
need() {
  type -P "$1" >/dev/null && return
  if ! type -P apt-get >/dev/null; then
    echo "error: $1 is missing; install it (on Debian it is in $2) and run this again" >&2
    exit 1
  fi
  echo "Installing $2" >&2
  if [ -z "${apt_updated:-}" ]; then
    as_root apt-get update -qq >&2
    apt_updated=yes
  fi
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2" >&2
}

# Debian keeps the server's programs off the PATH.
find_postgres() {
  local bin
  for bin in /usr/lib/postgresql/*/bin; do
    if [ -x "$bin/initdb" ]; then PATH="$bin:$PATH"; fi
  done
}

# PostgreSQL refuses to run as root.
as_postgres() {
  if [ "$(id -u)" = 0 ]; then (cd / && runuser -u nobody -- env PATH="$PATH" "$@"); else "$@"; fi
}

stop_postgres() {
  as_postgres pg_ctl --pgdata "$cluster/data" --mode immediate stop >/dev/null 2>&1 || true
  rm -rf "$cluster"
}

# Starts a cluster on loopback that goes when the script ends,
# and names it in COUNTERFOIL_TEST_POSTGRES.
start_postgres() {
  find_postgres
  need initdb postgresql
  find_postgres
  cluster=$(mktemp -d)
  trap stop_postgres EXIT
  local password port
  password=$(od -An -N12 -tx1 /dev/urandom | tr -d ' \n')
  echo "$password" >"$cluster/password"
  if [ "$(id -u)" = 0 ]; then chown -R nobody "$cluster"; fi
  as_postgres initdb --pgdata "$cluster/data" --username counterfoil --pwfile "$cluster/password" \
    --auth password --encoding UTF8 --no-locale --no-sync >/dev/null
  for _ in 1 2 3 4 5; do
    port=$((20000 + RANDOM % 10000))
    if as_postgres pg_ctl --pgdata "$cluster/data" --log "$cluster/log" --wait \
      --options "-h 127.0.0.1 -p $port -k '' -c max_connections=400" start >/dev/null; then
      export COUNTERFOIL_TEST_POSTGRES="postgres://counterfoil:$password@127.0.0.1:$port/postgres"
      return
    fi
  done
  cat "$cluster/log" >&2
  exit 1
}
