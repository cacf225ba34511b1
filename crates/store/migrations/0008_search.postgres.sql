-- The terms come ready made, so no parser, dictionary or locale has a say.
CREATE FUNCTION search_vector(tag text, terms text) RETURNS tsvector IMMUTABLE LANGUAGE sql
RETURN array_to_tsvector(string_to_array(tag || replace(terms, ' ', ' ' || tag), ' '));

-- Every search reads the whole pending list, whoever filled it, so it is kept short.
CREATE INDEX search_index ON search_entries USING gin (search_vector(tag, terms)) WITH (gin_pending_list_limit = 256);

-- For a common term the planner would rather walk the table, and so through everyone's entries. A function's
-- settings are the one way to forbid that for a single query.
CREATE FUNCTION search_matches(query text) RETURNS SETOF bigint STABLE LANGUAGE sql
SET enable_seqscan = off SET jit = off
AS 'SELECT number FROM search_entries WHERE search_vector(tag, terms) @@ query::tsquery';
