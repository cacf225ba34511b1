use super::*;

fn load(file: &str, flags: Flags) -> anyhow::Result<Settings> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rowhouse.toml"), file).unwrap();
    Settings::load(flags, Some(folder.path().to_owned()))
}

#[test]
fn a_flag_wins_over_the_file_and_the_file_over_the_default() {
    let flags = Flags { listen: Some("127.0.0.1:2".into()), ..Flags::default() };
    let settings = load("\u{feff}listen = '127.0.0.1:1'\r\nmax_boxes = 7\r\n", flags).unwrap();
    assert_eq!((settings.listen.as_str(), settings.max_boxes), ("127.0.0.1:2", 7));
    assert!(settings.show.is_empty() && settings.public_url.is_none());
}

#[test]
fn a_bad_setting_is_named() {
    for (file, named) in [
        ("lisen = 'x'", "unknown field `lisen`"),
        ("max_boxes = 0", "max_boxes = 0"),
        ("telegram_api = 'http://bots.test/bot1:abc'", "no token or query"),
        ("private_ranges = ['34.118.224.0']", "Give networks"),
        ("trusted_proxies = ['caddy']", "Give addresses or networks"),
        ("trusted_proxies = ['0.0.0.0/0']", "anyone"),
        ("tls_key = 'key.pem'", "Set both"),
        ("tls_key = 'key.pem'\ntls_certificate = 'chain.pem'", "Set `public_url`"),
        ("metrics_token = 'SECRET'", "at least 16 characters"),
        ("otlp_endpoint = 'https://me:SECRET@collector'", "without a login"),
        ("otlp_endpoint = 'http://collector'\notlp_headers = ['a=b', 'SECRET']", "Entry 2"),
        ("otlp_headers = ['a=SECRET']", "does nothing without"),
        ("otlp_headers = 'a=SECRET'", "Line 1"),
        ("backend = 'xen'", "`native`"),
        ("runtime = 'runsc'", "does nothing for native boxes"),
        ("backend = 'docker'\nshow = ['rustup']", "only for native boxes"),
        ("public_url = 'https://example.org/rowhouse'", "with no path"),
        ("public_url = 'example.org:80'", "with no path"),
        ("log = 'info'\ndatabse = 'postgres://me:SECRET@db/main'", "Line 2: unknown field `databse`"),
        ("s3_secret_access_key = SECRET", "Line 1"),
        ("database = 'me:SECRET@db/main'", "postgres://USER:PASSWORD@HOST"),
        ("objects = 'gs://bucket'", "s3://BUCKET"),
        ("objects = 's3://id:SECRET@bucket'", "s3://BUCKET"),
        ("objects = 's3://bucket'", "Set `s3_access_key_id`"),
        ("objects = 's3://bucket'\ns3_endpoint = 'http://id:SECRET@s3'", "no login or path"),
    ] {
        let error = load(file, Flags::default()).err().unwrap().to_string();
        assert!(error.contains(named) && !error.contains("SECRET"), "{file}: {error}");
    }
}
