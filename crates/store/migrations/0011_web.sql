-- The service through which an org's agents search the web.
CREATE TABLE web_search (
    org_id         TEXT NOT NULL PRIMARY KEY REFERENCES orgs (id) ON DELETE CASCADE,
    kind           TEXT NOT NULL,
    url            TEXT NOT NULL,
    -- The operator chose the URL. This is sealed with the key too.
    may_be_private BIGINT NOT NULL,
    sealed_key     TEXT NOT NULL,
    has_key        BIGINT NOT NULL
);

-- Files that are kept with conversations. Their bytes are objects of the member's.
CREATE TABLE attachments (
    id         TEXT NOT NULL PRIMARY KEY,
    member_id  TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    name       TEXT NOT NULL,
    path       TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size       BIGINT NOT NULL,
    hash       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- Until then it is kept though no conversation has it. Zero once one has had it.
    kept_until BIGINT NOT NULL
);
CREATE INDEX attachments_by_member ON attachments (member_id, id);

-- A branch has the files of the events that it copies, so one file can have several uses.
CREATE TABLE attachment_uses (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    attachment_id   TEXT NOT NULL REFERENCES attachments (id) ON DELETE CASCADE,
    -- The conversation's last event when it got the file. Only later ones can name it.
    after_seq       BIGINT NOT NULL,
    -- It is yet to be put in the conversation's box.
    awaited         BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, attachment_id)
);
CREATE INDEX attachment_uses_by_attachment ON attachment_uses (attachment_id);
