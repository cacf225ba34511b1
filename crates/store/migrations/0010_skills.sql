-- What agents are told, and the skills and shared files that their boxes get.

-- Of an org, a team or a member. An agent's are its persona.
CREATE TABLE scope_instructions (
    scope_id TEXT NOT NULL PRIMARY KEY REFERENCES scopes (id) ON DELETE CASCADE,
    body     TEXT NOT NULL
);

-- A skill, or a folder of shared files. Its files never change: other files make another row.
CREATE TABLE bundles (
    id          TEXT NOT NULL PRIMARY KEY,
    scope_id    TEXT NOT NULL REFERENCES scopes (id) ON DELETE CASCADE,
    kind        TEXT NOT NULL CHECK (kind IN ('skill', 'shared')),
    name        TEXT NOT NULL,
    description TEXT NOT NULL,
    -- An agent wrote it, and its member has yet to accept it.
    draft       BIGINT NOT NULL,
    -- The object that is its zip.
    owner       TEXT NOT NULL,
    hash        TEXT NOT NULL,
    -- Of its files alone. The hash of its zip differs with each upload.
    digest      TEXT NOT NULL DEFAULT '',
    -- Of its files, unpacked.
    size        BIGINT NOT NULL,
    file_count  BIGINT NOT NULL,
    -- The member's name at the time, or the agent's.
    created_by  TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    UNIQUE (scope_id, kind, name, draft)
);
