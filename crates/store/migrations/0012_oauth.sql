-- The MCP clients that a member has let into their box with one agent.
CREATE TABLE mcp_clients (
    id           TEXT NOT NULL PRIMARY KEY,
    member_id    TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id     TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    label        TEXT NOT NULL,
    -- The host that OAuth sent the member back to. NULL for a token that the member pasted.
    host         TEXT,
    created_at   BIGINT NOT NULL,
    last_used_at BIGINT,
    expires_at   BIGINT
);
CREATE INDEX mcp_clients_of_member ON mcp_clients (member_id);
CREATE INDEX mcp_clients_of_agent ON mcp_clients (agent_id);

-- The tokens with which they call, by their hashes.
CREATE TABLE mcp_tokens (
    hash       TEXT NOT NULL PRIMARY KEY,
    client_id  TEXT NOT NULL REFERENCES mcp_clients (id) ON DELETE CASCADE,
    expires_at BIGINT
);
CREATE INDEX mcp_tokens_of_client ON mcp_tokens (client_id);

-- A client's refresh token. All that it has had start alike, so an old one is known without being kept.
CREATE TABLE oauth_refresh_tokens (
    client_id     TEXT NOT NULL PRIMARY KEY REFERENCES mcp_clients (id) ON DELETE CASCADE,
    family_hash   TEXT NOT NULL UNIQUE,
    oauth_id_hash TEXT NOT NULL,
    hash          TEXT NOT NULL,
    -- With the token before it, this gives the token again.
    salt          TEXT NOT NULL,
    issued_at     BIGINT NOT NULL
);

-- What a member has agreed to, until the client comes for its tokens.
CREATE TABLE oauth_codes (
    hash          TEXT NOT NULL PRIMARY KEY,
    member_id     TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id      TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    oauth_id_hash TEXT NOT NULL,
    label         TEXT NOT NULL,
    redirect_uri  TEXT NOT NULL,
    challenge     TEXT NOT NULL,
    -- The id that the client gets.
    client_id     TEXT NOT NULL,
    used          BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL
);
CREATE INDEX oauth_codes_of_member ON oauth_codes (member_id);
