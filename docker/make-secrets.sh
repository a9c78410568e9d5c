#!/bin/sh
# Makes the secrets that compose.yaml mounts, once. Build the image first.
set -eu
cd "$(dirname "$0")"

# Containers read the files under their own user ids. On the host, this folder keeps other users out.
mkdir -m 700 secrets
docker run --rm --network none --user "$(id -u):$(id -g)" --env GATEPOST_HOME=/tmp/state \
    --volume "$PWD/secrets:/secrets" gatepost keys create /secrets/keys
openssl rand -hex 32 >secrets/postgres_password
openssl rand -hex 32 >secrets/store_password
printf '[gatepost]\npassword=%s\n' "$(cat secrets/store_password)" >secrets/store_service
chmod -R a+rX secrets/*
