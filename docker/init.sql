-- Runs once, on an empty volume. The gateway's role owns its database and is no superuser.
\set password `cat /run/secrets/store_password`
CREATE ROLE gatepost LOGIN PASSWORD :'password';
CREATE DATABASE gatepost OWNER gatepost;
