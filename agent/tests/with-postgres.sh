#!/usr/bin/env bash
# Runs a command beside a throwaway PostgreSQL server on 127.0.0.1, which it names in
# ADCP_POSTGRES_URL. The server's certificate is signed by the root in ADCP_POSTGRES_ROOT.
set -euo pipefail

bin=$(find /usr/lib/postgresql -path '*/bin/initdb' -printf '%h\n' 2>/dev/null | sort -V | tail -n 1) || true
[[ $bin ]] || { echo "Install Debian's postgresql package first." >&2 && exit 1; }

folder=$(mktemp -d)
# The server refuses to run as root.
as_owner() { if ((EUID == 0)); then runuser -u postgres -- env -C / "$@"; else "$@"; fi; }
stop() {
  [[ ! -e $folder/data/postmaster.pid ]] || as_owner "$bin/pg_ctl" stop -s -D "$folder/data" -m immediate
  rm -rf "$folder"
}
trap stop EXIT

certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@" 2>>"$folder/log"; }
certify -subj /CN=root -keyout "$folder/root.key" -out "$folder/root.crt"
certify -subj /CN=server -keyout "$folder/server.key" -out "$folder/server.crt" \
  -CA "$folder/root.crt" -CAkey "$folder/root.key" \
  -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
password=$(openssl rand -hex 12)
echo "$password" >"$folder/password"
((EUID != 0)) || chown -R postgres "$folder"

as_owner "$bin/initdb" -D "$folder/data" -U buyer -A scram-sha-256 --pwfile "$folder/password" \
  -E UTF8 --no-locale --no-sync >/dev/null
# SCRAM is slow in an unoptimised client, so tests that connect hundreds of times go without TLS and it.
as_owner sed -i '1i hostnossl all all 127.0.0.1/32 password' "$folder/data/pg_hba.conf"
settings="-h 127.0.0.1 -k '' -c ssl=on -c ssl_cert_file=$folder/server.crt -c ssl_key_file=$folder/server.key"
for attempt in 1 2 3 4 5; do
  port=$((20000 + RANDOM % 10000))
  as_owner "$bin/pg_ctl" start -s -D "$folder/data" -l "$folder/log" -o "$settings -p $port" && break
  ((attempt < 5)) || { cat "$folder/log" >&2 && exit 1; }
done

export ADCP_POSTGRES_URL=postgres://buyer:$password@127.0.0.1:$port/postgres ADCP_POSTGRES_ROOT=$folder/root.crt
"$@"
