-- Where the checkpoints of one box are kept: an owner of objects, with a key of its own.
CREATE TABLE depots (
    id         TEXT NOT NULL PRIMARY KEY,
    -- The row outlasts its box, until the objects have been discarded.
    box_id     TEXT NOT NULL UNIQUE,
    holder     TEXT NOT NULL,
    sealed_key TEXT NOT NULL,
    -- When to look for what no checkpoint needs. NULL if there is nothing.
    tidy_at    BIGINT,
    -- How often that has been asked for, so that a tidying does not answer for a later change.
    changes    BIGINT NOT NULL,
    -- A person has deleted a checkpoint, so no unused chunk may stay.
    is_erasing BIGINT NOT NULL
);
CREATE INDEX depots_to_tidy ON depots (tidy_at) WHERE tidy_at IS NOT NULL;

-- Objects that hold chunks.
CREATE TABLE packs (
    hash           TEXT NOT NULL PRIMARY KEY,
    depot_id       TEXT NOT NULL REFERENCES depots (id) ON DELETE CASCADE,
    bytes          BIGINT NOT NULL,
    -- Of the table of contents, with which it starts.
    contents_bytes BIGINT NOT NULL,
    -- No new checkpoint relies on it.
    is_damaged     BIGINT NOT NULL
);
CREATE INDEX packs_of_depot ON packs (depot_id);

CREATE TABLE checkpoints (
    id             TEXT NOT NULL PRIMARY KEY,
    box_id         TEXT NOT NULL REFERENCES boxes (id) ON DELETE CASCADE,
    name           TEXT NOT NULL,
    kind           TEXT NOT NULL CHECK (kind IN ('manual', 'timer', 'before_restore')),
    -- A member's name. NULL for the timer.
    made_by        TEXT,
    created_at     BIGINT NOT NULL,
    -- The hash of the object that lists its chunks.
    manifest       TEXT NOT NULL,
    manifest_bytes BIGINT NOT NULL,
    size_bytes     BIGINT NOT NULL,
    added_bytes    BIGINT NOT NULL,
    left_out       BIGINT NOT NULL,
    -- The digest of the image that its overlay lies on, if it has one.
    overlay_on     TEXT,
    UNIQUE (box_id, name)
);

CREATE TABLE checkpoint_timers (
    box_id      TEXT NOT NULL PRIMARY KEY REFERENCES boxes (id) ON DELETE CASCADE,
    every_hours BIGINT NOT NULL,
    keep        BIGINT NOT NULL,
    due_at      BIGINT NOT NULL,
    -- The checkpoint that was last begun, unless the box has run since.
    saved_as    TEXT,
    -- Why the timer's last checkpoint failed.
    trouble     TEXT
);
CREATE INDEX checkpoint_timers_by_time ON checkpoint_timers (due_at);

-- A restore that is under way, or was cut off. While it is here, its box does not start.
CREATE TABLE checkpoint_restores (
    box_id     TEXT NOT NULL PRIMARY KEY REFERENCES boxes (id) ON DELETE CASCADE,
    -- NULL if the overlay is left alone.
    overlay_id TEXT UNIQUE,
    -- The folder, in the home and in the overlay, into which the checkpoint is unpacked.
    stage      TEXT NOT NULL,
    -- All is unpacked, so it is to be finished and not undone.
    is_decided BIGINT NOT NULL
);
