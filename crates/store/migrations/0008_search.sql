-- What can be searched. Each database adds its own index of this table: see the two files beside this one.
CREATE TABLE search_entries (
    -- Later entries have higher numbers.
    number          BIGINT NOT NULL PRIMARY KEY,
    owner           TEXT NOT NULL,
    kind            TEXT NOT NULL,
    id              TEXT NOT NULL,
    part            BIGINT NOT NULL,
    -- Stands for the owner and the kind. In the index it is the start of each term, so no two owners share one.
    tag             TEXT NOT NULL,
    -- With one space between them, and never none.
    terms           TEXT NOT NULL,
    -- How many terms the text had.
    length          BIGINT NOT NULL,
    -- The entry goes when any of these does.
    member_id       TEXT REFERENCES members (id) ON DELETE CASCADE,
    agent_id        TEXT REFERENCES agents (id) ON DELETE CASCADE,
    conversation_id TEXT REFERENCES conversations (id) ON DELETE CASCADE,
    UNIQUE (kind, id, part)
);
CREATE INDEX search_entries_of_owner ON search_entries (owner, kind, part);
CREATE INDEX search_entries_of_member ON search_entries (member_id) WHERE member_id IS NOT NULL;
CREATE INDEX search_entries_of_agent ON search_entries (agent_id) WHERE agent_id IS NOT NULL;
CREATE INDEX search_entries_of_conversation ON search_entries (conversation_id) WHERE conversation_id IS NOT NULL;
