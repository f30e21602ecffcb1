-- With the columns that sqlite_file.py adds.
CREATE TABLE IF NOT EXISTS jobs (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    request_id TEXT NOT NULL,
    live_only INTEGER NOT NULL,
    queue TEXT NOT NULL,
    operation TEXT NOT NULL,
    batch TEXT NOT NULL,
    places INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    holder TEXT NOT NULL DEFAULT '',
    lease_end REAL NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS jobs_in_line ON jobs (holder, queue, owner, batch);

-- Apart from the jobs, so that renewing a lease does not rewrite a large request.
CREATE TABLE IF NOT EXISTS payloads (
    job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    content BLOB NOT NULL
);

-- One for each caller who wants a job. A job with none on record has just the first.
CREATE TABLE IF NOT EXISTS tickets (
    job INTEGER REFERENCES jobs ON DELETE CASCADE,
    ticket TEXT,
    PRIMARY KEY (job, ticket)
) WITHOUT ROWID;

-- A line is one batch, or one owner's single jobs. Of those that have spent least, the lowest turn goes next.
CREATE TABLE IF NOT EXISTS lines (
    queue TEXT, owner TEXT, batch TEXT,
    waiting INTEGER NOT NULL,
    owner_spent INTEGER NOT NULL,
    owner_turn INTEGER NOT NULL,
    spent INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    PRIMARY KEY (queue, owner, batch)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS outcomes (
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    spare INTEGER NOT NULL,
    made REAL NOT NULL,
    status INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS outcomes_by_age ON outcomes (spare, made);

CREATE TABLE IF NOT EXISTS batches (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    total INTEGER NOT NULL,
    charge INTEGER NOT NULL,
    expires_at REAL NOT NULL,
    status TEXT NOT NULL,
    done INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    stored INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS batches_by_expiry ON batches (expires_at);
CREATE INDEX IF NOT EXISTS batches_by_owner ON batches (owner);

CREATE TABLE IF NOT EXISTS briefs (
    batch TEXT PRIMARY KEY REFERENCES batches ON DELETE CASCADE,
    content BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS pages (
    batch TEXT NOT NULL REFERENCES batches ON DELETE CASCADE,
    start INTEGER NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (batch, start)
);

-- The row with no worker's name records when the queue got its first job.
CREATE TABLE IF NOT EXISTS heartbeats (
    queue TEXT, worker TEXT,
    warm INTEGER NOT NULL,
    seen REAL NOT NULL,
    PRIMARY KEY (queue, worker)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS counts (
    series TEXT PRIMARY KEY,
    total REAL NOT NULL
) WITHOUT ROWID;

-- Running totals for each owner, kept by the triggers below.
CREATE TABLE IF NOT EXISTS usage (
    owner TEXT PRIMARY KEY,
    places INTEGER NOT NULL DEFAULT 0,
    storage INTEGER NOT NULL DEFAULT 0,
    cache INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TRIGGER IF NOT EXISTS job_added AFTER INSERT ON jobs BEGIN
    UPDATE usage SET places = places + new.places WHERE owner = new.owner;
END;
CREATE TRIGGER IF NOT EXISTS job_dropped AFTER DELETE ON jobs BEGIN
    UPDATE usage SET places = places - old.places WHERE owner = old.owner;
END;
CREATE TRIGGER IF NOT EXISTS outcome_added AFTER INSERT ON outcomes BEGIN
    UPDATE usage SET cache = cache + length(new.body) WHERE owner = new.owner;
END;
CREATE TRIGGER IF NOT EXISTS outcome_dropped AFTER DELETE ON outcomes BEGIN
    UPDATE usage SET cache = cache - length(old.body) WHERE owner = old.owner;
END;
CREATE TRIGGER IF NOT EXISTS batch_added AFTER INSERT ON batches BEGIN
    UPDATE usage SET places = places + 1, storage = storage + new.charge WHERE owner = new.owner;
END;
CREATE TRIGGER IF NOT EXISTS batch_changed AFTER UPDATE ON batches BEGIN
    UPDATE usage SET storage = storage + new.charge - old.charge,
        places = places - (old.status IN ('queued', 'running') AND new.status IN ('done', 'cancelled'))
    WHERE owner = new.owner;
END;
CREATE TRIGGER IF NOT EXISTS batch_dropped AFTER DELETE ON batches BEGIN
    UPDATE usage SET storage = storage - old.charge WHERE owner = old.owner;
END;
