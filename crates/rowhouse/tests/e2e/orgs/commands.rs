//! `org`, `team`, and the parts of `member` that go with them.

use rowhouse_testkit::Stack;

#[tokio::test]
async fn the_command_line_runs_orgs_teams_and_members() {
    let stack = Stack::start().await;
    let try_to = |line: &str| stack.command().args(line.split(' ')).output().unwrap();
    let run = |line: &str| {
        let output = try_to(line);
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let write = |name: &str, text: &str| std::fs::write(stack.scratch().join(name), text).unwrap();

    assert!(run("org add acme").contains("/join#") && run("org invite acme second").contains("/join#"));
    assert!(run("org list").contains("acme"));
    run("org remove acme");
    assert!(!run("org list").contains("acme"));
    write("logo.gif", "GIF89a");
    assert!(run("org set --display-name Harbour --logo logo.gif").contains("Harbour"));
    stack.operator().get("/api/v1/org/logo").await.ok();

    run("team add studio");
    run("team rename studio lab");
    write("people.csv", "name;role\nada;boss\n");
    let refused = try_to("--team lab member import people.csv --preview");
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("Line 2: `boss`"));
    write("people.csv", "name;role\nada;admin\nbob\n");
    assert!(run("--team lab member import people.csv --preview").contains("invite"));
    assert_eq!(run("--team lab member import people.csv").matches("/join#").count(), 2);

    run("member admit ada --role viewer");
    run("member suspend ada bob");
    run("member resume bob");
    assert!(run("member export --status suspended").contains("\nada,default,viewer,suspended,"));
    assert!(run("member list --all --search bo").contains("lab"));
    run("member remove ada --everywhere");
    assert!(!run("--team lab member list").contains("ada"));
    run("--team lab team access admin");
    assert!(run("--team lab team access").contains("admin") && !run("team access").contains("admin"));
    run("team remove lab");
    assert!(!run("team list").contains("lab"));
}
