use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Samples are put together here, so that no scanner takes this file for a leak.
fn random(length: usize) -> String {
    "q7Zk3Vb9Tm2Xw8Lp4Rc6Hn1Jd5Gf0Sy".chars().cycle().take(length).collect()
}

fn key_file(line_end: &str) -> String {
    let [start, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} OPENSSH PRIVATE KEY-----"));
    [start, random(70), random(70), format!("{}==", random(18)), end].join(line_end)
}

/// For each shape in order: what goes before a credential, the credential, and what goes after.
fn samples() -> Vec<[String; 3]> {
    let token = |prefix: &str, length| [String::new(), format!("{prefix}{}", random(length)), String::new()];
    let within = |before: &str, value: String, after: &str| [before.to_owned(), value, after.to_owned()];
    vec![
        within("", key_file("\n"), ""),
        within("", format!("AGE-SECRET-KEY-1{}", random(58).to_uppercase()), ""),
        token("rh_", 43),
        token("ghp_", 36),
        token("glpat-", 20),
        token("sk-ant-api03-", 95),
        token("sk-proj-", 100),
        within("", format!("sk-or-v1-{}", "3fa9".repeat(16)), ""),
        token("sk-", 48),
        token("AIza", 35),
        token("hf_", 34),
        token("xoxb-1234567890-1234567890123-", 24),
        within("https://hooks.slack.com/services/T0AB12/B0CD34/", random(24), ""),
        token("sk_live_", 24),
        token("npm_", 36),
        token("pypi-AgE", 150),
        token("lin_api_", 40),
        token("ntn_", 46),
        token(&format!("SG.{}.", random(22)), 43),
        token("ATATT3", 180),
        within("", format!("AKIA{}", random(16).to_uppercase()), ""),
        within("aws_secret_access_key = ", random(40), ""),
        token("1234567890:AA", 33),
        token(&format!("eyJ{}.eyJ{}.", random(20), random(40)), 43),
        within("Authorization: Bearer ", random(32), ""),
        within("postgres://ada:", "c0rrect-horse".to_owned(), "@db.internal/app"),
    ]
}

fn values(text: &str) -> Vec<&str> {
    find(text).into_iter().map(|found| &text[found.at]).collect()
}

#[test]
fn every_shape_is_found_as_its_own_kind() {
    assert_eq!(samples().len(), SHAPES.len());
    for ([before, value, after], shape) in samples().into_iter().zip(&SHAPES) {
        let text = format!("用这个{before}{value}{after}. Thanks!");
        assert_eq!(values(&text), [&value], "{}", shape.kind);
        assert_eq!(find(&text)[0].kind, shape.kind);
    }
    for line_end in ["\r\n", "\\n", " ", "\n> "] {
        assert_eq!(values(&format!("\"{}\"", key_file(line_end))), [key_file(line_end)]);
    }
    let cut_off = key_file("\n")[..120].to_owned();
    assert_eq!(values(&cut_off).len(), 1);
}

#[test]
fn a_secret_is_suggested_for_where_the_message_sends_it() {
    let hosts = |text: String| find(&text).remove(0).secret.map(|secret| secret.hosts.join(" "));
    let token = random(32);
    let curl = format!("See https://docs.test/{}. curl -H 'Authorization: Bearer {token}' ", "a".repeat(60));
    assert_eq!(hosts(format!("{curl}'https://API.test:8443/v1'")), Ok("api.test:8443".to_owned()));
    assert_eq!(hosts(format!("Bearer {token}")), Ok(String::new()));
    assert_eq!(hosts(format!("(https://ada:{token}@git.test), please")), Ok("git.test".to_owned()));
    assert!(hosts(format!("redis://:{token}@cache.test")).is_err());
    assert!(hosts(format!("https://ada:{token}%40@git.test")).is_err());
    let in_url = find(&format!("https://x-access-token:ghp_{}@github.com/a/b", random(36)));
    assert_eq!((in_url.len(), in_url[0].kind), (1, "a GitHub token"));
}

#[test]
fn what_only_resembles_a_credential_is_left_alone() {
    for text in [
        "git checkout sk-fix-the-login-page-for-2026-release and sk-proj-planning-notes-for-next-quarter",
        "export GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx OPENAI=sk-proj-YOUR_KEY_GOES_HERE_1234567890",
        "curl -H \"Authorization: Bearer $API_TOKEN\" -H 'Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE'",
        "Authorization: Bearer rhs_0123456789abcdef0123456789abcdef",
        "The bearer responsibilities-and-obligations-thereof are listed.",
        "postgres://postgres:postgres@localhost postgres://user:password@host amqp://guest:guest@mq",
        "https://bob:$TOKEN@a.test https://bob:${TOKEN}@a.test https://bob:<token>@a.test https://bob:****@a.test",
        "https://a.test:8443/@ada ssh://git@a.test:2222/x mailto:ada@a.test https://a.test:8080?to=ada@b.test",
        "A file starts with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 123e4567-e89b-12d3-a456-426614174000",
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ada@laptop",
        "hf_hub_download(repo), npm_config_registry, task-1a2b3c4d5e6f7a8b9c0d1e2f3a4b, EURASIAN, 12:AA",
    ] {
        assert_eq!(values(text), [""; 0], "{text}");
    }
}

/// Prose about secrets, commands, and thousands of digests.
#[test]
fn the_manual_and_the_lock_files_raise_no_alarm() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|it| it == "md" || it == "json"));
    let mut bytes = 0;
    for path in pages.chain(["Cargo.lock", "crates/web/app/package-lock.json"].map(|file| root.join(file))) {
        let token = format!("ghp_{}", random(36));
        let text = format!("{} {token}", std::fs::read_to_string(&path).unwrap());
        assert_eq!(values(&text), [token], "{}", path.display());
        bytes += text.len();
    }
    assert!(bytes > 1 << 20, "{bytes}");
}

#[test]
fn a_flood_is_cut_off_and_a_repeat_counts_once() {
    let flood: String = (0..100).map(|n| format!("ghp_{n:03}{} ", random(33))).collect();
    assert_eq!(find(&flood).len(), CREDENTIALS);
    assert_eq!(remove(&flood), "[removed] ".repeat(100));
    assert_eq!(find(&format!("ghp_{} ", random(36)).repeat(100)).len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_credential_is_found_amid_any_text_and_none_is_left_once_it_is_replaced(
        sample in prop::sample::select(samples()),
        around in prop::array::uniform2("(\\PC|https://|@|sk-|\n){0,40}"),
    ) {
        let ([before, value, after], [start, end]) = (sample, around);
        let text = format!("{start} {before}{value}{after} {end}");
        let found = values(&text);
        prop_assert!(found.contains(&value.as_str()));
        let replaced = replace(&text, found.into_iter().map(|value| (value, "$NAME".to_owned())).collect());
        prop_assert!(!replaced.contains(&value) && find(&replaced).is_empty());
    }
}
