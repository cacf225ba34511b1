use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use rowhouse_contract::ids::OrgId;
use rowhouse_testkit::{PLANTED, Postgres, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

use super::assert_fails;
use crate::ledger::{run_sql, send_secret, share_secret};

const TABLES: &str = "SELECT COUNT(*) FROM pg_tables WHERE schemaname = 'public'";

fn db_move(stack: &Stack, arguments: &[&str]) -> Command {
    let mut command = stack.command();
    command.args(["db", "move"]).args(arguments);
    command
}

#[tokio::test]
async fn an_installation_moves_whole_or_not_at_all_and_the_old_file_is_never_used_again() {
    if !Postgres::is_installed() {
        return;
    }
    let (server, model) = (Postgres::start().await, ScriptedModel::start().await);
    let (mut stack, url) = (Stack::plan().sqlite().start().await, server.url());
    stack.add_model(&model, Wire::OpenAi).await;
    share_secret(&stack, &model).await;
    let ann = stack.add_member("ann").await;
    let turn = ann.chat("run: echo 'kept \\ ü 😀' | tee note").await;
    let events = ann.events(&turn.conversation).await;
    // Its item in the inbox refers to a table that was made later.
    let run =
        crate::workflows::Run::of(&ann, "name = 'asks'\n[[step]]\nname = 'a'\napproval = 'Sure?'").await;
    run.is(&ann, "waiting: waiting").await;
    assert_fails(db_move(&stack, &[&url]), &["is running", "Stop it"]);
    stack.stop();
    let many = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000) \
                INSERT INTO traffic_reports SELECT 'report ' || i, i FROM n";
    run_sql(&stack, many).await;

    // Nothing of a move that fails stays, on either side.
    assert_fails(db_move(&stack, &[]), &["No database is named"]);
    stack.set_database(Some(&url));
    assert_fails(stack.as_planned().up_command(), &["`rowhouse db move`"]);
    stack.set_database(None);
    server.sql("CREATE TABLE theirs (number BIGINT)");
    assert_fails(db_move(&stack, &[&url]), &["has tables in it"]);
    server.sql("DROP TABLE theirs");
    run_sql(&stack, "CREATE TABLE unheard_of (text TEXT)").await;
    assert_fails(db_move(&stack, &[&url]), &["12000 rows", "unheard_of"]);
    assert_eq!(server.sql(TABLES), "0");
    run_sql(&stack, "DROP TABLE unheard_of").await;
    stack.restart().await;
    stack.stop();

    let mut command = db_move(&stack, &["-", "--json"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{url}").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("traffic_reports: 5000 of 12000 rows"),
        "{output:?}"
    );
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    // The one more is the list of migrations.
    assert_eq!(server.sql(TABLES), (report["tables"].as_u64().unwrap() + 1).to_string());
    assert_eq!(server.sql("SELECT COUNT(*) FROM traffic_reports"), "12000");

    // As if it had been killed between its commit and its last step.
    let (file, kept) = (stack.data().join("edge/rowhouse.db"), report["kept"].as_str().unwrap());
    fs::rename(kept, &file).unwrap();
    assert_fails(stack.as_planned().up_command(), &["cut short"]);
    server.sql("UPDATE members SET name = 'anne' WHERE name = 'ann'");
    assert_fails(db_move(&stack, &[&url]), &["has tables in it"]);
    server.sql("UPDATE members SET name = 'ann' WHERE name = 'anne'");
    let output = db_move(&stack, &[]).env("ROWHOUSE_DATABASE", &url).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains(kept) && !said.contains(PLANTED), "{output:?}");

    assert!(fs::exists(kept).unwrap() && !file.exists());
    assert_fails(db_move(&stack, &[&url]), &["on PostgreSQL already"]);
    assert_fails(stack.as_planned().up_command(), &["`database` is missing"]);
    let another = Postgres::start().await;
    stack.set_database(Some(&another.url()));
    assert_fails(stack.as_planned().up_command(), &["no installation in it"]);
    another
        .sql(&format!("INSERT INTO orgs (id, name, created_at) VALUES ('{}', 'theirs', 0)", OrgId::random()));
    assert_fails(stack.as_planned().up_command(), &["with another than this data folder's"]);
    stack.set_database(Some(&url));
    stack.restart().await;
    let ann = ann.on(&stack);
    assert_eq!(ann.events(&turn.conversation).await, events);
    assert!(ann.chat_in(&turn.conversation, "run: cat note").await.answer().contains("kept"));
    assert_eq!(model.last_request().headers["authorization"], format!("Bearer {}", ScriptedModel::KEY));
    send_secret(&ann, &model).await;
    assert_eq!(model.last_request().headers["authorization"], format!("{PLANTED}-token"));
    stack.add_member("bob").await;
    assert_eq!(stack.operator().post("/api/v1/audit/verification", json!({})).await.ok()["ok"], true);
}
