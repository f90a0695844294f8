#!/usr/bin/env bash
# PostgreSQL's logical replication between two throwaway clusters on loopback, on the workload's table with both of its
# indexes. Prints `name value unit` lines, and fails if the replica differs. Needs Debian's postgresql.
#
#   postgres.sh [ROWS]
#
# Both clusters keep fsync on, and the subscription its default, synchronous_commit = off. Publisher, subscriber and
# client share the machine, so the writer's slowdown includes competing with the subscriber.
set -euo pipefail

rows=${1:-200000}
writer_seconds=2
lag_rate=100   # commits a second
lag_rows=500
if ! [[ $rows =~ ^[1-9][0-9]*000$ ]] || ((rows > 2000000)); then
    echo "usage: $0 [ROWS]   (a multiple of 1000, at most 2000000)" >&2
    exit 2
fi

bin=$(pg_config --bindir)
work=$(mktemp -d)
cd "$work"

# PostgreSQL refuses to run as root.
as_owner() { if ((EUID == 0)); then runuser -u postgres -- "$@"; else "$@"; fi; }

cleanup() {
    for cluster in pub sub; do
        if [[ -f $cluster/postmaster.pid ]]; then
            as_owner "$bin/pg_ctl" -s -D "$cluster" -m immediate stop || true
        fi
    done
    rm -rf "$work"
}
trap cleanup EXIT
trap 'exit 130' INT TERM

free_port() {
    perl -MIO::Socket::INET -e \
        'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport'
}

unset "${!PG@}"
PGPASSWORD=$(perl -e 'printf "%08x", rand 2**32 for 1 .. 4')
export PGPASSWORD PGHOST=127.0.0.1 PGUSER=bench PGDATABASE=postgres
export PGOPTIONS='-c statement_timeout=120s -c client_min_messages=warning'
echo "$PGPASSWORD" >password
if ((EUID == 0)); then chown -R postgres "$work"; fi

start_cluster() { # name port
    as_owner "$bin/initdb" -D "$1" -U bench -A scram-sha-256 --pwfile=password \
        --locale=C --no-sync >/dev/null
    cat >>"$1/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $2
unix_socket_directories = ''
shared_buffers = 512MB
max_wal_size = 4GB
autovacuum = off
wal_retrieve_retry_interval = 100ms
CONF
    as_owner "$bin/pg_ctl" -s -w -D "$1" -l "$1.log" start
}

sql() { # port statement...
    local port=$1 statement arguments=()
    shift
    for statement; do arguments+=(-c "$statement"); done
    "$bin/psql" -XqAt -v ON_ERROR_STOP=1 -p "$port" "${arguments[@]}"
}
pub() { sql "$pub_port" "$@"; }
sub() { sql "$sub_port" "$@"; }

pub_port=$(free_port)
start_cluster pub "$pub_port"
sub_port=$(free_port)
start_cluster sub "$sub_port"

schema="
CREATE TABLE cust (id integer PRIMARY KEY, name char(30), city char(20),
                   amount double precision, since date, note char(19));
CREATE INDEX byname ON cust (upper(name));"
pub "$schema"
sub "$schema"

columns_for() { # an SQL expression for the id
    echo "$1, initcap(left(md5($1::text), 6)) || ' ' || $1, $1 % 50 || ' City',
          $1 % 1000000 / 100.0, date '2000-01-01' + $1 % 9000, 'account in order'"
}

pub "
CREATE SEQUENCE ids AS integer;
CREATE PROCEDURE fill(total integer, batch integer) LANGUAGE plpgsql AS \$\$
BEGIN
    FOR low IN 1 .. total BY batch LOOP
        INSERT INTO cust SELECT $(columns_for i) FROM generate_series(low, low + batch - 1) i;
        COMMIT;
    END LOOP;
END \$\$"
echo "INSERT INTO cust SELECT $(columns_for i) FROM CAST(nextval('ids') AS integer) i;" >insert.sql

sub "
CREATE TABLE seen (id integer, at timestamptz);
-- Returns the time at which the row is first visible, to within about 2 ms.
CREATE FUNCTION await(wanted integer) RETURNS timestamptz LANGUAGE plpgsql
SET enable_seqscan = off AS \$\$
BEGIN
    WHILE NOT EXISTS (SELECT FROM cust WHERE id = wanted) LOOP PERFORM pg_sleep(0.002); END LOOP;
    RETURN clock_timestamp();
END \$\$;
-- Spins, for precision, and notes when each row is first visible.
CREATE FUNCTION watch(total integer) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off AS \$\$
BEGIN
    FOR wanted IN 1 .. total LOOP
        WHILE NOT EXISTS (SELECT FROM cust WHERE id = wanted) LOOP END LOOP;
        INSERT INTO seen VALUES (wanted, clock_timestamp());
    END LOOP;
END \$\$"

subscribed=
await_sql() { # pub|sub query: waits, for a minute at most, until the query gives true
    for _ in {1..1200}; do
        if [[ $("$1" "$2") == t ]]; then return; fi
        sleep 0.05
    done
    echo "gave up waiting for: $2" >&2
    return 1
}

empty_tables() {
    pub 'TRUNCATE cust' 'ALTER SEQUENCE ids RESTART' CHECKPOINT
    if [[ $subscribed ]]; then await_sql sub 'SELECT NOT EXISTS (SELECT FROM cust)'; fi
    sub CHECKPOINT
}

# Fails unless the subscriber comes to hold exactly the publisher's rows.
verify() {
    local digest="SELECT count(*) || ':' || sum(hashtext(cust::text)) FROM cust"
    sub "SELECT await($(pub 'SELECT max(id) FROM cust'))" >/dev/null
    [[ $(pub "$digest") == "$(sub "$digest")" ]] || { echo 'the replica differs' >&2; return 1; }
}

insert_rows() { "$bin/pgbench" -n -M prepared -f insert.sql -p "$pub_port" "$@"; }

writer() { # label: one client committing single rows as fast as it can
    empty_tables
    insert_rows -T "$writer_seconds" | awk -v name="writer_$1_commit_on" '/^tps/ { printf "%s %.0f tx/s\n", name, $3 }'
    if [[ $subscribed ]]; then verify; fi
}

# Timed from the first transaction's arrival, so without the worker's start-up.
drain() { # name rows rows-a-transaction
    empty_tables
    sub 'ALTER SUBSCRIPTION s DISABLE'
    await_sql pub 'SELECT NOT bool_or(active) FROM pg_replication_slots'
    pub 'SET synchronous_commit = off' "CALL fill($2, $3)" CHECKPOINT
    sub 'ALTER SUBSCRIPTION s ENABLE' "
        WITH began AS MATERIALIZED (SELECT await(1) AS at)
        SELECT '$1 ' || round(($2 - $3) / extract(epoch FROM await($2) - at)) || ' rows/s' FROM began"
    verify
}

# From the commit's timestamp, taken just before the publisher flushes its log,
# until a query on the subscriber sees the row.
lag() {
    empty_tables
    sub "SELECT watch($lag_rows)" >/dev/null &
    local watcher=$!
    sleep 0.5
    insert_rows -R "$lag_rate" -t "$lag_rows" >/dev/null
    wait "$watcher"
    pub 'COPY (SELECT id, pg_xact_commit_timestamp(xmin) FROM cust) TO STDOUT' |
        sub 'CREATE TEMP TABLE committed (LIKE seen)' 'COPY committed FROM STDIN' "
            SELECT format(E'lag_median %s ms\nlag_p99 %s ms', round(p[1], 3), round(p[2], 3))
            FROM (SELECT percentile_disc(ARRAY[0.5, 0.99]) WITHIN GROUP
                         (ORDER BY extract(epoch FROM s.at - c.at) * 1000) AS p
                  FROM seen s JOIN committed c USING (id)) q"
}

writer unpublished # wal_level=replica, no publication

pub 'ALTER SYSTEM SET wal_level = logical' 'ALTER SYSTEM SET track_commit_timestamp = on'
as_owner "$bin/pg_ctl" -s -w -D pub -l pub.log -m fast restart
empty_tables
pub "CALL fill($rows, $rows)" 'CREATE PUBLICATION p FOR TABLE cust' CHECKPOINT
sub "CREATE SUBSCRIPTION s
     CONNECTION 'host=127.0.0.1 port=$pub_port user=bench password=$PGPASSWORD dbname=postgres'
     PUBLICATION p WITH (enabled = false)"
sub 'ALTER SUBSCRIPTION s ENABLE' \
    "SELECT 'initial_copy ' || round($rows / extract(epoch FROM await($rows) - now())) || ' rows/s'"
await_sql sub "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"
subscribed=yes
verify

writer published
lag
drain drain_1_row_tx "$rows" 1
drain drain_100_row_tx "$rows" 100
