-- One text for SQLite and PostgreSQL. A comment that starts with `sqlite:` is SQL on SQLite.
-- Instants are milliseconds since 1970, dates are YYYY-MM-DD, and amounts are minor units.

-- A tenant, with the head of its log. Every write locks this row first.
CREATE TABLE tenants (
    tenant BIGINT NOT NULL PRIMARY KEY,
    master_key_id TEXT NOT NULL,
    salt BYTEA NOT NULL,
    seq BIGINT NOT NULL,
    cases BIGINT NOT NULL,
    last_hash BYTEA NOT NULL,
    peaks BYTEA NOT NULL,
    checkpoint TEXT NOT NULL,
    -- `requests` holds the key of every action below this seq.
    keys_indexed BIGINT NOT NULL DEFAULT 0
) /* sqlite: WITHOUT ROWID */;

CREATE TABLE entries (
    tenant BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    case_id BIGINT NOT NULL,
    n BIGINT NOT NULL,
    previous BIGINT,
    body TEXT NOT NULL,
    disclosures TEXT NOT NULL,
    hash BYTEA NOT NULL,
    tag BYTEA NOT NULL,
    PRIMARY KEY (tenant, seq)
);

CREATE TABLE cases (
    tenant BIGINT NOT NULL,
    id BIGINT NOT NULL,
    count BIGINT NOT NULL,
    last_hash BYTEA NOT NULL,
    last_seq BIGINT NOT NULL,
    PRIMARY KEY (tenant, id)
) /* sqlite: WITHOUT ROWID */;

-- Grants, signers and the policy are read from their log entries, so an audit covers them.
-- This table only says which entry a name leads to.
CREATE TABLE names (
    tenant BIGINT NOT NULL,
    name TEXT NOT NULL,
    seq BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
) /* sqlite: WITHOUT ROWID */;

CREATE TABLE tokens (
    tenant BIGINT NOT NULL,
    hash BYTEA NOT NULL,
    seq BIGINT NOT NULL,
    PRIMARY KEY (tenant, hash)
) /* sqlite: WITHOUT ROWID */;

CREATE TABLE orders (
    tenant BIGINT NOT NULL,
    order_id TEXT NOT NULL,
    case_id BIGINT NOT NULL,
    PRIMARY KEY (tenant, order_id)
) /* sqlite: WITHOUT ROWID */;

CREATE TABLE requests (
    tenant BIGINT NOT NULL,
    key_hash BYTEA NOT NULL,
    seq BIGINT NOT NULL,
    PRIMARY KEY (tenant, key_hash)
) /* sqlite: WITHOUT ROWID */;

CREATE TABLE actions (
    tenant BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    key_hash BYTEA NOT NULL,
    fingerprint BYTEA NOT NULL,
    state TEXT NOT NULL,
    decided BIGINT NOT NULL,
    progress TEXT,
    PRIMARY KEY (tenant, seq)
) /* sqlite: WITHOUT ROWID */;

CREATE TABLE budgets (
    tenant BIGINT NOT NULL,
    mandate BIGINT NOT NULL,
    used_minor BIGINT NOT NULL,
    orders BIGINT NOT NULL,
    PRIMARY KEY (tenant, mandate)
) /* sqlite: WITHOUT ROWID */;

CREATE TABLE refunds (
    tenant BIGINT NOT NULL,
    action BIGINT NOT NULL,
    session BIGINT NOT NULL,
    order_id TEXT NOT NULL,
    capture_id TEXT NOT NULL,
    currency TEXT NOT NULL,
    amount_minor BIGINT NOT NULL,
    refund_id TEXT,
    paid_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, action)
) /* sqlite: WITHOUT ROWID */;
CREATE INDEX refunds_by_order ON refunds (tenant, order_id, currency);
CREATE INDEX refunds_by_session ON refunds (tenant, session, currency);
CREATE INDEX refunds_by_time ON refunds (tenant, paid_at, currency, amount_minor);

CREATE TABLE reviews (
    tenant BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    action BIGINT NOT NULL,
    state TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    expires_at BIGINT,
    PRIMARY KEY (tenant, seq)
) /* sqlite: WITHOUT ROWID */;
CREATE INDEX reviews_by_state ON reviews (tenant, state, seq);

CREATE TABLE outbox (
    tenant BIGINT NOT NULL,
    action BIGINT NOT NULL,
    step TEXT NOT NULL,
    since BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    leased_until BIGINT,
    review BIGINT,
    PRIMARY KEY (tenant, action)
) /* sqlite: WITHOUT ROWID */;
CREATE INDEX outbox_by_time ON outbox (tenant, due_at);

CREATE TABLE journals (
    tenant BIGINT NOT NULL,
    id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    date TEXT NOT NULL,
    at BIGINT NOT NULL,
    currency TEXT NOT NULL,
    lines TEXT NOT NULL,
    hash BIGINT NOT NULL,
    PRIMARY KEY (tenant, id)
) /* sqlite: WITHOUT ROWID */;
CREATE INDEX journals_opening ON journals (tenant, currency, id) WHERE kind <> 'movement';

-- A movement has the id of its journal. `payee` and `note` are erasable: no digest covers them.
CREATE TABLE movements (
    tenant BIGINT NOT NULL,
    id BIGINT NOT NULL,
    source TEXT NOT NULL,
    date TEXT NOT NULL,
    time TEXT,
    at BIGINT NOT NULL,
    meaning TEXT NOT NULL,
    currency TEXT NOT NULL,
    net_minor BIGINT NOT NULL,
    fee_minor BIGINT NOT NULL,
    transaction_id TEXT,
    action_id TEXT,
    party BIGINT,
    payee TEXT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
) /* sqlite: WITHOUT ROWID */;
CREATE INDEX movements_by_date ON movements (tenant, source, date);

-- The entries that hold PayPal's word on the balance.
CREATE TABLE statements (
    tenant BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    PRIMARY KEY (tenant, seq)
) /* sqlite: WITHOUT ROWID */;
