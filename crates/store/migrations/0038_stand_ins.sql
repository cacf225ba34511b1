-- What answers a box on trial in the place of the world. A box with a row here reaches nothing real.
CREATE TABLE stand_ins (
    box_id TEXT NOT NULL PRIMARY KEY REFERENCES boxes (id) ON DELETE CASCADE,
    -- JSON: a list, which may be empty.
    list   TEXT NOT NULL
);

-- What such a box sent.
CREATE TABLE stand_in_calls (
    box_id      TEXT NOT NULL REFERENCES stand_ins (box_id) ON DELETE CASCADE,
    seq         BIGINT NOT NULL,
    -- The place in the list of the stand-in that answered, if one did.
    answered_by BIGINT,
    -- JSON.
    record      TEXT NOT NULL,
    PRIMARY KEY (box_id, seq)
);
