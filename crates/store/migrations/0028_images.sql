-- The installation's images. An agent names one by its name, which is what a file of settings has too.
CREATE TABLE images (
    id          TEXT NOT NULL PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    -- As the operator gave it. Nothing opens a path that stands here.
    source      TEXT NOT NULL,
    -- Where a registry has it.
    reference   TEXT,
    -- Of its manifest there, or else of its archive.
    digest      TEXT,
    -- A digest of its layers. Images with the same share their files.
    content     TEXT,
    -- The box that never runs, and whose home is the root file system.
    files       TEXT,
    size_bytes  BIGINT,
    -- A JSON object.
    environment TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    -- When it last became another image.
    replaced_at BIGINT
);

-- Files that no image has: they are still being unpacked, or wait for the boxes that run on them to stop.
CREATE TABLE spare_image_files (
    id TEXT NOT NULL PRIMARY KEY
);
