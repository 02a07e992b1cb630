-- Money is in cents, and times are epoch seconds.

CREATE TABLE account (
    balance INTEGER NOT NULL,
    short_since REAL,  -- When funds first fell short.
    calls INTEGER NOT NULL DEFAULT 0,  -- Numbers the draws of faults.
    crowd TEXT  -- The digest of the row in crowds.
);
CREATE TABLE crowds (digest TEXT PRIMARY KEY, setting TEXT NOT NULL, beliefs BLOB NOT NULL);

CREATE TABLE hit_types (
    id TEXT PRIMARY KEY,
    reward INTEGER NOT NULL,
    duration INTEGER NOT NULL,
    approval_delay INTEGER NOT NULL,
    properties TEXT NOT NULL  -- JSON, as the API shows it.
);
CREATE TABLE hits (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    type_id TEXT NOT NULL REFERENCES hit_types,
    annotation TEXT,
    created REAL NOT NULL,
    aged INTEGER NOT NULL,  -- Treated as a day old: listed at once, with its token forgotten.
    expires REAL NOT NULL,
    live INTEGER NOT NULL DEFAULT 1,  -- Not yet expired, so money is held for its open places.
    cost INTEGER NOT NULL,  -- Of one place, with fees.
    places INTEGER NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,
    pending INTEGER NOT NULL DEFAULT 0,
    reviewed INTEGER NOT NULL DEFAULT 0,
    visits INTEGER NOT NULL DEFAULT 0,  -- By simulated raters.
    shelf TEXT CHECK (shelf IN ('Reviewing', 'Disposed')),
    CHECK (pending + reviewed <= taken AND taken <= places)
);
CREATE INDEX hits_by_expiry ON hits (expires) WHERE live;
CREATE INDEX open_hits ON hits (number) WHERE live AND taken < places;
CREATE TABLE questions (hit INTEGER PRIMARY KEY REFERENCES hits, xml TEXT NOT NULL);

CREATE VIEW typed_hits AS
SELECT hits.*, reward, duration, approval_delay, properties,
    CASE
        WHEN shelf IS NOT NULL THEN shelf
        WHEN live AND taken < places THEN 'Assignable'
        WHEN pending THEN 'Unassignable'
        ELSE 'Reviewable'
    END AS status
FROM hits CROSS JOIN hit_types ON hit_types.id = type_id;

CREATE TABLE assignments (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    hit INTEGER NOT NULL REFERENCES hits,
    worker TEXT NOT NULL,
    status TEXT NOT NULL
        CHECK (status IN ('Accepted', 'Returned', 'Submitted', 'Approved', 'Rejected')),
    accepted REAL NOT NULL,
    submitted REAL,
    reviewed REAL,
    due REAL,  -- When it moves on by itself: to Submitted if it has an answer, Returned or Approved.
    answer TEXT,
    passed_on INTEGER NOT NULL DEFAULT 0,  -- Once returned, its id goes to the next rater.
    feedback TEXT
);
CREATE UNIQUE INDEX assignments_by_id ON assignments (id) WHERE status != 'Returned';
CREATE UNIQUE INDEX one_for_each_worker ON assignments (hit, worker) WHERE status != 'Returned';
CREATE INDEX assignments_by_hit ON assignments (hit);
CREATE INDEX assignments_by_due ON assignments (due) WHERE due IS NOT NULL;

CREATE TABLE bonuses (
    number INTEGER PRIMARY KEY,
    hit INTEGER NOT NULL REFERENCES hits,
    assignment TEXT NOT NULL,
    worker TEXT NOT NULL,
    amount INTEGER NOT NULL,
    reason TEXT NOT NULL,
    created REAL NOT NULL,
    aged INTEGER NOT NULL
);
CREATE INDEX bonuses_by_hit ON bonuses (hit);

CREATE TABLE tokens (
    kind TEXT NOT NULL,
    token TEXT NOT NULL,
    result TEXT NOT NULL,
    created REAL NOT NULL,
    PRIMARY KEY (kind, token)
) WITHOUT ROWID;

CREATE TABLE qualification_types (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE,
    created REAL NOT NULL,
    properties TEXT NOT NULL
);
CREATE TABLE qualifications (
    number INTEGER PRIMARY KEY,
    type_id TEXT NOT NULL,
    worker TEXT NOT NULL,
    value INTEGER NOT NULL,
    status TEXT NOT NULL,
    granted REAL NOT NULL,
    notified INTEGER NOT NULL,  -- Whether the real service would have sent an email.
    UNIQUE (type_id, worker)
);
CREATE TABLE blocks (number INTEGER PRIMARY KEY, worker TEXT NOT NULL UNIQUE, reason TEXT NOT NULL);
