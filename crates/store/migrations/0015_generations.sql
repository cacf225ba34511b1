-- Numbered generations of an org's configuration.

CREATE TABLE generations (
    org_id TEXT NOT NULL REFERENCES orgs (id) ON DELETE CASCADE,
    -- Counts up within the org.
    number BIGINT NOT NULL,
    at     BIGINT NOT NULL,
    -- As the audit log has them.
    author TEXT NOT NULL,
    action TEXT NOT NULL,
    note   TEXT NOT NULL,
    PRIMARY KEY (org_id, number)
);

-- Each version of an agent, a rule, a skill and so on. A generation is the versions that were in force with it.
CREATE TABLE config_versions (
    org_id        TEXT NOT NULL REFERENCES orgs (id) ON DELETE CASCADE,
    item          TEXT NOT NULL,
    since         BIGINT NOT NULL,
    -- The generation that replaced or removed it.
    ended         BIGINT,
    -- Empty for the org's own. So it is no reference, and deleting a team deletes its versions.
    team_id       TEXT NOT NULL,
    title         TEXT NOT NULL,
    fingerprint   TEXT NOT NULL,
    -- JSON, with no secret and nothing sealed.
    body          TEXT NOT NULL,
    -- The object that a skill or a shared folder is, or else empty.
    archive_owner TEXT NOT NULL,
    archive_hash  TEXT NOT NULL,
    archive_size  BIGINT NOT NULL,
    PRIMARY KEY (org_id, since, item)
);
CREATE INDEX config_versions_by_end ON config_versions (org_id, ended);
CREATE INDEX config_versions_by_archive ON config_versions (archive_hash);

-- Objects that no generation needs any more, and that are yet to be deleted.
CREATE TABLE discarded_archives (
    hash  TEXT NOT NULL PRIMARY KEY,
    owner TEXT NOT NULL
);

CREATE INDEX shared_scopes ON scopes (org_id) WHERE kind <> 'member';
