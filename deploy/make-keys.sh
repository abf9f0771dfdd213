#!/bin/sh
# make-keys.sh DIR: writes the rights to DIR/server, and moves each service's keys to a folder that
# no other service mounts. Run again, it keeps every key and renews the rights.
set -eu

keys=$1
export SKILLMESH_AUTH_DIR="$keys/server"

give() {
  service=$1 role=$2 name=$3
  seed="$SKILLMESH_AUTH_DIR/$role.$name.nk"

  [ -e "${seed%.nk}.pub" ] || skillmesh auth add "$role" "$name"
  [ ! -e "$seed" ] || mv "$seed" "$keys/$service/"
}

skillmesh auth init

give router router main

# The secret key must never be where NATS can read it, and the routers keep the one that they have.
secret="$keys/router/secret.key"
rm -f "$SKILLMESH_AUTH_DIR/secret.key"
[ -s "$secret" ] || (umask 077 && node -p "crypto.randomBytes(32).toString('hex')" >"$secret")

give runner runner default
give console operator admin
give console agent console
give console approver console
give gateway agent gateway
