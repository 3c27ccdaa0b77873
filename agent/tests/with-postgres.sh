#!/usr/bin/env bash
# Runs a command beside a throwaway PostgreSQL server on 127.0.0.1, which it names in
# ADCP_POSTGRES_URL. The server's certificate is signed by the root in ADCP_POSTGRES_ROOT.
# A second server, in ADCP_POSTGRES_V1_URL, has an X.509 v1 certificate.
set -euo pipefail

bin=$(find /usr/lib/postgresql -path '*/bin/initdb' -printf '%h\n' 2>/dev/null | sort -V | tail -n 1) || true
[[ $bin ]] || { echo "Install Debian's postgresql package first." >&2 && exit 1; }

folder=$(mktemp -d)
# The server refuses to run as root.
as_owner() { if ((EUID == 0)); then runuser -u postgres -- env -C / "$@"; else "$@"; fi; }
stop() {
  for data in "$folder/server" "$folder/v1"; do
    [[ ! -e $data/postmaster.pid ]] || as_owner "$bin/pg_ctl" stop -s -D "$data" -m immediate
  done
  rm -rf "$folder"
}
trap stop EXIT

certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@" 2>>"$folder/log"; }
certify -subj /CN=root -keyout "$folder/root.key" -out "$folder/root.crt"
certify -subj /CN=server -keyout "$folder/server.key" -out "$folder/server.crt" \
  -CA "$folder/root.crt" -CAkey "$folder/root.key" \
  -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
# Only from OpenSSL 3.2 is there a flag. Before it, a certificate with no extensions is v1.
v1=(-config /dev/null -subj /CN=server -keyout "$folder/v1.key" -out "$folder/v1.crt")
certify -x509v1 "${v1[@]}" || certify "${v1[@]}"
[[ $(openssl x509 -in "$folder/v1.crt" -noout -text) == *"Version: 1 "* ]] ||
  { echo "OpenSSL did not make an X.509 v1 certificate." >&2 && exit 1; }
password=$(openssl rand -hex 12)
echo "$password" >"$folder/password"
((EUID != 0)) || chown -R postgres "$folder"

as_owner "$bin/initdb" -D "$folder/server" -U buyer -A scram-sha-256 --pwfile "$folder/password" \
  -E UTF8 --no-locale --no-sync >/dev/null
# SCRAM is slow in an unoptimised client, so tests that connect hundreds of times go without TLS and it.
as_owner sed -i -e '1i hostnossl all tls_only 127.0.0.1/32 reject' \
  -e '1i hostnossl all all 127.0.0.1/32 password' "$folder/server/pg_hba.conf"
as_owner cp -a "$folder/server" "$folder/v1"

# Starts the server with this name's data and certificate, and sets `url`.
start() {
  settings="-h 127.0.0.1 -k '' -c ssl=on -c ssl_cert_file=$folder/$1.crt -c ssl_key_file=$folder/$1.key"
  for attempt in 1 2 3 4 5; do
    port=$((20000 + RANDOM % 10000))
    as_owner "$bin/pg_ctl" start -s -D "$folder/$1" -l "$folder/log" -o "$settings -p $port" && break
    ((attempt < 5)) || { cat "$folder/log" >&2 && exit 1; }
  done
  url=postgres://buyer:$password@127.0.0.1:$port/postgres
}
start server
export ADCP_POSTGRES_URL=$url ADCP_POSTGRES_ROOT=$folder/root.crt
start v1
export ADCP_POSTGRES_V1_URL=$url
"$@"
